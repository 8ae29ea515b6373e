/* Each operand is given only the rows that are still undecided, so it skips what it cannot change.
 */
#include "core/base/bits.h"
#include "core/search/filter/segment_filter.h"

enum {
    EFFORT_TRACING = 16, /* values to the rows that hold them */
    EFFORT_MOST_INTERVALS = 128,
    EFFORT_DISTANCE = 1, /* of one point */
};

static void subtract(block_bits_t *bits, const block_bits_t *others) {
    for (size_t i = 0; i < PLANES_BLOCK_WORDS; i++) {
        bits->words[i] &= ~others->words[i];
    }
}

typedef struct {
    const sieve_t *sieve;
    uint64_t *effort;
} trial_t;

static void test_values(const void *context, uint64_t block, block_bits_t *values) {
    const trial_t *trial = context;
    const sieve_t *sieve = trial->sieve;
    uint32_t kind = sieve->condition->kind;
    *trial->effort += MINIMUM(sieve->stored.count, (size_t)EFFORT_MOST_INTERVALS) +
                      (sieve->column.padded ? 0 : EFFORT_TRACING);
    planes_match(&sieve->column.cells, block, sieve->stored, values);
    if (kind == CONDITION_BOX || kind == CONDITION_RING) {
        planes_match(&sieve->column.longitudes, block, sieve->longitudes, values);
    }
    if (kind != CONDITION_RING) {
        return;
    }
    for (size_t bit = 0; (bit = bitset_next(values->words, bit, PLANES_BLOCK)) < PLANES_BLOCK;
         bit++) {
        *trial->effort += EFFORT_DISTANCE;
        if (!sieve_ring_holds(sieve, block * PLANES_BLOCK + bit)) {
            bitset_clear(values->words, bit);
        }
    }
}

static uint64_t keep_ids(const sieve_t *sieve, uint32_t block, block_bits_t *rows) {
    uint64_t base = (uint64_t)block * PLANES_BLOCK;
    intervals_t passing = intervals_meeting(sieve->stored, base, base + PLANES_BLOCK - 1);
    block_bits_t passed = {0};
    for (size_t i = 0; i < passing.count; i++) {
        block_bits_set(&passed, MAXIMUM(passing.items[i].least, base) - base,
                       passing.items[i].most + 1 - base);
    }
    block_bits_keep(rows, &passed);
    return 1;
}

static uint64_t keep_all(const sieve_t *sieve, uint32_t block, block_bits_t *rows) {
    uint64_t effort = 0;
    for (const sieve_t *operand = sieve + 1; operand < sieve_after(sieve) && block_bits_any(rows);
         operand = sieve_after(operand)) {
        effort += sieve_block(operand, block, rows);
    }
    return effort;
}

static uint64_t keep_none(const sieve_t *sieve, uint32_t block, block_bits_t *rows) {
    uint64_t effort = 0;
    for (const sieve_t *operand = sieve + 1; operand < sieve_after(sieve) && block_bits_any(rows);
         operand = sieve_after(operand)) {
        block_bits_t passed = *rows;
        effort += sieve_block(operand, block, &passed);
        subtract(rows, &passed);
    }
    return effort;
}

uint64_t sieve_block(const sieve_t *sieve, uint32_t block, block_bits_t *rows) {
    uint64_t effort = 1;
    switch (sieve->condition->kind) {
    case CONDITION_AND:
        return keep_all(sieve, block, rows);
    case CONDITION_NOT:
        return keep_none(sieve, block, rows);
    case CONDITION_OR: {
        block_bits_t failed = *rows;
        effort = keep_none(sieve, block, &failed);
        subtract(rows, &failed);
        return effort;
    }
    case CONDITION_IDS:
        return keep_ids(sieve, block, rows);
    case CONDITION_EXISTS:
        column_select(&sieve->column, block, NULL, NULL, rows);
        return effort;
    default:
        if (sieve->stored.count) {
            column_select(&sieve->column, block, test_values, &(trial_t){sieve, &effort}, rows);
        } else {
            *rows = (block_bits_t){0};
        }
        return effort;
    }
}
