/* NEON with sdot, from Armv8.2 on. */
#include "core/kernels/kernels.h"

#if defined(__aarch64__) || defined(KERNELS_EMULATED)
#include "core/kernels/neon.h"

INLINE ints_t add_products(ints_t totals, ints_t low, ints_t front, ints_t high, ints_t back) {
    int32x4_t sums = vdotq_s32((int32x4_t)totals, (int8x16_t)low, (int8x16_t)front);
    return (ints_t)vdotq_s32(sums, (int8x16_t)high, (int8x16_t)back);
}

const kernels_t KERNELS_NEON_DOT = KERNELS_NAMED("neon-dot");
#endif
