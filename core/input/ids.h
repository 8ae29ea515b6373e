/* Gives each row of an ingest its id, and keeps it under one name in the whole collection. */
#pragma once

#include "core/input/rows.h"

/* Set the first three where they are known, and leave the rest zero. */
typedef struct {
    slice_t asked; /* the member that the user named */
    slice_t field; /* the collection's id field; the first row settles it, if nothing has */
    bool required; /* a row that has none is an error, rather than given one */

    row_place_t first;          /* of the ingest */
    bool generated;             /* as the first row decided */
    const row_source_t *source; /* of the last row */
    buffer_t key;               /* the member that holds that source's ids */
    buffer_t id;
    arena_t arena;
} ids_t;

void ids_free(ids_t *ids);

/* Whether `name` is `id` or `_id`, in any case. */
bool ids_is_default_name(slice_t name);

/* Lends the id of the ingest's row `number` until the next call. Where `row` has its id under
 * another name than `field`, or has none, it is replaced by a copy that has it there. */
MUST_CHECK status_t ids_assign(ids_t *ids, value_t *row, row_place_t place, uint64_t number,
                               slice_t *id, arena_t *arena, failure_t *err);
