/* Reads the strings that a column omits from the stored documents. */
#pragma once

#include "core/segment/columns/column.h"
#include "core/segment/segment.h"

/* All zeros is ready for use. It keeps the last row that it read, so it belongs to one thread, and
 * the segments must outlive it. */
typedef struct {
    const slice_t *items; /* all of a row's values in one field, ascending by their bytes */
    size_t count;
    uint64_t bytes_read; /* for the owner to reset */

    const segment_t *segment;
    uint32_t row;
    const field_t *field;
    value_t document;
    document_reader_t *reader;
    arena_t document_arena;
    arena_t field_arena;
} row_strings_t;

void row_strings_free(row_strings_t *strings);

/* If the field's column omits a value of the row, sets `items` and `count`, and returns true. */
bool row_strings_read(row_strings_t *strings, const segment_t *segment, const column_t *column,
                      const field_t *field, uint32_t row);
