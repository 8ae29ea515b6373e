/* Values as JSON text. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/value.h"

/* Object keys count as values. Parsing takes up to JSON_VALUE_COST bytes a value, plus its text. */
enum { LIMIT_JSON_VALUES = 2500000, JSON_VALUE_COST = 68 };

/* Strict: broken UTF-8, a repeated key, a number out of range and trailing text are `invalid`, and
 * the message gives the place. More than LIMIT_NESTING levels or LIMIT_JSON_VALUES values are
 * `limit`. The value borrows nothing from `text`. */
MUST_CHECK status_t json_parse(value_t *out, slice_t text, arena_t *arena, failure_t *err);

/* A member that is left zero gets json_parse's default. */
typedef struct {
    int levels;
    size_t values; /* SIZE_MAX for a text that the process itself or its own user wrote */
    /* NULL-terminated keys of the top-level object, whose arrays are returned as msgpack in a
     * VALUE_BYTES. Their items are parsed one at a time, so only one counts against `values`. */
    const char *const *packed_keys;
    /* Unless NULL, Python's NaN, Infinity and -Infinity are read as null, and counted here. */
    size_t *non_finite;
} json_options_t;

MUST_CHECK status_t json_parse_with(value_t *out, slice_t text, json_options_t options,
                                    arena_t *arena, failure_t *err);

/* Appends one line of JSON, with no line end. Bytes print as hex digits, and broken UTF-8 (which
 * only an error message can hold) as U+FFFD. */
void json_append(buffer_t *out, const value_t *value);
/* Appends `text` as the inside of a JSON string, without the quotes. */
void json_append_escaped(buffer_t *out, slice_t text);
/* The length of the prefix of `text` that is ASCII and needs no escaping. */
size_t json_plain_size(slice_t text);
