/* What some rows contribute to the statistics of a text field, found in either of two ways.
 *
 * Both follow the rule of file.h, and take rows that ascend. */
#pragma once

#include "core/segment/postings/text_index.h"
#include "core/segment/segment.h"

typedef struct {
    uint64_t ordinal;   /* in the field's dictionary */
    uint64_t documents; /* how many of the rows have the word: at least one */
} word_count_t;

/* By ascending ordinal. */
typedef LIST(word_count_t) word_counts_t;

typedef struct {
    const segment_t *segment;
    const field_t *field;
    const text_index_t *index;
    const uint32_t *rows;
    size_t count;
} word_counts_query_t;

/* Each of the three fills a list that starts empty. This one takes the cheaper way. */
void word_counts_find(const word_counts_query_t *query, word_counts_t *shares);

/* Reads every posting of the field. */
void word_counts_by_walking(const word_counts_query_t *query, word_counts_t *shares);

/* Analyses the rows' stored texts again. False, with the list still empty, unless the postings
 * prove that this gave the very words that were indexed. */
bool word_counts_by_analysis(const word_counts_query_t *query, word_counts_t *shares);
