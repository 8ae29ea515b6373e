/* For some rows that are being deleted, counts how many have each word of a text field. The rows
 * must ascend, and `counts` must start empty. Call file_check afterwards. */
#pragma once

#include "core/segment/postings/text_index.h"
#include "core/segment/segment.h"

typedef struct {
    uint64_t ordinal;   /* in the field's dictionary */
    uint64_t documents; /* how many of the rows have the word: at least one */
} word_count_t;

/* By ascending ordinal. */
typedef LIST(word_count_t) word_counts_t;

/* The count of the word with this ordinal, or 0. */
uint64_t word_counts_get(const word_counts_t *counts, uint64_t ordinal);

typedef struct {
    const segment_t *segment;
    const field_t *field;
    const text_index_t *index;
    const uint32_t *rows;
    size_t count;
    bool has_names; /* as text_index_has_names says */
} word_counts_query_t;

/* Uses whichever of the next two methods is cheaper. */
void word_counts_find(const word_counts_query_t *query, word_counts_t *counts);

/* Reads every posting of the field. */
void word_counts_by_walking(const word_counts_query_t *query, word_counts_t *counts);

/* Analyses the rows' stored texts again. False, with the list still empty, unless the postings
 * prove that this gave exactly the words that were indexed. */
bool word_counts_by_analysis(const word_counts_query_t *query, word_counts_t *counts);
