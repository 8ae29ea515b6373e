/* Writes the postings of a field. Any thread packs a *batch*: the lists of some consecutive words.
 * The writer then joins the batches in order. The bytes do not depend on where one batch ends. */
#pragma once

#include "core/segment/file/dictionary.h"
#include "core/segment/postings/postings.h"

typedef struct postings_batch postings_batch_t;

/* `rows` is the size of the segment, `norm` is what the codes are made under, and `scratch` is a
 * folder for spools. A batch holds the list that is being added, at POSTING_BYTES for each row. */
postings_batch_t *postings_batch_new(const field_t *field, uint32_t rows, length_norm_t norm,
                                     const char *scratch);
enum { POSTING_BYTES = 16 };

/* A batch that packs nothing, and lends each list to a function instead. */
typedef void (*list_visitor_t)(void *context, slice_t word, const uint32_t *rows,
                               const uint32_t *counts_less_one, uint32_t size);
postings_batch_t *postings_batch_new_visiting(list_visitor_t visit, void *context);
void postings_batch_destroy(postings_batch_t **batch);

/* Whether the lists from the next row on keep positions, where the field does. At first they do. */
void postings_batch_keep_positions(postings_batch_t *batch, bool keeps);
/* Rows must ascend. `length` is the row's number of words, and `count` is at least 1. If the list
 * keeps positions, it returns room for the caller to fill with `count` gaps: how many positions lie
 * before the word's first one, and between each of the others and the one before. Otherwise it
 * returns NULL. */
uint32_t *postings_batch_add_row(postings_batch_t *batch, uint32_t row, uint32_t count,
                                 uint32_t length);
/* Words must ascend. One that got no row is left out. */
void postings_batch_end_word(postings_batch_t *batch, slice_t word);
/* Frees what only adding needs. Call it after the last word. */
void postings_batch_close(postings_batch_t *batch);

/* No other section may begin until postings_writer_finish. */
typedef struct postings_writer postings_writer_t;

/* Each word is added to `words`, with its list's address as its payload. */
postings_writer_t *postings_writer_new(file_writer_t *file, slice_t field,
                                       dictionary_writer_t *words);
/* Destroys the batch. */
void postings_writer_add(postings_writer_t *writer, postings_batch_t **batch);
/* Writes what is left, and destroys the writer. */
void postings_writer_finish(postings_writer_t **writer);
