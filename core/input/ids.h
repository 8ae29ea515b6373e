/* Finds or generates each row's id, and stores it under the same member name in every document. */
#pragma once

#include "core/input/rows.h"

/* Set the first three members where they are known, and leave the rest zero. */
typedef struct {
    slice_t requested; /* the member that the user named */
    slice_t field;     /* the collection's id field; if empty, the first row sets it */
    bool required;     /* a row without an id is an error, instead of getting a generated one */

    row_place_t first;          /* the ingest's first row */
    bool generated;             /* the first row had no id, so all ids are generated */
    const row_source_t *source; /* of the last row */
    bool is_overridden;         /* a requested id has differed from the one beside its row */
    buffer_t key;               /* the member that holds that source's ids */
    buffer_t id;
    arena_t arena;
} ids_t;

void ids_free(ids_t *ids);

/* Whether `name` is `id` or `_id`, in any case. */
bool ids_is_default_name(slice_t name);

/* Lends the id of the ingest's row `number` until the next call. If `row` has no id, or has it
 * under a name other than `field`, `row` is replaced by a copy that has it under `field`. */
MUST_CHECK status_t ids_assign(ids_t *ids, value_t *row, row_place_t place, uint64_t number,
                               slice_t *id, arena_t *arena, failure_t *err);

/* The member that would be taken for the row's id, or NULL. */
const value_t *ids_find(const ids_t *ids, const value_t *row);

/* Whether `after` still has the id that `before` has in `field`. */
bool ids_is_kept(const value_t *before, const value_t *after, slice_t field);

/* Replaces the row by a copy that has its label as "key", or as "index" if that name is taken. */
void ids_keep_label(value_t *row, value_t label, arena_t *arena);

/* Puts into a copy of the row the id that stood beside it, and lends that id as ids_assign does.
 * If the row's own id counts instead, as a requested one does and any does over a label,
 * `is_placed` is false and ids_assign is still to be called. A label is then kept as "key". */
MUST_CHECK status_t ids_place(ids_t *ids, value_t *row, member_t given, bool is_label,
                              bool *is_placed, slice_t *id, arena_t *arena, failure_t *err);
