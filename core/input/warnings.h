/* Warns of input that was read by the rules, but probably not as the user meant. No value is
 * changed: each warning is a note that names the file and line. */
#pragma once

#include "core/input/rows.h"

/* Evidence that a text field was meant to hold numbers or dates. Start with all zeros. */
typedef struct {
    uint64_t values;
    uint64_t numeric; /* numbers and dates, however they are spelled */
    slice_t first_string;
    row_place_t place; /* of that string */
} type_warning_t;

/* `typed` is whether the value reads as a number or a date. The warning borrows from `arena`. */
void warning_observe(type_warning_t *warning, const value_t *value, bool typed, row_place_t place,
                     arena_t *arena);
/* For a field that came out as text: a note if most values look numeric, else empty. */
slice_t warning_note(const type_warning_t *warning, slice_t field, arena_t *arena);

/* A note if a row of a table looks like the sum of the others, or else empty. */
slice_t warning_total_row(const value_t *row, row_place_t place, arena_t *arena);
