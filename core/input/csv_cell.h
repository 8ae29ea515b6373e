/* Reads the text of a CSV cell as a typed value. */
#pragma once

#include "core/schema/schema.h"
#include "core/values/printed.h"

/* How a source, or one of its columns, writes its values. */
typedef enum {
    NOTATION_JSON,         /* with their types */
    NOTATION_CELLS,        /* all as text */
    NOTATION_CELLS_POINTS, /* and 1.234 is known to be a fraction */
    NOTATION_CELLS_COMMAS, /* and 1,234 is */
} notation_t;

/* Reads a printed point, or a printed list of values that are no objects. */
printed_t csv_cell_printed(slice_t cell, value_t *value, arena_t *arena);

/* Converts `cell` to the field's type, or else leaves it as text for document_parse to read or
 * refuse. A blank is null, unless the field takes strings. */
value_t csv_cell_value(slice_t cell, notation_t notation, const field_t *field, arena_t *arena);
