/* The header of a NumPy .npy file, versions 1 to 3. */
#pragma once

#include "core/base/failure.h"
#include "core/base/slice.h"

#define NPY_MAGIC SLICE("\x93NUMPY")

enum { NPY_HEADER_BYTES = 1 << 16 }; /* the most that is read; NumPy writes 128 */

typedef struct {
    size_t data_offset;
    uint64_t rows; /* small enough that the file's size fits an int64_t */
    uint32_t dimensions;
    uint32_t number_bytes; /* 2, 4 or 8 */
    bool big_endian;
    bool is_flat;    /* it has one axis, and is taken for one row */
    bool by_columns; /* Fortran order, which the arrays of a pandas frame are in */
} npy_header_t;

/* `bytes` is the start of a file, and may be hostile. Anything but a vector or a matrix of floats
 * is refused, with the remedy. */
MUST_CHECK status_t npy_parse_header(npy_header_t *out, slice_t bytes, failure_t *err);
