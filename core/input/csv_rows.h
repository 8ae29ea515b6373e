/* The rows of a CSV or TSV file, as objects of its cells' text. */
#pragma once

#include "core/input/rows.h"
#include "core/input/stream.h"

typedef struct csv_rows csv_rows_t;

/* The ingest's own. */
typedef struct {
    decimal_mark_t decimal;
    bool short_rows; /* a row may lack its last cells */
} csv_options_t;

/* Reads up to the header, and sets the source's notation. `known` says which columns have a type,
 * and `id_field` (or NULL) names the id column. All arguments
 * must outlive the reader. */
MUST_CHECK status_t csv_rows_open(csv_rows_t **out, stream_t *stream, row_source_t *source,
                                  const schema_t *known, const char *id_field,
                                  csv_options_t options, failure_t *err);
void csv_rows_destroy(csv_rows_t **rows);

/* The next row without its blank cells, lent until the next call; at the end, `found` is false.
 * Columns of latitude and longitude add a point, `location`. An error names the file and line. */
MUST_CHECK status_t csv_rows_next(csv_rows_t *rows, value_t *row, bool *found, arena_t *arena,
                                  failure_t *err);
/* Call after the last row. Sets the source's `marks`, in `arena`: see decimals.h. */
MUST_CHECK status_t csv_rows_finish(csv_rows_t *rows, arena_t *arena, failure_t *err);
/* The line on which the last row began, from 1. */
uint64_t csv_rows_line(const csv_rows_t *rows);
/* Appends how the file is read, such as "CSV with semicolons". */
void csv_rows_describe(const csv_rows_t *rows, buffer_t *out);
