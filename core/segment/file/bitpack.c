/* A full block of ascending numbers is laid out for 128-bit vectors, after Lemire and Boytsov's
 * "Decoding billions of integers per second through vectorization": number i goes to lane i % 4, as
 * its distance from the one before it in that lane. Unpacking is then a shift, a mask and an add
 * for every four numbers, on any CPU. A shorter block holds plain gaps, one after another. */
#include "core/segment/file/bitpack.h"

enum { LANES = 4 };
typedef uint32_t lanes_t __attribute__((vector_size(LANES * sizeof(uint32_t))));

static unsigned width_of(const uint32_t *numbers, size_t count) {
    uint32_t all = 0;
    for (size_t i = 0; i < count; i++) {
        all |= numbers[i];
    }
    return bit_width(all);
}

unsigned bitpack_append(buffer_t *out, const uint32_t *numbers, size_t count,
                        unsigned least_width) {
    unsigned width = MAXIMUM(width_of(numbers, count), least_width);
    size_t size = bitpack_bytes(count, width);
    char *next = buffer_reserve(out, size + sizeof(uint64_t));
    uint64_t pending = 0;
    unsigned pending_bits = 0;
    for (size_t i = 0; i < count; i++) {
        pending |= (uint64_t)numbers[i] << pending_bits;
        pending_bits += width;
        memcpy(next, &pending, sizeof pending);
        next += pending_bits / 8;
        pending >>= pending_bits / 8 * 8;
        pending_bits %= 8;
    }
    out->size += size;
    return width;
}

/* The sum of all the numbers in a word, by adding neighbours until each sum has a byte. */
static uint64_t sum_word(uint64_t word, unsigned width) {
    static const uint64_t HALVES[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f};
    for (; width < 8; width *= 2) {
        word = (word & HALVES[width / 2]) + (word >> width & HALVES[width / 2]);
    }
    return word * 0x0101010101010101 >> 56;
}

uint64_t bitpack_sum(const uint8_t *bytes, uint32_t first, uint32_t end, unsigned width) {
    uint64_t sum = 0;
    if (width == 3 || width > 4) {
        for (uint32_t i = first; i < end; i++) {
            sum += bitpack_get(bytes, i, width);
        }
        return sum;
    }
    enum { BITS_AT_ONCE = 56 }; /* a load has at least so many from any bit of its first byte */
    uint64_t end_bit = (uint64_t)end * width;
    for (uint64_t bit = (uint64_t)first * width; bit < end_bit; bit += BITS_AT_ONCE) {
        uint64_t wanted = ((uint64_t)1 << MINIMUM(end_bit - bit, (uint64_t)BITS_AT_ONCE)) - 1;
        sum += sum_word(load_u64(bytes + bit / 8) >> bit % 8 & wanted, width);
    }
    return sum;
}

static unsigned append_lanes(buffer_t *out, const uint32_t *gaps) {
    unsigned width = width_of(gaps, BITPACK_BLOCK);
    uint32_t words[BITPACK_BLOCK] = {0};
    for (unsigned i = 0; i < BITPACK_BLOCK; i++) {
        unsigned bit = i / LANES * width;
        uint32_t *word = &words[bit / 32 * LANES + i % LANES];
        word[0] |= gaps[i] << bit % 32;
        if (bit % 32 + width > 32) {
            word[LANES] |= gaps[i] >> (32 - bit % 32);
        }
    }
    buffer_append(out, words, bitpack_bytes(BITPACK_BLOCK, width));
    return width;
}

unsigned bitpack_append_ascending(buffer_t *out, const uint32_t *numbers, size_t count,
                                  uint32_t least) {
    uint32_t stride = count == BITPACK_BLOCK ? LANES : 1;
    uint32_t gaps[BITPACK_BLOCK];
    for (uint32_t i = 0; i < count; i++) {
        gaps[i] = numbers[i] - (i < stride ? least + i : numbers[i - stride] + stride);
    }
    return count == BITPACK_BLOCK ? append_lanes(out, gaps) : bitpack_append(out, gaps, count, 0);
}

static lanes_t load_lanes(const uint8_t *bytes, size_t index) {
    lanes_t lanes;
    memcpy(&lanes, bytes + index * sizeof lanes, sizeof lanes);
    return lanes;
}

/* Inlined for each width, so that every shift is a constant. */
__attribute__((always_inline)) static inline void read_lanes(const uint8_t *restrict bytes,
                                                             unsigned width,
                                                             uint32_t *restrict numbers,
                                                             uint32_t least) {
    lanes_t sums = (lanes_t){0, 1, 2, 3} + (least - LANES);
#pragma GCC unroll 32
    for (unsigned i = 0; i < BITPACK_BLOCK / LANES; i++) {
        unsigned bit = i * width;
        lanes_t gaps = load_lanes(bytes, bit / 32) >> bit % 32;
        if (bit % 32 + width > 32) {
            gaps |= load_lanes(bytes, bit / 32 + 1) << (32 - bit % 32);
        }
        sums += (gaps & (uint32_t)(((uint64_t)1 << width) - 1)) + LANES;
        memcpy(numbers + i * LANES, &sums, sizeof sums);
    }
}

#define READ_WIDTH(width)                         \
    case width:                                   \
        read_lanes(bytes, width, numbers, least); \
        break;
#define READ_4_WIDTHS(first) \
    READ_WIDTH(first) READ_WIDTH((first) + 1) READ_WIDTH((first) + 2) READ_WIDTH((first) + 3)

static void read_block(const uint8_t *bytes, unsigned width, uint32_t *numbers, uint32_t least) {
    switch (width) {
        READ_4_WIDTHS(0)
        READ_4_WIDTHS(4)
        READ_4_WIDTHS(8)
        READ_4_WIDTHS(12)
    default: /* so sparse that the list is short */
        read_lanes(bytes, width, numbers, least);
    }
}

static bool ascends(const uint32_t *numbers, size_t count) {
    uint32_t faults = 0;
    for (size_t i = 1; i < count; i++) {
        faults |= numbers[i] <= numbers[i - 1] ? UINT32_MAX : 0;
    }
    return !faults;
}

bool bitpack_read_ascending(const uint8_t *bytes, unsigned width, uint32_t *numbers, size_t count,
                            uint32_t least) {
    if (count == BITPACK_BLOCK) {
        read_block(bytes, width, numbers, least);
        return numbers[0] >= least && ascends(numbers, BITPACK_BLOCK);
    }
    uint64_t next = least;
    for (size_t i = 0; i < count; i++) {
        next += bitpack_get(bytes, i, width);
        numbers[i] = (uint32_t)next++;
    }
    return next <= (uint64_t)UINT32_MAX + 1;
}
