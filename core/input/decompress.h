/* The compressions that a file may come in. */
#pragma once

#include "core/base/buffer.h"

typedef enum {
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
    COMPRESSION_DEFLATE, /* bare, as in a zip archive */
} compression_t;

typedef struct decompressor decompressor_t;

decompressor_t *decompressor_new(compression_t compression);
void decompressor_destroy(decompressor_t **decompressor);

/* Consumes some of `in`, and appends up to `most` bytes. It may do neither only if `in` is empty.
 * Frames that follow one another, as in files that were joined, are read as one. */
MUST_CHECK status_t decompressor_run(decompressor_t *decompressor, slice_t *in, buffer_t *out,
                                     size_t most, failure_t *err);
/* Call when the input has ended. `invalid` if that was inside a frame. */
MUST_CHECK status_t decompressor_finish(const decompressor_t *decompressor, failure_t *err);
