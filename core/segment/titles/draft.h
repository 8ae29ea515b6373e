/* The titles of a new segment, buffered in memory. Building and merging fill the same draft, a row
 * at a time, which is why they give the same bytes. All zeros is the empty draft. */
#pragma once

#include "core/segment/titles/format.h"

struct occurrence {
    uint32_t key;
    uint32_t row;
};

typedef struct {
    intern_t keys;
    LIST(struct occurrence) list; /* those of one key ascend by row, and may repeat */
} occurrences_t;

typedef LIST(uint32_t) uint32_list_t;

typedef struct {
    occurrences_t words; /* in text order, so that they also give each title's words */
    occurrences_t aliases;
    uint32_list_t word_ends;
    uint32_list_t lengths;
    uint32_list_t log_popularities; /* the bits of floats */
    buffer_t spellings;
    LIST(size_t) spelling_ends;
} titles_draft_t;

/* Ends the row whose words and spelling have been added. */
void titles_draft_end_row(titles_draft_t *draft, title_signals_t signals);

/* Writes the sections, and frees the draft. */
void titles_draft_finish(titles_draft_t *draft, file_writer_t *writer);
