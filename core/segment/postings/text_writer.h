/* Writes a text field from several *sources*, each a sorted list of words with their postings: the
 * runs of an inversion, or the segments of a merge. Both come through here, which is why they give
 * the same bytes. The words are cut into ranges, which are packed on several threads. */
#pragma once

#include "core/segment/postings/postings_writer.h"

/* Some words of one source, by their ordinals. */
typedef struct {
    uint64_t first;
    uint64_t end;
} word_range_t;

typedef struct text_sources {
    size_t count;
    uint64_t (*word_count)(const struct text_sources *self, size_t source);
    /* It may use `buffer` for the word. */
    slice_t (*word_at)(const struct text_sources *self, size_t source, uint64_t ordinal,
                       buffer_t *buffer);
    /* Adds a range of each source's words to the batch. It runs on any thread. */
    void (*pack)(struct text_sources *self, const word_range_t *ranges, postings_batch_t *batch);
} text_sources_t;

/* `lengths` has how many words each of the segment's rows has. It ends early if it is cancelled. */
void text_write(file_writer_t *file, const schema_t *schema, const field_t *field,
                const uint32_t *lengths, uint32_t rows, text_sources_t *sources);
/* Writes each row's extra occurrences (see text_index.h), unless no row has any. */
void text_write_extras(file_writer_t *file, const field_t *field, const uint32_t *extras,
                       uint32_t rows);
