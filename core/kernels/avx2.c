/* AVX2. A byte shuffle turns codes into levels, and vpmaddubsw multiplies them by the query. Levels
 * have six bits, so four products (4 * 63 * 127) fit in 16 bits, and a unit is widened once. */
#include "core/kernels/kernels.h"

#if defined(__x86_64__) || defined(KERNELS_EMULATED)
#ifndef KERNELS_EMULATED
#include <immintrin.h>
#endif

#define REGISTER_BYTES 32
#include "core/kernels/wide.h"

INLINE bytes_t load_slices(const uint8_t *const starts[SLICES]) {
    return (bytes_t)_mm256_loadu2_m128i((const void *)starts[1], (const void *)starts[0]);
}

INLINE bytes_t shuffle(bytes_t table, bytes_t indexes) {
    return (bytes_t)_mm256_shuffle_epi8((__m256i)table, (__m256i)indexes);
}

INLINE bytes_t add_saturating(bytes_t a, bytes_t b) {
    return (bytes_t)_mm256_adds_epu8((__m256i)a, (__m256i)b);
}

INLINE uint64_t bytes_reaching(bytes_t bytes, uint8_t least) {
    return (uint32_t)_mm256_movemask_epi8((__m256i)(bytes >= least));
}

INLINE ints_t add_products(ints_t totals, ints_t low, ints_t front, ints_t high, ints_t back) {
    __m256i products = _mm256_add_epi16(_mm256_maddubs_epi16((__m256i)low, (__m256i)front),
                                        _mm256_maddubs_epi16((__m256i)high, (__m256i)back));
    return totals + (ints_t)_mm256_madd_epi16(products, _mm256_set1_epi16(1));
}

INLINE void level_sums(const part_query_t *query, const uint8_t *const codes[4], int32_t sums[4]) {
    __m256i totals[4];
    sum_in_lanes(query, codes, (ints_t *)totals);
    /* Transposes as it adds, until each 128 bits hold a share of all four sums. */
    __m256i front = _mm256_add_epi32(_mm256_unpacklo_epi32(totals[0], totals[1]),
                                     _mm256_unpackhi_epi32(totals[0], totals[1]));
    __m256i back = _mm256_add_epi32(_mm256_unpacklo_epi32(totals[2], totals[3]),
                                    _mm256_unpackhi_epi32(totals[2], totals[3]));
    __m256i halves =
        _mm256_add_epi32(_mm256_unpacklo_epi64(front, back), _mm256_unpackhi_epi64(front, back));
    _mm_storeu_si128((void *)sums, _mm_add_epi32(_mm256_castsi256_si128(halves),
                                                 _mm256_extracti128_si256(halves, 1)));
}

INLINE uint32_t lanes_reaching(floats_t numbers, float threshold) {
    return (uint32_t)_mm256_movemask_ps((__m256)(numbers >= threshold));
}

/* The upper four lanes' positions follow the lower four's. */
INLINE ints_t chosen_lanes(ints_t lanes, uint32_t bits) {
    uint64_t upper = SET_POSITIONS[bits >> 4] + 0x04040404;
    uint64_t positions = SET_POSITIONS[bits & 15] | upper << 8 * __builtin_popcount(bits & 15);
    return (ints_t)_mm256_permutevar8x32_epi32(
        (__m256i)lanes, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)positions)));
}

const kernels_t KERNELS_AVX2 = KERNELS_NAMED("avx2");
#endif
