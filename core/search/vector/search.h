/* A search for a vector over some spans, in any of the modes. */
#pragma once

#include "core/search/collect/collector.h"
#include "core/search/vector/plan.h"

typedef struct {
    const span_t *span;
    uint32_t row;
} held_out_t;

/* Everything here is lent for the scan's lifetime. */
typedef struct {
    const field_t *field;
    const float *query; /* has the field's dimensions, and has passed vector_check */
    bool prune;         /* if not, the slow twin runs, and offers every row that has a vector */
    span_t *spans;
    size_t span_count;
    collector_t *collector; /* may also be offered rows during a step of another scan */
    struct shared_scan *shared_scan;

    /* MODE_QUANTIZED offers the estimate from all parts of a code. MODE_RESCORE offers a vector's
     * exact score, or its sign_bound if that is less. Either way, a row has that of its best
     * vector, and a row without a code has its exact score. */
    vector_mode_t mode;
    double recall; /* of MODE_RESCORE: above 0 and below 1 */
    bool rescores; /* whether each `match_detail` also holds the exact score; see rescored.h */
    walk_plan_t walk;
    /* Rows to search as if they were not there, when measuring recall. */
    const held_out_t *held_out;
    size_t held_out_count;
} vector_search_t;

/* A row's `match_detail` is 0 if it has one vector. If it has several, it counts from 1 to the one
 * that scored best (the first of equals). */
MUST_CHECK status_t vector_scan_new(scan_t **out, const vector_search_t *search, failure_t *err);
