/* The definition of a vector score. */
#pragma once

#include <stddef.h>

#include "core/base/failure.h"

typedef enum { METRIC_COSINE, METRIC_DOT, METRIC_L2 } metric_t;

/* Refuses, as `invalid`, a row or query that cannot be scored: one with a number that is not
 * finite, a zero vector under cosine, or one so long that a score could overflow float32. */
MUST_CHECK status_t vector_check(const float *vector, size_t dimensions, metric_t metric,
                                 failure_t *err);

/* A query, ready to score vectors. It borrows its numbers. */
typedef struct {
    const float *numbers;
    size_t dimensions;
    metric_t metric;
    double squared_length;
} similarity_t;

similarity_t similarity_of(const float *query, size_t dimensions, metric_t metric);

/* The same bits on every CPU, and never -0. It is finite if both vectors pass vector_check. */
float similarity_score(const similarity_t *similarity, const float *vector);
