/* A sign code has one bit for each coordinate of a centred vector after a random rotation. It
 * proves nothing, but its error is nearly normal, with a known deviation (RaBitQ: Gao and Long,
 * 2024). So an estimate plus so many deviations is an upper bound with a chosen probability. */
#pragma once

#include "core/base/arena.h"
#include "core/kernels/kernels.h"
#include "core/vector/codec.h"

/* Writes the codec_sign_bytes of the vector that is `length` times `direction` from the mean, and
 * returns its scale. */
bfloat_t signs_encode(const codec_t *codec, const float *direction, double length, uint8_t *bytes);

/* The query whose sign_bound is at least `rest`·c for the share `recall` of centred vectors c, at
 * the scale of all bounds. `recall` is below 1. The weight of the offset is left at 0. */
sign_query_t sign_query_of(const codec_t *codec, const double *rest, double recall, arena_t *arena);
