/* Inverts a text field in memory: from the words of each row to the occurrences of each word.
 *
 * The rows are cut into *runs* of a few megabytes of text. Each is inverted alone, so that its
 * tables fit in the CPU's cache and several threads can work at once. A run with very many terms
 * ends early, even within a row, so that no document makes those tables large. */
#pragma once

#include "core/segment/file/writer_inputs.h"

typedef struct {
    uint32_t row;
    uint32_t position;
} occurrence_t;

typedef LIST(occurrence_t) occurrence_list_t;

typedef struct {
    uint32_t word_count;
    uint32_t first_row;
    /* Where each word starts in the next two arrays, in the words' order, and where the last ends.
     */
    struct word_start {
        uint32_t letter;
        uint32_t occurrence;
    } * starts;
    char *letters;
    char *occurrences; /* as varints */
} inverted_run_t;

typedef struct {
    LIST(inverted_run_t) runs; /* in the order of the text */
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

/* Appends a word's occurrences, which ascend, and may be none. A marked term's positions are 0. */
void inverted_run_read(const inverted_run_t *run, uint64_t ordinal, occurrence_list_t *out);
