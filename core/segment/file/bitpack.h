/* 32-bit numbers in as few bits each as the greatest of them needs. */
#pragma once

#include "core/base/bits.h"

enum { BITPACK_BLOCK = 128, BITPACK_WIDEST = 32 };

static inline uint64_t bitpack_bytes(uint64_t count, unsigned width) {
    return (count * width + 7) / 8;
}

/* Packs numbers one after another, so that any can be read alone. Returns their width. */
unsigned bitpack_append(buffer_t *out, const uint32_t *numbers, size_t count, unsigned least_width);

/* May load eight bytes past the last number. */
static inline uint32_t bitpack_get(const uint8_t *bytes, uint64_t index, unsigned width) {
    uint64_t bit = index * width;
    return (uint32_t)(load_u64(bytes + bit / 8) >> bit % 8 & (((uint64_t)1 << width) - 1));
}

/* The sum of the numbers from `first` to before `end`. It is quickest for a width of 1, 2 or 4. */
uint64_t bitpack_sum(const uint8_t *bytes, uint32_t first, uint32_t end, unsigned width);

/* Packs up to a block of ascending numbers, none below `least`, to be unpacked all at once. Returns
 * their width, from which bitpack_bytes gives their size. */
unsigned bitpack_append_ascending(buffer_t *out, const uint32_t *numbers, size_t count,
                                  uint32_t least);

/* False unless the numbers ascend from `least`. May load sixteen bytes past the last. */
bool bitpack_read_ascending(const uint8_t *bytes, unsigned width, uint32_t *numbers, size_t count,
                            uint32_t least);
