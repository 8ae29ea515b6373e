/* A place in a stream of JSON, which moves a value at a time. It finds where values end, and leaves
 * their insides to json_parse. An error names the file and the line. */
#pragma once

#include "core/base/value.h"
#include "core/input/stream.h"

typedef struct {
    stream_t *stream;
    uint64_t line;
    char previous;
    bool is_broken; /* the last error was in the text, and not in reading it */
} json_cursor_t;

static inline json_cursor_t json_cursor_of(stream_t *stream) {
    return (json_cursor_t){.stream = stream, .line = 1};
}

enum { JSON_END = -1 };

/* Moves past white space, and gives the next character or JSON_END. */
MUST_CHECK status_t json_cursor_peek(json_cursor_t *cursor, int *letter, failure_t *err);
/* Moves past the character that was peeked. */
void json_cursor_pass(json_cursor_t *cursor);
/* Fails with the text that is there instead of what was `expected`. */
status_t json_cursor_refuse(json_cursor_t *cursor, const char *expected, failure_t *err);

/* These two move past the value whose first character was peeked. The first lends its text until
 * the next move, and holds it to a document's limits. The second takes a value of any size. */
MUST_CHECK status_t json_cursor_take(json_cursor_t *cursor, slice_t *text, failure_t *err);
MUST_CHECK status_t json_cursor_skip(json_cursor_t *cursor, failure_t *err);

/* An array or an object that the cursor is in. */
typedef struct {
    char closer;
    uint64_t count; /* of the elements so far */
    slice_t key;    /* of the current member */
    int letter;     /* that the current value begins with; JSON_END past the last */
    arena_t arena;  /* of `key` */
} json_container_t;

/* Enters the container whose bracket was peeked. The caller frees its arena. */
json_container_t json_cursor_enter(json_cursor_t *cursor);
/* Moves to the container's next value, or else out of it. */
MUST_CHECK status_t json_cursor_next(json_cursor_t *cursor, json_container_t *container,
                                     failure_t *err);

/* Parses a text that began on `line`. Python's NaN and Infinity become null, and are added to
 * `non_finite`; if that is NULL, they are errors. Any thread may call this. */
MUST_CHECK status_t json_text_parse(const stream_t *stream, slice_t text, uint64_t line,
                                    size_t *non_finite, value_t *out, arena_t *arena,
                                    failure_t *err);
