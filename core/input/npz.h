/* The matrix in a NumPy .npz file, which is a zip archive of .npy files. */
#pragma once

#include "core/base/spool.h"
#include "core/input/npy.h"
#include "core/input/stream.h"

#define NPZ_MAGIC SLICE("PK\x03\x04")

/* Copies to `spool` the archive's one matrix of floats, as a .npy file, and parses its header. Its
 * other arrays, such as ids, are left out. Two such matrices are an error. */
MUST_CHECK status_t npz_unpack(stream_t *archive, spool_t *spool, npy_header_t *header,
                               failure_t *err);
