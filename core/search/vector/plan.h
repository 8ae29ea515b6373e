/* The modes of a vector search, and the settings of a graph search. */
#pragma once

#include "core/base/record.h"

typedef enum { MODE_EXACT, MODE_QUANTIZED, MODE_RESCORE, MODE_GRAPH, MODE_COUNT } vector_mode_t;

/* The names that requests use, ending with NULL. */
extern const char *const MODE_NAMES[];

/* Whether the hits depend on the codec, but on nothing else about how the rows are stored. */
static inline bool mode_ranks_by_codes(vector_mode_t mode) {
    return mode == MODE_QUANTIZED || mode == MODE_RESCORE;
}

#define DEFAULT_RECALL 0.99

/* How graphs are walked for the best `k` of a collection of `rows` rows, dead ones included. A walk
 * keeps its best `width` rows, or with `quota` only its segment's share of those. */
#define FIELDS_walk_plan(ONE, MANY) \
    ONE(uint32, k)                  \
    ONE(uint32, width)              \
    ONE(uint64, rows)               \
    ONE(flag, quota)                \
    ONE(float64, greediness)        \
    ONE(flag, scout)
RECORD(walk_plan);

#define WALK_GREEDINESS 0.5

/* A plan whose other settings have their defaults. */
walk_plan_t walk_plan_of(uint32_t k, uint32_t width, uint64_t rows);
