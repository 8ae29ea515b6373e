/* Let x be a rotated vector of D coordinates and s its signs. The scale a = |x|² / (s·x) makes
 * x - a s perpendicular to x, so the estimate a s·q is exact for a query along x. For any other
 * query, the rotation makes its error as likely to be positive as negative, with a deviation of at
 * most |q| |x - a s| / √D. Since the coordinates are nearly normal, that is |q| a √(1 - 2/π). */
#include "core/vector/signs.h"

#include <math.h>

#include "core/base/bits.h"
#include "core/vector/model.h"

static const double ERROR_VARIANCE = 1 - 2 / M_PI;

enum { TABLE_BITS = 4, TABLE_ENTRIES = 1 << TABLE_BITS };

bfloat_t signs_encode(const codec_t *codec, const float *direction, double length, uint8_t *bytes) {
    float rotated[LIMIT_DIMENSIONS];
    codec_rotate(codec, direction, rotated);
    float sums[8] = {0};
    for (size_t byte = 0; byte < codec_sign_bytes(codec); byte++) {
        unsigned bits = 0;
        for (size_t i = 0; i < 8; i++) {
            bits |= (unsigned)(rotated[8 * byte + i] > 0) << i;
            sums[i] += fabsf(rotated[8 * byte + i]);
        }
        bytes[byte] = (uint8_t)bits;
    }
    double overlap = 0;
    for (size_t i = 0; i < 8; i++) {
        overlap += sums[i];
    }
    float scale = overlap > 0 ? (float)(length / overlap) : 0;
    return (bfloat_t)((load_u32(&scale) + (1U << 15)) >> 16);
}

/* At least the quantile of the standard normal distribution, and never below 0. That curve is
 * convex from the median on, so it lies under the lines between these points. */
static double deviations_for(double share) {
    static const double POINTS[][2] = {
        {0.5, 0},        {0.7, 0.525},     {0.8, 0.842},      {0.9, 1.282},   {0.95, 1.645},
        {0.975, 1.960},  {0.99, 2.327},    {0.995, 2.576},    {0.998, 2.879}, {0.999, 3.091},
        {0.9999, 3.720}, {0.99999, 4.265}, {0.999999, 4.754}, {1, 9}};
    size_t next = 1;
    while (next + 1 < COUNT_OF(POINTS) && POINTS[next][0] < share) {
        next++;
    }
    const double *low = POINTS[next - 1];
    const double *high = POINTS[next];
    return MAXIMUM(low[1] + (high[1] - low[1]) * (share - low[0]) / (high[0] - low[0]), 0);
}

/* An entry adds up the sizes of the coordinates whose signs it agrees with. */
static void fill_table(uint8_t table[TABLE_ENTRIES], const float coordinates[TABLE_BITS],
                       float factor) {
    float sums[TABLE_ENTRIES] = {0};
    for (size_t i = 0; i < TABLE_BITS; i++) {
        for (size_t entry = 0; entry < (size_t)1 << i; entry++) {
            sums[entry + ((size_t)1 << i)] = sums[entry] + MAXIMUM(coordinates[i], 0);
            sums[entry] += MAXIMUM(-coordinates[i], 0);
        }
    }
    for (size_t entry = 0; entry < TABLE_ENTRIES; entry++) {
        table[entry] = (uint8_t)((unsigned)(2 * sums[entry] * factor + 1) / 2);
    }
}

sign_query_t sign_query_of(const codec_t *codec, const double *rest, double recall,
                           arena_t *arena) {
    float direction[LIMIT_DIMENSIONS];
    float rotated[LIMIT_DIMENSIONS];
    double length = codec_direction(codec, rest, direction);
    codec_rotate(codec, direction, rotated);
    size_t count = codec->padded / TABLE_BITS;
    double total = 0;
    double largest = 0x1p-10; /* a direction has a larger table, unless it is all zeros */
    for (const float *four = rotated; four < rotated + codec->padded; four += TABLE_BITS) {
        double sum = (double)fabsf(four[0]) + fabsf(four[1]) + fabsf(four[2]) + fabsf(four[3]);
        total += sum;
        largest = MAXIMUM(largest, sum);
    }
    uint8_t *tables = arena_alloc(arena, count, TABLE_ENTRIES);
    for (size_t i = 0; i < count; i++) {
        fill_table(tables + i * TABLE_ENTRIES, rotated + i * TABLE_BITS,
                   (float)(SIGN_ENTRY_MOST / largest));
    }
    /* s·q is twice the sizes that agree, less all of them. Rounding the entries adds an error. */
    double step = 2 * largest / SIGN_ENTRY_MOST;
    double deviation = sqrt(ERROR_VARIANCE + (double)count * step * step / 12);
    return (sign_query_t){
        (const uint8_t(*)[2][TABLE_ENTRIES])tables, codec_sign_bytes(codec),
        .step = (float)(step * length * HEADROOM),
        .lift = (float)((deviations_for(recall) * deviation - total) * length * HEADROOM)};
}
