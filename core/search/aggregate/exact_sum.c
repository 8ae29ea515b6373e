/* A fixed-point number wide enough for every float (Kulisch's long accumulator), in base 2^64.
 *
 * Each digit has a limb of 128 bits in two's complement, so 2^63 terms can be added before any
 * carry has to move; carries are settled only when the sum is read. The binary point lies on a limb
 * boundary, which makes a sum of ints one 128-bit integer. */
#include "core/search/aggregate/exact_sum.h"

#include <float.h>
#include <math.h>

#include "core/base/bits.h"

enum {
    UNIT_LIMB = 17,
    UNIT_BIT = 64 * UNIT_LIMB,
    LEAST_FLOAT_BIT = UNIT_BIT - 1074, /* the bits under it serve to round a quotient */
    FRACTION_BITS = DBL_MANT_DIG - 1,
    LIMBS = 34,
    DIGITS = LIMBS + 2, /* with the last carry and the sign */
};

static void widen(exact_sum_t *sum, uint32_t first, uint32_t end) {
    if (sum->limbs) {
        first = MINIMUM(first, sum->first);
        end = MAXIMUM(end, sum->first + sum->count);
    }
    __uint128_t *limbs = zalloc_array(end - first, sizeof *limbs);
    if (sum->limbs) {
        memcpy(limbs + (sum->first - first), sum->limbs, exact_sum_bytes(sum));
    }
    free(sum->limbs);
    *sum = (exact_sum_t){limbs, first, end - first};
}

static inline __uint128_t *limbs_at(exact_sum_t *sum, uint32_t first, uint32_t count) {
    if (!sum->limbs || first < sum->first || first + count > sum->first + sum->count) {
        widen(sum, first, first + count);
    }
    return sum->limbs + (first - sum->first);
}

void exact_sum_add_int(exact_sum_t *sum, int64_t term) {
    *limbs_at(sum, UNIT_LIMB, 1) += (__uint128_t)term;
}

void exact_sum_add_float(exact_sum_t *sum, double term) {
    if (term == 0) {
        return; /* a zero would widen the limbs down to the subnormals */
    }
    uint64_t bits = load_u64(&term);
    uint32_t exponent = bits >> FRACTION_BITS & 0x7ff;
    uint64_t hidden_bit = (uint64_t)1 << FRACTION_BITS;
    uint64_t mantissa = (bits & (hidden_bit - 1)) | (exponent ? hidden_bit : 0);
    uint32_t position = LEAST_FLOAT_BIT + (exponent ? exponent - 1 : 0);
    __uint128_t shifted = (__uint128_t)mantissa << position % 64;
    __uint128_t low = (uint64_t)shifted;
    __uint128_t high = shifted >> 64;
    __uint128_t *limbs = limbs_at(sum, position / 64, 2);
    limbs[0] += term < 0 ? -low : low;
    limbs[1] += term < 0 ? -high : high;
}

void exact_sum_append(buffer_t *out, const exact_sum_t *sum) {
    varint_append(out, sum->first);
    sized_append(out, (slice_t){(const char *)sum->limbs, exact_sum_bytes(sum)});
}

bool exact_sum_merge(exact_sum_t *sum, slice_t *bytes) {
    uint64_t first;
    slice_t terms;
    __uint128_t term;
    if (!varint_take(bytes, &first) || !sized_take(bytes, &terms) || terms.size % sizeof term ||
        first > LIMBS || terms.size / sizeof term > LIMBS - first) {
        return false;
    }
    uint32_t count = (uint32_t)(terms.size / sizeof term);
    for (uint32_t i = 0; i < count; i++) {
        memcpy(&term, terms.data + i * sizeof term, sizeof term);
        limbs_at(sum, (uint32_t)first, count)[i] += term;
    }
    return true;
}

static __uint128_t limb(const exact_sum_t *sum, uint32_t number) {
    bool held = number >= sum->first && number - sum->first < sum->count;
    return held ? sum->limbs[number - sum->first] : 0;
}

bool exact_sum_int(const exact_sum_t *sum, int64_t *total) {
    __int128_t wide = (__int128_t)limb(sum, UNIT_LIMB);
    *total = (int64_t)wide;
    return *total == wide;
}

/* Propagates the carries of the sum, or of its negative, into `digits`; false if it is below 0. */
static bool propagate_carries(const exact_sum_t *sum, bool negate, uint64_t digits[DIGITS]) {
    __int128_t carry = 0;
    for (uint32_t i = 0; i < DIGITS; i++) {
        __uint128_t column = (negate ? -limb(sum, i) : limb(sum, i)) + (__uint128_t)carry;
        digits[i] = (uint64_t)column;
        carry = (__int128_t)column >> 64;
    }
    return carry == 0;
}

/* Returns the remainder. */
static uint64_t divide(uint64_t digits[DIGITS], uint64_t divisor) {
    uint64_t remainder = 0;
    for (size_t i = DIGITS; i-- > 0;) {
        __uint128_t dividend = (__uint128_t)remainder << 64 | digits[i];
        digits[i] = (uint64_t)(dividend / divisor);
        remainder = (uint64_t)(dividend % divisor);
    }
    return remainder;
}

/* `inexact` says that the number is a little more than its digits. */
static double nearest_float(const uint64_t digits[DIGITS], bool inexact) {
    size_t top = DIGITS - 1;
    while (top && !digits[top]) {
        top--;
    }
    size_t width = 64 * top + bit_width(digits[top]);
    size_t last_bit = MAXIMUM(width, LEAST_FLOAT_BIT + DBL_MANT_DIG) - DBL_MANT_DIG;
    uint64_t mantissa = 0;
    for (size_t bit = width; bit > last_bit; bit--) {
        mantissa = mantissa << 1 | bitset_test(digits, bit - 1);
    }
    size_t half_bit = last_bit - 1;
    bool past_half = inexact || bitset_next(digits, 0, half_bit) < half_bit;
    mantissa += bitset_test(digits, half_bit) && (past_half || mantissa & 1);
    return ldexp((double)mantissa, (int)last_bit - UNIT_BIT);
}

double exact_sum_quotient(const exact_sum_t *sum, uint64_t divisor) {
    uint64_t digits[DIGITS];
    bool negative = !propagate_carries(sum, false, digits);
    if (negative) {
        propagate_carries(sum, true, digits);
    }
    bool inexact = divide(digits, divisor) != 0;
    double magnitude = nearest_float(digits, inexact);
    return negative && magnitude != 0 ? -magnitude : magnitude;
}

void exact_sum_free(exact_sum_t *sum) {
    free(sum->limbs);
    *sum = (exact_sum_t){0};
}
