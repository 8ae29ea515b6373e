/* A file of vectors, read a row at a time: .npy or .npz (float16, 32 or 64), or .fvecs. */
#pragma once

#include <stdint.h>

#include "core/base/value.h"
#include "core/input/origin.h"

typedef struct matrix matrix_t;

/* `scratch` is a folder for a spool, in case the file is a pipe or compressed. */
MUST_CHECK status_t matrix_open(matrix_t **out, stream_origin_t origin, const char *scratch,
                                failure_t *err);
void matrix_destroy(matrix_t **matrix);

uint64_t matrix_rows(const matrix_t *matrix);
uint32_t matrix_dimensions(const matrix_t *matrix);
MUST_CHECK status_t matrix_read(matrix_t *matrix, uint64_t row, float *vector, failure_t *err);
/* Reads a row as base64 of float32, which is how a request carries a vector. */
MUST_CHECK status_t matrix_read_base64(matrix_t *matrix, uint64_t row, value_t *vector,
                                       arena_t *arena, failure_t *err);
