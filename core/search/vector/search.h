/* A search for a vector over some spans, in any of the modes. */
#pragma once

#include "core/search/collect/collector.h"

typedef enum { MODE_EXACT, MODE_QUANTIZED, MODE_RESCORE, MODE_GRAPH, MODE_COUNT } vector_mode_t;

/* As users write them, and then NULL. */
extern const char *const MODE_NAMES[];

static inline bool mode_ranks_by_estimates(vector_mode_t mode) {
    return mode == MODE_QUANTIZED || mode == MODE_RESCORE;
}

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

/* With the defaults. */
walk_plan_t walk_plan_of(uint32_t k, uint32_t width, uint64_t rows);

/* All is lent for the scan's lifetime. */
typedef struct {
    const field_t *field;
    const float *query; /* has the field's dimensions, and has passed vector_check */
    bool prune;         /* if not, the slow twin runs, and offers every row that has a vector */
    span_t *spans;
    size_t span_count;
    collector_t *collector; /* which may also be offered rows in a step of another scan */
    struct shared_scan *shared_scan;

    /* MODE_QUANTIZED offers the estimate from all parts of a code, and MODE_RESCORE that from the
     * first. A row without a code has its exact score. */
    vector_mode_t mode;
    bool rescores; /* whether the collector gets a rescorer */
    walk_plan_t walk;
    /* A row to search as if it were not there, when measuring recall; or NULL. */
    const span_t *held_out_span;
    uint32_t held_out_row;
} vector_search_t;

MUST_CHECK status_t vector_scan_new(scan_t **out, const vector_search_t *search, failure_t *err);
