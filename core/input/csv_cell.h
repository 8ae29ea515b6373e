/* Reads the text of a CSV cell as a typed value. */
#pragma once

#include "core/schema/schema.h"

/* How a source writes its values. */
typedef enum {
    NOTATION_JSON,         /* with their types */
    NOTATION_CELLS,        /* all as text */
    NOTATION_CELLS_COMMAS, /* all as text, and a comma may be a decimal mark */
} notation_t;

/* The number or boolean that `cell` spells, or else `cell` as text. Digits that would not survive a
 * round trip through a number, such as 007, +33 or twenty digits, stay text. */
value_t csv_cell_scalar(slice_t cell, notation_t notation);

/* Whether `cell` is a JSON array or object. */
bool csv_cell_json(slice_t cell, value_t *value, arena_t *arena);

/* Converts `cell` to the field's type, or else leaves it as text for document_parse to refuse. */
value_t csv_cell_value(slice_t cell, notation_t notation, const field_t *field, arena_t *arena);

typedef enum { MARK_NONE, MARK_POINT, MARK_COMMA, MARK_COUNT } decimal_mark_t;

/* The decimal mark of a numeric cell. `ambiguous` if it could also separate thousands: 1.234. */
decimal_mark_t csv_cell_mark(slice_t cell, bool *ambiguous);
