/* Turns a stored document back into what a user is shown. Vectors live in the vector index, so in
 * place of each the stored form has a one-byte placeholder that says how it was written. A row
 * of a CSV file also has a first member that keeps how its cells were spelled. */
#pragma once

#include "core/base/failure.h"
#include "core/base/value.h"

static inline value_t placeholder_for(const value_t *vector) {
    bool is_base64 =
        vector->kind == VALUE_TEXT && !memchr(vector->text.data, '[', vector->text.size);
    return value_bytes(is_base64 ? SLICE("b") : SLICE("a"));
}

static inline bool is_placeholder(const value_t *value) {
    return value->kind == VALUE_BYTES && value->text.size == 1;
}

static inline bool placeholder_is_base64(const value_t *placeholder) {
    return slice_is(placeholder->text, "b");
}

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
