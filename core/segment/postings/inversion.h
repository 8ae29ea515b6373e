/* Inverts a text field in memory: from the words of each row to the occurrences of each word.
 *
 * The rows are cut into *runs* of a few megabytes of text. Each is inverted alone, so that its
 * tables fit in the CPU's cache and several threads can work at once. */
#pragma once

#include "core/segment/file/writer_inputs.h"

typedef struct {
    uint32_t row;
    uint32_t position;
} occurrence_t;

typedef struct {
    uint32_t word_count;
    /* Where each word starts in the next two arrays, in the words' order, and where the last ends.
     */
    struct word_start {
        uint32_t letter;
        uint32_t occurrence;
    } * starts;
    char *letters;
    occurrence_t *occurrences; /* those of one word ascend */
} inverted_run_t;

typedef struct {
    LIST(inverted_run_t) runs; /* by ascending rows */
    /* For each row of the segment: how many words it has, and how many occurrences besides. */
    uint32_t *lengths;
    uint32_t *extras;
} inversion_t;

/* Fails if the thread is cancelled. Free `out` either way. */
MUST_CHECK status_t inversion_build(inversion_t *out, const field_rows_t *rows, bool has_names,
                                    failure_t *err);
void inversion_free(inversion_t *inversion);

static inline slice_t inverted_run_word(const inverted_run_t *run, uint64_t ordinal) {
    const struct word_start *start = &run->starts[ordinal];
    return (slice_t){run->letters + start->letter, start[1].letter - start->letter};
}
