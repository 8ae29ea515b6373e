/* A sum of ints or finite floats with no rounding at all, so that order cannot matter. */
#pragma once

#include "core/base/buffer.h"

/* All zeros is 0. Only the limbs that the terms have touched exist: two, for most sums. Which limbs
 * exist depends on the terms alone, not on their order or grouping. */
typedef struct {
    __uint128_t *limbs;
    uint32_t first;
    uint32_t count;
} exact_sum_t;

void exact_sum_add_int(exact_sum_t *sum, int64_t term);
void exact_sum_add_float(exact_sum_t *sum, double term);

static inline size_t exact_sum_bytes(const exact_sum_t *sum) {
    return sum->count * sizeof *sum->limbs;
}

void exact_sum_append(buffer_t *out, const exact_sum_t *sum);
/* Takes what exact_sum_append wrote off the front of `bytes`, and adds it; false if malformed. */
bool exact_sum_merge(exact_sum_t *sum, slice_t *bytes);

/* Reads a sum of ints; false if it does not fit in 64 bits. */
bool exact_sum_int(const exact_sum_t *sum, int64_t *total);
/* The float nearest to sum / divisor, ties to even. It may be infinite, and is never -0. */
double exact_sum_quotient(const exact_sum_t *sum, uint64_t divisor);

void exact_sum_free(exact_sum_t *sum);
