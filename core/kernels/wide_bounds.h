/* The kernels for bounds of a byte, and for bitsets. Part of wide.h. */
#pragma once

typedef uint64_t quads_t __attribute__((vector_size(REGISTER_BYTES)));

/* For each byte of a slice, its bit in a bitset's byte. */
static const uint8_t OWN_BITS[16] = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};

static void translate(const uint8_t *nibbles, size_t groups, const uint8_t table[16],
                      uint8_t *bytes) {
    enum { HALF = NIBBLE_GROUP / 2 };
    bytes_t entries = load_table(table);
    for (size_t group = 0; group < groups; group++, nibbles += HALF, bytes += NIBBLE_GROUP) {
        for (size_t at = 0; at < HALF; at += REGISTER_BYTES) {
            bytes_t pairs = *(const bytes_t *)(nibbles + at);
            *(bytes_t *)(bytes + at) = shuffle(entries, pairs & 15);
            *(bytes_t *)(bytes + at + HALF) = shuffle(entries, pairs >> 4);
        }
    }
}

/* A shuffle reads 16 entries. One by the high halves of the indexes serves all the slices of the
 * table that are flat, and each other slice takes one more. */
static void look_up(const uint8_t *indexes, size_t words, const uint8_t table[256],
                    uint8_t *bytes) {
    enum { TABLE_SLICES = 256 / TABLE_SLICE };
    uint8_t flat[TABLE_SLICES];
    bytes_t entries[TABLE_SLICES];
    bytes_t numbers[TABLE_SLICES];
    size_t others = 0;
    for (size_t i = 0; i < TABLE_SLICES; i++, table += TABLE_SLICE) {
        bool is_flat = !memcmp(table, table + 1, TABLE_SLICE - 1);
        flat[i] = is_flat ? *table : 0;
        entries[others] = load_table(table);
        numbers[others] = (bytes_t){0} + (uint8_t)i;
        others += !is_flat;
    }
    bytes_t flat_entries = load_table(flat);
    for (size_t at = 0; at < 64 * words; at += REGISTER_BYTES) {
        bytes_t high = *(const bytes_t *)(indexes + at) >> 4;
        bytes_t low = *(const bytes_t *)(indexes + at) & 15;
        bytes_t found = shuffle(flat_entries, high);
        for (size_t i = 0; i < others; i++) {
            found |= shuffle(entries[i], low) & (bytes_t)(high == numbers[i]);
        }
        *(bytes_t *)(bytes + at) = found;
    }
}

static void add_bytes(const uint8_t *bytes, size_t words, uint8_t *sums) {
    for (size_t at = 0; at < 64 * words; at += REGISTER_BYTES) {
        bytes_t *sum = (bytes_t *)(sums + at);
        *sum = add_saturating(*sum, *(const bytes_t *)(bytes + at));
    }
}

/* Byte i is all ones if bit `first` + i of `word` is set, and otherwise 0. */
INLINE bytes_t bits_as_bytes(uint64_t word, unsigned first) {
    static const uint64_t SOURCES[8] = {0,
                                        0x0101010101010101,
                                        0x0202020202020202,
                                        0x0303030303030303,
                                        0x0404040404040404,
                                        0x0505050505050505,
                                        0x0606060606060606,
                                        0x0707070707070707};
    bytes_t own = load_table(OWN_BITS);
    bytes_t bits = shuffle((bytes_t)((quads_t){0} + word), *(const bytes_t *)(SOURCES + first / 8));
    return (bytes_t)((bits & own) == own);
}

/* For each byte that is all ones, how many such bytes come before it in its slice. */
INLINE bytes_t ranks_in_slices(bytes_t present) {
    static const uint8_t CARRIES[16] = {128, 128, 128, 128, 128, 128, 128, 128,
                                        7,   7,   7,   7,   7,   7,   7,   7};
    quads_t counts = (quads_t)-present;
    counts += counts << 8;
    counts += counts << 16;
    counts += counts << 32;
    return (bytes_t)counts + shuffle((bytes_t)counts, load_table(CARRIES)) + present;
}

/* Each slice loads the next 16 bytes, and a shuffle moves those that it needs to their bits. */
static void spread(const uint8_t *bits, size_t words, const uint8_t *bytes, uint8_t *sums) {
    for (size_t i = 0; i < words; i++) {
        uint64_t word = load_u64(bits + 8 * i);
        for (unsigned first = 0; first < 64; first += REGISTER_BYTES) {
            const uint8_t *starts[SLICES];
            for (unsigned slice = 0; slice < SLICES; slice++) {
                starts[slice] = bytes;
                bytes += __builtin_popcountll(word >> (first + 16 * slice) & UINT16_MAX);
            }
            bytes_t present = bits_as_bytes(word, first);
            bytes_t *sum = (bytes_t *)(sums + 64 * i + first);
            *sum = add_saturating(*sum,
                                  shuffle(load_slices(starts), ranks_in_slices(present)) & present);
        }
    }
}

static size_t reaching(const uint8_t *bytes, size_t words, uint8_t least, const uint64_t *mask,
                       uint64_t *bits) {
    size_t count = 0;
    for (size_t i = 0; i < words; i++) {
        uint64_t word = 0;
        for (unsigned first = 0; first < 64; first += REGISTER_BYTES) {
            word |= bytes_reaching(*(const bytes_t *)(bytes + 64 * i + first), least) << first;
        }
        bits[i] = word &= mask[i];
        count += (size_t)__builtin_popcountll(word);
    }
    return count;
}

static size_t count_bits(const uint64_t *bits, size_t words) {
    size_t count = 0;
    for (size_t i = 0; i < words; i++) {
        count += (size_t)__builtin_popcountll(bits[i]);
    }
    return count;
}

/* Writes four rows at a time, whether or not the word has that many, so that few branches depend on
 * the bits. */
INLINE size_t list_word(uint64_t word, uint32_t first, uint32_t *rows) {
    size_t count = (size_t)__builtin_popcountll(word);
    for (; word; rows += 4) {
        for (size_t i = 0; i < 4; i++, word &= word - 1) {
            rows[i] = first + (uint32_t)__builtin_ctzll(word | (uint64_t)1 << 63);
        }
    }
    return count;
}

static size_t list_bits(const uint64_t *bits, size_t words, uint32_t first, uint32_t *rows) {
    size_t count = 0;
    for (uint32_t start = 0; start < words; start += 64) {
        uint64_t used = 0; /* which of the next 64 words have a bit set */
        for (size_t i = MINIMUM(words, start + 64); i-- > start;) {
            used = 2 * used + (bits[i] != 0);
        }
        for (; used; used &= used - 1) {
            uint32_t i = start + (uint32_t)__builtin_ctzll(used);
            count += list_word(bits[i], first + 64 * i, rows + count);
        }
    }
    return count;
}

static void rank(const ranked_bits_t *bits, const uint32_t *rows, size_t count, uint32_t *ranks) {
    const ranked_bits_t stored = *bits;
    for (size_t i = 0; i < count; i++) {
        size_t word = rows[i] / 64;
        uint64_t through = load_u64(stored.words + 8 * word) << (63 - rows[i] % 64);
        uint32_t before =
            load_u32(stored.ranks + 4 * word) + (uint32_t)__builtin_popcountll(through << 1);
        uint32_t is_set = (uint32_t)(through >> 63) & (before < stored.count);
        ranks[i] = before | (is_set - 1);
    }
}
