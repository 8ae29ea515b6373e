/* A callback through which a long job reports progress. A NULL progress_t discards reports. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct progress {
    /* Called often. `total` is 0 where it is not known; the units are the stage's own. */
    void (*report)(struct progress *self, const char *stage, uint64_t done, uint64_t total);
} progress_t;

static inline void progress_report(progress_t *progress, const char *stage, uint64_t done,
                                   uint64_t total) {
    if (progress) {
        progress->report(progress, stage, done, total);
    }
}

/* Thins out reports, for a listener to whom each costs something. All zeros has heard none. */
typedef struct {
    const char *stage;
    uint64_t done;
} progress_heard_t;

/* True for a stage's first report, for each further thousandth of it, and for its end. */
static inline bool progress_is_news(progress_heard_t *heard, const char *stage, uint64_t done,
                                    uint64_t total) {
    uint64_t step = total ? total / 1000 : done / 100;
    bool is_news = !heard->stage || strcmp(heard->stage, stage) != 0 ||
                   (done != heard->done && (done == total || done - heard->done >= step));
    *heard = is_news ? (progress_heard_t){stage, done} : *heard;
    return is_news;
}
