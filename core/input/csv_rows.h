/* The rows of a CSV or TSV file, as objects of its cells' text. */
#pragma once

#include "core/input/rows.h"
#include "core/input/stream.h"

typedef struct csv_rows csv_rows_t;

/* Reads up to the header, and sets the source's notation. `known` says which columns have a type,
 * `id_field` (or NULL) names the id column, and `decimal` is the ingest's option. All arguments
 * must outlive the reader. */
MUST_CHECK status_t csv_rows_open(csv_rows_t **out, stream_t *stream, row_source_t *source,
                                  const schema_t *known, const char *id_field,
                                  decimal_mark_t decimal, failure_t *err);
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
