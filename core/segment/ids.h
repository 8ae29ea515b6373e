/* The ids of a segment's rows, in byte order. */
#pragma once

#include "core/segment/file/blobs.h"

#define ID_KINDS ((blob_kinds_t){"ids", "id_ends"})

static inline blobs_t ids_open(const file_t *file) {
    return blobs_open(file, ID_KINDS, SLICE(""));
}

static inline blobs_writer_t ids_begin(file_writer_t *file) {
    return blobs_begin(file, ID_KINDS, SLICE(""));
}
