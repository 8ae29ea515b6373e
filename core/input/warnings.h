/* Readings that follow the rules, but may well not be what the user meant. No value is altered for
 * them: each becomes a note that names a place. */
#pragma once

#include "core/input/rows.h"

/* Of one field. All zeros is the start. */
typedef struct {
    uint64_t values;
    uint64_t figures; /* numbers and dates, however they are spelled */
    slice_t first_string;
    row_place_t place; /* of that string */
} type_warning_t;

/* `typed` is whether the value reads as a number or a date. The warning borrows from `arena`. */
void warning_observe(type_warning_t *warning, const value_t *value, bool typed, row_place_t place,
                     arena_t *arena);
/* For a field that came out as text: a note if most of its values are figures, or else empty. */
slice_t warning_note(const type_warning_t *warning, slice_t field, arena_t *arena);

/* A note if a row of a table looks like the sum of the others, or else empty. */
slice_t warning_total_row(const value_t *row, row_place_t place, arena_t *arena);
