/* What the two NEON kernels share: tbl turns codes into levels. They differ in add_products. */
#pragma once

#ifndef KERNELS_EMULATED
#include <arm_neon.h>
#endif

#define REGISTER_BYTES 16
#include "core/kernels/wide.h"

INLINE bytes_t load_slices(const uint8_t *const starts[SLICES]) {
    return (bytes_t)vld1q_u8(starts[0]);
}

INLINE bytes_t shuffle(bytes_t table, bytes_t indexes) {
    return (bytes_t)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)indexes);
}

INLINE bytes_t add_saturating(bytes_t a, bytes_t b) {
    return (bytes_t)vqaddq_u8((uint8x16_t)a, (uint8x16_t)b);
}

INLINE uint64_t bytes_reaching(bytes_t bytes, uint8_t least) {
    uint8x16_t bits = (uint8x16_t)((bytes_t)(bytes >= least) & load_table(OWN_BITS));
    return vaddv_u8(vget_low_u8(bits)) | (uint64_t)vaddv_u8(vget_high_u8(bits)) << 8;
}

INLINE void level_sums(const part_query_t *query, const uint8_t *const codes[4], int32_t sums[4]) {
    int32x4_t totals[4];
    sum_in_lanes(query, codes, (ints_t *)totals);
    vst1q_s32(sums, vpaddq_s32(vpaddq_s32(totals[0], totals[1]), vpaddq_s32(totals[2], totals[3])));
}

INLINE uint32_t lanes_reaching(floats_t numbers, float threshold) {
    return (uint32_t)vaddvq_s32((int32x4_t)((numbers >= threshold) & (ints_t){1, 2, 4, 8}));
}

INLINE ints_t chosen_lanes(ints_t lanes, uint32_t bits) {
    ints_t positions = ((ints_t){0} + (int32_t)SET_POSITIONS[bits]) >> (ints_t){0, 8, 16, 24} & 3;
    return (ints_t)vqtbl1q_u8((uint8x16_t)lanes, (uint8x16_t)(positions * 0x04040404 + 0x03020100));
}
