/* A unit is four words of sixteen codes. Three bits: the last word is spread over the spare bit of
 * the other three. Two bits: the last two words take the spare half of the first two. */
#include "core/vector/narrow.h"

enum { WORDS = UNIT_BYTES / sizeof(uint64_t) };

/* The lowest bit of each code. */
static const uint64_t ONES = 0x1111111111111111;

/* ±9, ±21, ±37 and ±63 are near the best eight levels, and ±9 and ±29 near the best four. */
static uint64_t complete_three(uint64_t codes) {
    return (codes & 14 * ONES) | (codes >> 3 & ONES);
}

static uint64_t complete_two(uint64_t codes) {
    return (codes & 12 * ONES) | (~codes >> 2 & 3 * ONES);
}

uint8_t code_widened(unsigned bits, unsigned code) {
    uint64_t high = code << (4 - bits);
    return (bits == 2 ? complete_two(high) : bits == 3 ? complete_three(high) : high) & 15;
}

void units_narrow(unsigned bits, const uint8_t *wide, size_t units, uint8_t *narrow) {
    for (size_t unit = 0; unit < units; unit++) {
        uint64_t words[WORDS];
        memcpy(words, wide + unit * UNIT_BYTES, sizeof words);
        for (size_t i = 0; bits == 3 && i < 3; i++) {
            words[i] = (words[i] & 14 * ONES) | (words[3] >> (i + 1) & ONES);
        }
        for (size_t i = 0; bits == 2 && i < 2; i++) {
            words[i] = (words[i] & 12 * ONES) | (words[i + 2] >> 2 & 3 * ONES);
        }
        memcpy(narrow + unit * bits * sizeof *words, words, bits * sizeof *words);
    }
}

void units_widen(unsigned bits, const uint8_t *restrict narrow, size_t units,
                 uint8_t *restrict wide) {
    if (bits == 4) {
        memcpy(wide, narrow, units * UNIT_BYTES);
    }
    for (size_t unit = 0; bits == 3 && unit < units; unit++) {
        uint64_t in[3];
        memcpy(in, narrow + unit * sizeof in, sizeof in);
        uint64_t last = (in[0] & ONES) << 1 | (in[1] & ONES) << 2 | (in[2] & ONES) << 3;
        uint64_t out[WORDS] = {complete_three(in[0]), complete_three(in[1]), complete_three(in[2]),
                               complete_three(last)};
        memcpy(wide + unit * sizeof out, out, sizeof out);
    }
    for (size_t unit = 0; bits == 2 && unit < units; unit++) {
        uint64_t in[2];
        memcpy(in, narrow + unit * sizeof in, sizeof in);
        uint64_t out[WORDS] = {complete_two(in[0]), complete_two(in[1]), complete_two(in[0] << 2),
                               complete_two(in[1] << 2)};
        memcpy(wide + unit * sizeof out, out, sizeof out);
    }
}
