/* One text field of a segment: its words, their postings, and the length of each row.
 *
 * To the dictionary every term of corpus.h is a word, but a row's length counts only the words of
 * its text. Its occurrences of all other terms are its *extras*. */
#pragma once

#include "core/segment/file/dictionary.h"
#include "core/segment/file/packed.h"
#include "core/segment/postings/postings.h"

/* Positions left empty between the values of an array, so that no phrase spans two. */
enum { TEXT_VALUE_GAP = 128 };

static inline bool text_index_has_names(const schema_t *schema, const field_t *field) {
    return schema->title.size && slice_equal(schema->title, field->name);
}

/* Neither writes a section if no row has a word. */
MUST_CHECK status_t text_index_write(file_writer_t *writer, const schema_t *schema,
                                     const field_rows_t *rows, failure_t *err);
/* A source that is not readable gives no words. It is stale, and so is whatever it is merged into.
 */
void text_index_merge(file_writer_t *writer, const schema_t *schema, const field_t *field,
                      const merge_t *merge);

/* Its statistics include deleted rows. Cursors point into it, so do not move it while they live. */
typedef struct {
    uint64_t documents;    /* rows that have a word */
    uint64_t total_length; /* words in all rows */
    dictionary_t words;    /* find, seek and walk it with dictionary.h */
    postings_file_t postings;
    section_t lengths;
    unsigned length_width;
    length_norm_t norm; /* that the postings' codes were made under */
} text_index_t;

/* False for a segment of format 1. It is stale, so its words are never searched, and nothing reads
 * its postings. */
static inline bool text_index_is_readable(const file_t *file) {
    return file_format(file) > 1;
}

/* Cheap, and nothing to release. The index is empty if the segment lacks the field, or is not
 * readable. */
text_index_t text_index_open(const file_t *file, slice_t field);

/* How many words a row has; 0 on damage. */
uint32_t text_index_length(const text_index_t *index, uint32_t row);

/* The lengths of all rows, for bitpack_get with `length_width`; NULL on damage or with no rows. */
const uint8_t *text_index_lengths(const text_index_t *index);

/* A row's length and its extras add up to the sum of its counts. No search reads them. */
packed_t text_extras_open(const file_t *file, slice_t field);

static inline uint32_t text_extras_of(const packed_t *extras, uint32_t row) {
    return row < extras->count ? (uint32_t)packed_get(extras, row) : 0;
}

/* How many rows have the word that a cursor of `words` is on. */
static inline uint32_t text_index_documents(const text_index_t *index,
                                            const dictionary_cursor_t *word) {
    return postings_documents(&index->postings, word->payload);
}

static inline void text_index_postings(const text_index_t *index, const dictionary_cursor_t *word,
                                       postings_t *postings) {
    postings_open(postings, &index->postings, word->payload);
}
