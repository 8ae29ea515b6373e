/* What postings store so that their scores can be bounded under any collection statistics.
 *
 * BM25 gives a posting weight / (1 + penalty), where the *penalty* is (base + slope * length) /
 * count. `base` and `slope` depend on the statistics, which a segment cannot know. So it keeps:
 *  - for each posting, a *code* of four bits: its penalty under the segment's own statistics,
 *    rounded down. Under any others, base + slope * length is at least the segment's own times the
 *    lesser ratio of the two bases and the two slopes, and so is the penalty;
 *  - for each list, Lucene's *impacts*: a few (count, length) pairs that no posting outscores. */
#pragma once

#include "core/schema/schema.h"

enum { IMPACT_CODES = 16, IMPACT_COUNT = 8, IMPACT_UNBOUNDED = UINT8_MAX };

typedef struct {
    double base;
    double slope;
} length_norm_t;

static inline length_norm_t length_norm(double k1, double b, double average_length) {
    return (length_norm_t){k1 * (1 - b), k1 * b / average_length};
}

/* The share of a word's weight that a posting scores. */
static inline double impact_of(length_norm_t norm, double count, double length) {
    return count / (count + (norm.base + norm.slope * length));
}

/* Gives postings their codes. A higher code stands for a higher score. */
typedef struct {
    length_norm_t norm;
    uint8_t codes[256]; /* by penalty, in 32nds */
} impact_coder_t;

impact_coder_t impact_coder(length_norm_t norm);

static inline uint8_t impact_code(const impact_coder_t *coder, uint32_t count, uint32_t length) {
    double penalty = 32 * (coder->norm.base + coder->norm.slope * length) / count;
    return coder->codes[(int)MINIMUM(penalty, 255.0)];
}

/* For codes that were made under `coded`: the most that impact_of gives a posting with each code
 * under `norm`, up to a few roundings. */
void impact_code_bounds(length_norm_t coded, length_norm_t norm, double bounds[IMPACT_CODES]);

/* For each posting, some pair has a count that is no lower (or is IMPACT_UNBOUNDED) and a length
 * that is no higher. Unused pairs come last, with count 0. */
typedef struct {
    uint16_t lengths[IMPACT_COUNT];
    uint8_t counts[IMPACT_COUNT];
} impacts_t;

/* The most that impact_of gives any of the postings. */
double impacts_bound(const impacts_t *impacts, length_norm_t norm);

/* For each count, the length of the shortest row that has it. Caps only loosen the bound. Start
 * with zeros. */
typedef struct {
    uint32_t lengths[IMPACT_UNBOUNDED + 1]; /* UINT32_MAX where no row has the count */
    uint32_t top_count;                     /* no entry above this is in use */
} impacts_builder_t;

static inline void impacts_add(impacts_builder_t *builder, uint32_t count, uint32_t length) {
    count = MINIMUM(count, (uint32_t)IMPACT_UNBOUNDED);
    length = MINIMUM(length, UINT16_MAX);
    while (builder->top_count < count) {
        builder->lengths[++builder->top_count] = UINT32_MAX;
    }
    builder->lengths[count] = MINIMUM(builder->lengths[count], length);
}

/* Empties the builder, and returns its Pareto frontier of (count, length), highest count first. */
impacts_t impacts_take(impacts_builder_t *builder);
