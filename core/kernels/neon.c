/* NEON without dot products, as on a Raspberry Pi 4. Levels have six bits, so four widening
 * multiplies (4 * 63 * 127) add up in 16 bits before they are widened again. */
#include "core/kernels/kernels.h"

#if defined(__aarch64__) || defined(KERNELS_EMULATED)
#include "core/kernels/neon.h"

INLINE ints_t add_products(ints_t totals, ints_t low, ints_t front, ints_t high, ints_t back) {
    int16x8_t lower = vmull_s8(vget_low_s8((int8x16_t)low), vget_low_s8((int8x16_t)front));
    int16x8_t upper = vmull_high_s8((int8x16_t)low, (int8x16_t)front);
    lower = vmlal_s8(lower, vget_low_s8((int8x16_t)high), vget_low_s8((int8x16_t)back));
    upper = vmlal_high_s8(upper, (int8x16_t)high, (int8x16_t)back);
    return (ints_t)vpadalq_s16((int32x4_t)totals, vpaddq_s16(lower, upper));
}

const kernels_t KERNELS_NEON = KERNELS_NAMED("neon");
#endif
