/* An array of byte strings, any of which reads in place in constant time: a section of bytes, and
 * a packed array of where each string ends. For ids and for blocks of documents. */
#pragma once

#include "core/segment/file/packed.h"

typedef struct {
    const char *bytes;
    const char *ends;
} blob_kinds_t;

typedef struct {
    section_t bytes;
    packed_t ends; /* its count is the count of strings */
} blobs_t;

blobs_t blobs_open(const file_t *file, blob_kinds_t kinds);

/* Empty on damage, which includes an index past the end. */
slice_t blobs_get(const blobs_t *blobs, uint64_t index);

/* No other section may begin until blobs_finish. */
typedef struct {
    file_writer_t *file;
    blob_kinds_t kinds;
    packed_writer_t *ends;
} blobs_writer_t;

blobs_writer_t blobs_begin(file_writer_t *file, blob_kinds_t kinds);
void blobs_add(blobs_writer_t *writer, slice_t blob);
void blobs_finish(blobs_writer_t *writer);
