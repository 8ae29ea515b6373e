/* The scorers of boosts. */
#pragma once

#include "core/search/boost/plan.h"
#include "core/search/score/scorer.h"
#include "core/segment/columns/planes.h"

/* The scorers live in `arena`, and borrow the schema. Without `prune`, their slow twins run. */
typedef struct boost_context {
    const schema_t *schema;
    bool prune;
    arena_t *arena;
} boost_context_t;

/* Their values add up to the boost's, and so do their bounds. So they belong in one group, as
 * `should` children. */
typedef struct {
    scorer_t *items[2];
    size_t count;
} boost_scorers_t;

/* They borrow the boost. It came in a message, so a malformed one is `corrupt`. */
MUST_CHECK status_t boost_scorers_new(boost_scorers_t *out, const boost_t *boost, double scale,
                                      const boost_context_t *context, failure_t *err);

/* Those of a block's rows that lie from `first` to `end`, which must overlap it. */
static inline block_bits_t block_rows_between(uint32_t block, uint32_t first, uint32_t end) {
    uint64_t base = (uint64_t)block * PLANES_BLOCK;
    block_bits_t rows = {0};
    block_bits_set(&rows, MAXIMUM(first, base) - base, end - base);
    return rows;
}

/* Appends those rows of a block, with no bounds yet. It is quickest where they are few. */
static inline void block_rows_append(bounded_rows_t *list, uint32_t block,
                                     const block_bits_t *rows) {
    bounded_rows_reserve(list, PLANES_BLOCK);
    uint32_t *next = list->rows + list->count;
    for (uint32_t word = 0; word < PLANES_BLOCK_WORDS; word++) {
        for (uint64_t left = rows->words[word]; left; left &= left - 1) {
            *next++ = block * PLANES_BLOCK + 64 * word + (uint32_t)__builtin_ctzll(left);
        }
    }
    list->count = (size_t)(next - list->rows);
}
