/* Prints msgpack as JSON a piece at a time, and finds parts of it, without making a tree. The text
 * is the same as json_append's.
 *
 * The msgpack is this process's own, so it is asserted to be well formed. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/value.h"

/* Takes the head of an array or an object off `rest`, and returns how many elements follow. */
size_t pack_enter(slice_t *rest);
/* Takes one whole value off `rest`. */
slice_t pack_take(slice_t *rest);
/* The value of an object's member; empty if there is none. */
slice_t pack_member(slice_t object, const char *key);
/* Decodes a value that is neither an array nor an object. It borrows its text. */
value_t pack_scalar(slice_t packed);

/* All zeros is a stream at its end. */
typedef struct {
    slice_t rest;
    slice_t string; /* what is left to print of one; `data` is NULL outside strings */
    LIST(struct json_level) levels;
} json_stream_t;

/* Starts on one value, which is lent until it has been printed. */
void json_stream_start(json_stream_t *stream, slice_t packed);
/* Appends until the value ends, which returns true, or `out` has about `most` bytes. */
bool json_stream_append(json_stream_t *stream, buffer_t *out, size_t most);
void json_stream_free(json_stream_t *stream);
