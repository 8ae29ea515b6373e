/* Warns of input that was read by the rules, but probably not as the user meant. No value is
 * changed: each warning is a note that names the file and line. */
#pragma once

#include "core/input/rows.h"

/* A value of the input, for a message. It has no source until it is set. */
typedef struct {
    slice_t json;
    row_place_t place;
} example_t;

/* Keeps the first value that it is given. It borrows from `arena`. */
void example_keep(example_t *example, const value_t *value, row_place_t place, arena_t *arena);

/* Evidence of what a field's values were meant to be. Start with all zeros. */
typedef struct {
    uint64_t values;  /* that are not blank */
    uint64_t numeric; /* numbers and dates, however they are spelled */
    example_t text;   /* a value that can only be text */
    example_t blank;  /* a word such as n/a */
} type_warning_t;

/* `seen` is what readings_add says of the value. The warning borrows from `arena`. */
void warning_observe(type_warning_t *warning, const value_t *value, uint32_t seen,
                     row_place_t place, arena_t *arena);
/* A note if the field is text although its values look like numbers or dates, or if it takes a word
 * for a missing value; or else empty. */
slice_t warning_note(const type_warning_t *warning, const field_t *field, arena_t *arena);

/* A note if a row of a table looks like the sum of the others, or else empty. */
slice_t warning_total_row(const value_t *row, row_place_t place, arena_t *arena);
