/* The JSON objects of a file, one at a time and in bounded memory: JSON Lines, an array of
 * objects, or objects one after another with any layout. */
#pragma once

#include "core/base/value.h"
#include "core/input/stream.h"

typedef struct json_rows json_rows_t;

/* "-" is standard input. */
MUST_CHECK status_t json_rows_open(json_rows_t **out, const char *path, failure_t *err);
json_rows_t *json_rows_new(stream_t **stream);
void json_rows_destroy(json_rows_t **rows);

/* The next object, which borrows nothing; at the end, `found` is false. An error names the file and
 * the line, and ends the reading. */
MUST_CHECK status_t json_rows_next(json_rows_t *rows, value_t *row, bool *found, arena_t *arena,
                                   failure_t *err);
/* json_rows_next in two steps, so that other threads can take the second. The first finds the next
 * object's text, which is empty at the end, and lent until the next call. The second is given the
 * text's `line`, for its error. */
MUST_CHECK status_t json_rows_next_text(json_rows_t *rows, slice_t *text, failure_t *err);
MUST_CHECK status_t json_rows_parse(const json_rows_t *rows, slice_t text, uint64_t line,
                                    value_t *row, arena_t *arena, failure_t *err);

stream_t *json_rows_stream(const json_rows_t *rows);
/* The line on which the last object began, from 1. */
uint64_t json_rows_line(const json_rows_t *rows);
