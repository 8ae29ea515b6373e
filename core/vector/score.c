#include "core/vector/score.h"

#include <math.h>

#include "core/kernels/dispatch.h"

/* Two such vectors lie 1.8e19 apart at most, and the square of that is below FLT_MAX. */
static const double LONGEST = 9e18;

status_t vector_check(const float *vector, size_t dimensions, metric_t metric, failure_t *err) {
    double squares = kernels_current()->dot(vector, vector, dimensions);
    if (!isfinite(squares)) {
        size_t position = 0;
        while (isfinite(vector[position])) {
            position++;
        }
        return failure_set(err, STATUS_INVALID,
                           "number %zu of the vector is not finite as a float32", position + 1);
    }
    if (metric == METRIC_COSINE && squares == 0) {
        return failure_set(err, STATUS_INVALID,
                           "the vector is all zeros, and a zero vector has no cosine");
    }
    if (metric != METRIC_COSINE && squares > LONGEST * LONGEST) {
        return failure_set(err, STATUS_INVALID,
                           "the vector's length is %.3g: past %.0e a score could overflow float32",
                           sqrt(squares), LONGEST);
    }
    return STATUS_OK;
}

similarity_t similarity_of(const float *query, size_t dimensions, metric_t metric) {
    return (similarity_t){query, dimensions, metric,
                          kernels_current()->dot(query, query, dimensions)};
}

static double unrounded_score(const similarity_t *similarity, const float *vector) {
    const kernels_t *kernels = kernels_current();
    if (similarity->metric == METRIC_L2) {
        return -kernels->squared_distance(similarity->numbers, vector, similarity->dimensions);
    }
    if (similarity->metric == METRIC_DOT) {
        return kernels->dot(similarity->numbers, vector, similarity->dimensions);
    }
    double squares;
    double product =
        kernels->dot_and_squares(similarity->numbers, vector, similarity->dimensions, &squares);
    /* One root of the product, so that a vector's cosine with itself is exactly 1. */
    return product / sqrt(similarity->squared_length * squares);
}

float similarity_score(const similarity_t *similarity, const float *vector) {
    float score = (float)unrounded_score(similarity, vector);
    return score == 0 ? 0 : score;
}
