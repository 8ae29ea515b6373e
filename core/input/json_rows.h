/* The objects of a JSON file itself, one at a time and in bounded memory: JSON Lines, an array of
 * objects, a JSON text sequence (RFC 7464), or objects one after another with any layout. */
#pragma once

#include "core/input/json_cursor.h"

#define JSON_RECORD_SEPARATOR '\x1e'

typedef struct {
    json_cursor_t cursor;
    json_container_t array; /* its closer is 0 outside one */
    uint64_t row_line;      /* on which the last row began */
} json_rows_t;

/* Borrows the stream. */
static inline json_rows_t json_rows_of(stream_t *stream) {
    return (json_rows_t){.cursor = json_cursor_of(stream)};
}

/* Moves the cursor to the next row, which the caller then moves past. `letter` is its first
 * character, or JSON_END. Inside an array it may be any value; outside, it is an object. */
MUST_CHECK status_t json_rows_seek(json_rows_t *rows, int *letter, failure_t *err);
/* Fails, unless that character begins an object. */
MUST_CHECK status_t json_rows_require_object(json_cursor_t *cursor, int letter, failure_t *err);

/* The next object, which borrows nothing; at the end, `found` is false. An error names the file and
 * the line, and ends the reading. */
MUST_CHECK status_t json_rows_next(json_rows_t *rows, value_t *row, bool *found, arena_t *arena,
                                   failure_t *err);
