/* What the text of a CSV cell means. */
#pragma once

#include "core/schema/schema.h"

/* How a source writes its values. */
typedef enum {
    NOTATION_JSON,         /* with their types */
    NOTATION_CELLS,        /* all as text */
    NOTATION_CELLS_COMMAS, /* the same, where a comma may be a decimal mark */
} notation_t;

/* The number or truth value that `cell` spells, or else `cell` as text. Whatever a number would not
 * give back, as in 007, +33 or twenty digits, is text. */
value_t csv_cell_scalar(slice_t cell, notation_t notation);

/* Whether `cell` is a JSON array or object. */
bool csv_cell_json(slice_t cell, value_t *value, arena_t *arena);

/* `cell` as a value for `field`; as text if it spells none, for document_parse to refuse. */
value_t csv_cell_value(slice_t cell, notation_t notation, const field_t *field, arena_t *arena);

typedef enum { MARK_NONE, MARK_POINT, MARK_COMMA, MARK_COUNT } decimal_mark_t;

/* The decimal mark of a cell that is a number. It is `doubtful` where it could as well separate
 * thousands, as in 1.234. */
decimal_mark_t csv_cell_mark(slice_t cell, bool *doubtful);
