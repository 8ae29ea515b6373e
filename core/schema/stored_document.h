/* Turns a stored document back into what a user is shown. Vectors live in the vector index, so in
 * place of each the stored form has a placeholder that says how it was written. A row
 * of a CSV file also has a first member that keeps how its cells were spelled. */
#pragma once

#include "core/schema/schema.h"

/* A placeholder's first byte. */
enum {
    PLACEHOLDER_ARRAY = 'a', /* in an embedded field, nothing tells who made it */
    PLACEHOLDER_BASE64 = 'b',
    PLACEHOLDER_OWN = 'o',  /* an array that its writer gave to an embedded field */
    PLACEHOLDER_MADE = 'e', /* embedded by tutti. Only this one may be long: see verdict.h */
};

enum { PLACEHOLDER_LONG_BYTES = 7 };

static inline bool is_placeholder(const value_t *value) {
    return value->kind == VALUE_BYTES &&
           (value->text.size == 1 || value->text.size == PLACEHOLDER_LONG_BYTES);
}

/* For a vector of `field`, in any form. It borrows from `vector`. */
value_t placeholder_for(const value_t *vector, const field_t *field);
/* That of the first vector in a member of a stored document; empty if there is none. */
slice_t stored_placeholder(const value_t *stored, slice_t member);

/* A member's value for an embedded field, which brings its placeholder along: null, a vector, or an
 * array of several. Each vector is the bytes of its numbers, and then those of the placeholder. */
value_t vectors_with_placeholder(const float *numbers, size_t count, size_t dimensions,
                                 slice_t placeholder, arena_t *arena);
/* The numbers of a vector that is given as bytes. */
slice_t vector_without_placeholder(slice_t bytes, const field_t *field);

/* JSON has no bytes, so no member of a user's can be mistaken for this one. */
#define CELLS_KEY SLICE("\0")
static inline bool is_cells_member(const member_t *member) {
    return member->value.kind == VALUE_BYTES && member->value.text.size > 1 &&
           slice_equal(member->key, CELLS_KEY);
}

/* Removes that member, and returns its bytes, which core/input/stored_cells.c reads and writes.
 * They are empty if there is none. */
slice_t document_take_cells(value_t *document);
/* Does nothing if `cells` is empty. */
void document_put_cells(value_t *document, slice_t cells, arena_t *arena);

/* Lends a stored document's vectors in one field, and returns how many there are; or
 * KEEP_PLACEHOLDERS, to leave that field's as they are. */
#define KEEP_PLACEHOLDERS SIZE_MAX
typedef size_t vector_source_fn(void *context, slice_t field, const float **vectors,
                                uint32_t *dimensions);

/* Replaces an unpacked document's placeholders by vectors, or drops them if `source` is NULL. It
 * also drops the spellings of cells. */
MUST_CHECK status_t document_restore(value_t *stored, vector_source_fn *source, void *context,
                                     arena_t *arena, failure_t *err);

/* Keeps only the named fields, nested as in the document. "a" also selects "a.b". */
value_t document_select(const value_t *document, const slice_t *names, size_t count,
                        arena_t *arena);
