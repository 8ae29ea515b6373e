#include "core/input/name_tally.h"

#include "core/base/hash.h"
#include "core/base/memory.h"

enum {
    FEWEST_ROWS = 10,
    SHORTEST_MEAN_BYTES = 4, /* shorter strings are codes */
    LONGEST_MEAN_BYTES = 64,
    READ_BYTES = 256, /* of one value: with many longer ones, the mean is too long anyway */
    HASHES_KEPT = 256,
};

static void keep_if_least(name_tally_t *tally, uint64_t hash) {
    size_t at = tally->least_count;
    while (at && tally->least[at - 1] > hash) {
        at--;
    }
    if (at == HASHES_KEPT || (at && tally->least[at - 1] == hash)) {
        return;
    }
    tally->least_count += tally->least_count < HASHES_KEPT;
    memmove(tally->least + at + 1, tally->least + at, (tally->least_count - at - 1) * sizeof hash);
    tally->least[at] = hash;
}

/* Hashes are spread evenly, so the more distinct ones there are, the closer the least lie to 0. */
static uint64_t count_distinct(const name_tally_t *tally) {
    return tally->least_count < HASHES_KEPT
               ? tally->least_count
               : UINT64_MAX / (tally->least[HASHES_KEPT - 1] / (HASHES_KEPT - 1));
}

static bool is_address(slice_t text) {
    return (memchr(text.data, '/', text.size) || memchr(text.data, '@', text.size)) &&
           !memchr(text.data, ' ', text.size);
}

void name_tally_add(name_tally_t *tally, slice_t text, uint64_t row, arena_t *arena) {
    if (!text.size) {
        return;
    }
    tally->values++;
    tally->rows += tally->last_row != row;
    tally->last_row = row;
    tally->bytes += text.size;
    text.size = MINIMUM(text.size, (size_t)READ_BYTES);
    uint64_t letters = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        letters += (byte >= 0x80) | (byte == ' ') | ((unsigned char)((byte | 0x20) - 'a') < 26);
    }
    tally->letters += letters;
    tally->addresses += is_address(text);
    tally->least = tally->least ? tally->least : arena_array(arena, uint64_t, HASHES_KEPT);
    keep_if_least(tally, hash_bytes(text));
}

bool name_tally_has_names(const name_tally_t *tally, uint64_t rows) {
    uint64_t values = tally->values;
    bool one_to_a_row = 10 * tally->rows >= 9 * rows && 10 * tally->rows >= 9 * values;
    bool is_short =
        tally->bytes >= SHORTEST_MEAN_BYTES * values && tally->bytes <= LONGEST_MEAN_BYTES * values;
    bool is_words = 3 * tally->letters >= 2 * tally->bytes && 2 * tally->addresses < values;
    return rows >= FEWEST_ROWS && one_to_a_row && is_short && is_words &&
           3 * count_distinct(tally) >= 2 * values;
}
