/* Unaligned little-endian numbers, varints and bitsets. */
#pragma once

#include "core/base/buffer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read in place");

static inline uint32_t load_u32(const void *bytes) {
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static inline uint64_t load_u64(const void *bytes) {
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static inline uint64_t divide_up(uint64_t number, uint64_t divisor) {
    return number / divisor + (number % divisor != 0);
}

/* How many bits `number` needs; 0 for 0. */
static inline unsigned bit_width(uint64_t number) {
    return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

/* Seven bits a byte, low bits first. */
static inline void varint_append(buffer_t *buffer, uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
        buffer_append_byte(buffer, (uint8_t)(number | 0x80));
    }
    buffer_append_byte(buffer, (uint8_t)number);
}

/* Consumes a varint from the front of `bytes`; false if it is truncated or too long. */
static inline bool varint_take(slice_t *bytes, uint64_t *number) {
    *number = 0;
    for (size_t i = 0; i < bytes->size && i < 10; i++) {
        uint8_t byte = (uint8_t)bytes->data[i];
        *number |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            *bytes = slice_from(*bytes, i + 1);
            return true;
        }
    }
    return false;
}

/* A length-prefixed string: the size as a varint, then the bytes. */
static inline void sized_append(buffer_t *buffer, slice_t slice) {
    varint_append(buffer, slice.size);
    buffer_append_slice(buffer, slice);
}

static inline bool sized_take(slice_t *bytes, slice_t *slice) {
    uint64_t size;
    if (!varint_take(bytes, &size) || size > bytes->size) {
        return false;
    }
    *slice = (slice_t){bytes->data, size};
    *bytes = slice_from(*bytes, size);
    return true;
}

static inline size_t bitset_words(size_t bits) {
    return divide_up(bits, 64);
}

static inline bool bitset_test(const uint64_t *words, size_t bit) {
    return words[bit / 64] >> (bit % 64) & 1;
}

static inline void bitset_set(uint64_t *words, size_t bit) {
    words[bit / 64] |= (uint64_t)1 << (bit % 64);
}

static inline void bitset_clear(uint64_t *words, size_t bit) {
    words[bit / 64] &= ~((uint64_t)1 << (bit % 64));
}

/* The first set bit in [bit, end), or `end`. */
static inline size_t bitset_next(const uint64_t *words, size_t bit, size_t end) {
    for (; bit < end; bit = (bit | 63) + 1) {
        uint64_t rest = words[bit / 64] >> (bit % 64);
        if (rest) {
            return MINIMUM(bit + (size_t)__builtin_ctzll(rest), end);
        }
    }
    return end;
}
