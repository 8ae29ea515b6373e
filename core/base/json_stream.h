/* Navigates msgpack, and prints it as JSON in pieces, without building a value tree. The text is
 * the same as json_append's. The input must come from this process: bad msgpack fails an assert. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/value.h"

/* Consumes the header of an array or object, and returns how many items or members follow. */
size_t pack_enter(slice_t *rest);
/* Consumes one whole value, and returns its bytes. */
slice_t pack_take(slice_t *rest);
/* The value of an object's member; empty if there is none. */
slice_t pack_member(slice_t object, const char *key);
/* Decodes a value that is neither an array nor an object. It borrows its text. */
value_t pack_scalar(slice_t packed);

/* All zeros is a stream at its end. */
typedef struct {
    slice_t rest;
    slice_t string; /* the unprinted rest of the current string; `data` is NULL outside strings */
    LIST(struct json_level) levels;
} json_stream_t;

/* Starts on one value, which is lent until it has been printed. */
void json_stream_start(json_stream_t *stream, slice_t packed);
/* Appends until `out` has about `most` bytes. Returns true once the whole value is printed. */
bool json_stream_append(json_stream_t *stream, buffer_t *out, size_t most);
void json_stream_free(json_stream_t *stream);

/* json_append for a value that may be a value_packed as a whole. */
void json_append_any(buffer_t *out, const value_t *value);
