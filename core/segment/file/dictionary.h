/* A term dictionary: sorted byte strings with ordinals from 0, each with a small opaque payload. */
#pragma once

#include "core/segment/file/file.h"

typedef struct {
    section_t section;
    uint64_t count;
    uint64_t table_offset;
} dictionary_t;

/* Cheap, and nothing to release. An absent section is the empty dictionary. */
dictionary_t dictionary_open(const file_t *file, const char *kind, slice_t field);

/* Points at one word, or past the last. It borrows the dictionary, and ends early on damage. */
typedef struct {
    const dictionary_t *dictionary;
    uint64_t ordinal; /* the dictionary's count, past the last word */
    slice_t head;     /* the word is `head`, then `tail`; all slices point into the file */
    slice_t tail;
    slice_t payload;
    slice_t first; /* the first word of the current block */
    slice_t rest;  /* the unread entries of that block */
} dictionary_cursor_t;

dictionary_cursor_t dictionary_at(const dictionary_t *dictionary, uint64_t ordinal);
/* Returns a cursor on the first word that is `word` or later. */
dictionary_cursor_t dictionary_seek(const dictionary_t *dictionary, slice_t word);
/* Seeks as dictionary_seek does, and returns whether the cursor is on `word` itself. */
bool dictionary_find(const dictionary_t *dictionary, slice_t word, dictionary_cursor_t *cursor);
void dictionary_next(dictionary_cursor_t *cursor);
/* Moves on to the first word that is `word` or later, unless it is there already. The nearer that
 * is, the less it costs. */
void dictionary_advance(dictionary_cursor_t *cursor, slice_t word);

static inline bool dictionary_done(const dictionary_cursor_t *cursor) {
    return cursor->ordinal >= cursor->dictionary->count;
}

/* The ordinal after the words that start with `prefix`, for a cursor that is not past them. */
uint64_t dictionary_prefix_end(const dictionary_cursor_t *cursor, slice_t prefix);

/* Copies the cursor's word into `buffer`, replacing its contents. */
slice_t dictionary_word(const dictionary_cursor_t *cursor, buffer_t *buffer);

/* Collects words in a spool, so that it can fill while another section is being written. */
typedef struct dictionary_writer dictionary_writer_t;

dictionary_writer_t *dictionary_writer_new(const file_writer_t *file);
/* Words must be added in strictly ascending order. */
void dictionary_writer_add(dictionary_writer_t *writer, slice_t word, slice_t payload);
/* Writes the section, and destroys the writer. */
void dictionary_writer_finish(dictionary_writer_t **writer, file_writer_t *file, const char *kind,
                              slice_t field);
