/* A callback through which a long job reports progress. A NULL progress_t discards reports. */
#pragma once

#include <stdint.h>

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
