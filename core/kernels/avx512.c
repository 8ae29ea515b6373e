/* AVX-512 with VNNI. A unit is loaded into both halves of a register and the upper half is shifted,
 * which lines its 64 codes up with the query for one shuffle and one vpdpbusd. */
#include "core/kernels/kernels.h"

#if defined(__x86_64__) || defined(KERNELS_EMULATED)
#ifndef KERNELS_EMULATED
#include <immintrin.h>
#endif

#define REGISTER_BYTES 64
#include "core/kernels/wide.h"

INLINE void level_sums(const part_query_t *query, const uint8_t *const codes[4], int32_t sums[4]) {
    const __m512i levels = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)CODE_LEVELS));
    const __m512i shifts = _mm512_set_epi64(4, 4, 4, 4, 0, 0, 0, 0);
    const __m512i nibble = _mm512_set1_epi8(15);
    const __m512i zero = _mm512_setzero_si512();
    __m512i totals[4] = {zero, zero, zero, zero};
    for (size_t unit = 0; unit < query->units; unit++) {
        __m512i coordinates = _mm512_loadu_si512(query->coordinates + unit * UNIT_COORDINATES);
        for (size_t i = 0; i < 4; i++) {
            __m512i twice = _mm512_broadcast_i64x4(
                _mm256_loadu_si256((const void *)(codes[i] + unit * UNIT_BYTES)));
            __m512i code = _mm512_and_si512(_mm512_srlv_epi64(twice, shifts), nibble);
            totals[i] =
                _mm512_dpbusd_epi32(totals[i], _mm512_shuffle_epi8(levels, code), coordinates);
        }
    }
    /* Transposes as it adds, until each 128 bits hold a share of all four sums. */
    __m512i front = _mm512_add_epi32(_mm512_unpacklo_epi32(totals[0], totals[1]),
                                     _mm512_unpackhi_epi32(totals[0], totals[1]));
    __m512i back = _mm512_add_epi32(_mm512_unpacklo_epi32(totals[2], totals[3]),
                                    _mm512_unpackhi_epi32(totals[2], totals[3]));
    __m512i quarters =
        _mm512_add_epi32(_mm512_unpacklo_epi64(front, back), _mm512_unpackhi_epi64(front, back));
    __m256i halves =
        _mm256_add_epi32(_mm512_castsi512_si256(quarters), _mm512_extracti64x4_epi64(quarters, 1));
    _mm_storeu_si128((void *)sums, _mm_add_epi32(_mm256_castsi256_si128(halves),
                                                 _mm256_extracti128_si256(halves, 1)));
}

INLINE bytes_t load_slices(const uint8_t *const starts[SLICES]) {
    __m256i lower = _mm256_loadu2_m128i((const void *)starts[1], (const void *)starts[0]);
    __m256i upper = _mm256_loadu2_m128i((const void *)starts[3], (const void *)starts[2]);
    return (bytes_t)_mm512_inserti64x4(_mm512_castsi256_si512(lower), upper, 1);
}

INLINE bytes_t shuffle(bytes_t table, bytes_t indexes) {
    return (bytes_t)_mm512_shuffle_epi8((__m512i)table, (__m512i)indexes);
}

INLINE bytes_t add_saturating(bytes_t a, bytes_t b) {
    return (bytes_t)_mm512_adds_epu8((__m512i)a, (__m512i)b);
}

INLINE uint64_t bytes_reaching(bytes_t bytes, uint8_t least) {
    return _mm512_cmpge_epu8_mask((__m512i)bytes, _mm512_set1_epi8((int8_t)least));
}

INLINE ints_t add_products(ints_t totals, ints_t low, ints_t front, ints_t high, ints_t back) {
    __m512i sums = _mm512_dpbusd_epi32((__m512i)totals, (__m512i)low, (__m512i)front);
    return (ints_t)_mm512_dpbusd_epi32(sums, (__m512i)high, (__m512i)back);
}

INLINE uint32_t lanes_reaching(floats_t numbers, float threshold) {
    return _mm512_cmp_ps_mask((__m512)numbers, _mm512_set1_ps(threshold), _CMP_GE_OQ);
}

INLINE ints_t chosen_lanes(ints_t lanes, uint32_t bits) {
    return (ints_t)_mm512_maskz_compress_epi32((uint16_t)bits, (__m512i)lanes);
}

const kernels_t KERNELS_AVX512 = KERNELS_NAMED("avx512");
#endif
