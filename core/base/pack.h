/* Values as msgpack: messages, stored documents and cursors. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/value.h"

void pack_append(buffer_t *out, const value_t *value);
/* How many bytes pack_append would append. */
size_t pack_size(const value_t *value);

/* Decodes the whole of `bytes`, which may be hostile: anything but one well-formed value with
 * string keys and finite numbers is `corrupt`. The value borrows its text from `bytes`. */
MUST_CHECK status_t pack_parse(value_t *out, slice_t bytes, arena_t *arena, failure_t *err);

typedef struct {
    value_kind_t kind;
    size_t elements; /* in all its arrays and objects, at any depth */
    bool has_bytes;
} pack_shape_t;

/* Checks `bytes` as pack_parse does, but builds nothing. */
MUST_CHECK status_t pack_check(pack_shape_t *out, slice_t bytes, failure_t *err);

/* The integer under a key of the object in `bytes`; false if there is none. It builds nothing. */
bool pack_find_int(slice_t bytes, slice_t key, int64_t *out);

/* The rest writes and reads a tree piece by piece, as records do. */

/* Appends an array's header. The caller appends the `count` items. */
void pack_append_array(buffer_t *out, size_t count);
/* For an array whose count is known only at the end. `start` is what pack_begin_array returned. */
size_t pack_begin_array(buffer_t *out);
void pack_end_array(buffer_t *out, size_t start, uint32_t count);

typedef struct {
    slice_t rest;
    size_t size;
    size_t elements_left;
    arena_t *arena; /* if NULL, arrays and objects are validated but come out empty */
    bool has_bytes; /* a VALUE_BYTES has been read */
} pack_reader_t;

pack_reader_t pack_reader_of(slice_t bytes, arena_t *arena);
MUST_CHECK status_t pack_read(pack_reader_t *reader, value_t *out, failure_t *err);
/* Needs no arena. False for anything but an integer. */
bool pack_read_int(pack_reader_t *reader, int64_t *out);
/* Reads the header of an array that is nested `depth` levels deep. */
MUST_CHECK status_t pack_read_array(pack_reader_t *reader, int depth, size_t *count,
                                    failure_t *err);
/* `corrupt` if any byte is left. */
MUST_CHECK status_t pack_finish(const pack_reader_t *reader, failure_t *err);
