/* What suggestions read: each row's title as words and as text, and lists of rows by title, by word
 * and by alias. Call file_check after reading. */
#pragma once

#include "core/segment/file/blobs.h"
#include "core/segment/file/writer_inputs.h"
#include "core/segment/titles/variants.h"

/* Neither writes a section if no row has a title. */
MUST_CHECK status_t titles_write(file_writer_t *writer, const document_t *documents, uint32_t count,
                                 const schema_t *schema, failure_t *err);
void titles_merge(file_writer_t *writer, const merge_t *merge);

/* A row's inputs to a suggestion's score. For a group of rows, the best value of each. */
typedef struct {
    float log_popularity; /* ln(1 + popularity) */
    uint32_t length;      /* of the title, in code points; 0 if there is none */
} title_signals_t;

/* A list of rows, with a tree of score bounds over it. A node of level 0 has the best signals of
 * RUN_ROWS rows, and a higher node the best of RUN_ROWS nodes. */
enum { RUN_BITS = 4, RUN_ROWS = 1 << RUN_BITS };

typedef struct {
    packed_t rows;
    section_t tree;
} title_list_t;

/* Sorted keys, each with its range of a list. */
typedef struct {
    dictionary_t keys;
    packed_t starts; /* of each key's rows, and then the end */
    title_list_t list;
} keyed_rows_t;

/* An alias's key is one of these bytes, and then its words with a space after each. */
enum { ALIAS_ABBREVIATION = 'a', ALIAS_SYNONYM = 's' };

/* Cursors point into this struct, so do not move it while they live. */
typedef struct {
    uint32_t rows;
    title_list_t sorted;    /* the rows that have a title, by the ordinals of its words */
    packed_t sorted_starts; /* in `sorted`, of the titles that begin with each word; then the end */
    keyed_rows_t words;
    keyed_rows_t aliases;
    variants_t variants;
    packed_t word_ends; /* of each row, in `ordinals` */
    packed_t ordinals;
    packed_t lengths;
    packed_t log_popularities;
    blobs_t spellings;
} titles_t;

/* Nothing to release. Without titles, every list is empty. */
titles_t titles_open(const file_t *file, uint32_t rows);

typedef struct {
    uint64_t first;
    uint64_t end;
} index_range_t;

/* Where a row's words are in `ordinals`. */
index_range_t titles_words(const titles_t *titles, uint32_t row);
title_signals_t titles_signals(const titles_t *titles, uint32_t row);
/* Appends the title as it was given. */
void titles_append_text(const titles_t *titles, uint32_t row, buffer_t *out);

/* The positions in `sorted` of the titles whose first word has one of these ordinals. */
index_range_t titles_starting(const titles_t *titles, index_range_t ordinals);

/* ROW_NONE on damage. */
uint32_t titles_row(const titles_t *titles, const title_list_t *list, uint64_t position);
unsigned title_list_root_level(uint64_t count);
title_signals_t title_list_node(const title_list_t *list, unsigned level, uint64_t node);

/* The ordinals of the keys with the prefix `start`. `whole` says whether the first equals it. */
index_range_t keyed_rows_find(const keyed_rows_t *keyed, slice_t start, bool *whole);
/* The positions in the list of the rows of some keys. */
index_range_t keyed_rows_of(const keyed_rows_t *keyed, index_range_t ordinals);
