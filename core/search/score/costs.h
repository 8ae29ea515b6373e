/* What each way of bounding rows costs, in rough CPU cycles. Costs choose between those ways and
 * limit a step, and never change a result. */
#pragma once

#include "core/search/score/scorer.h"

#define COST_OF_PASS_PER_ROW 0.03 /* to clear the sums, or to compare them */
#define COST_OF_CANDIDATE 6.0     /* to put a row on a list */
#define COST_OF_SCORE 25.0        /* of one leaf in one row */

/* A window's size, and its share of the segment. */
typedef struct {
    double rows;
    double share;
} extent_t;

static inline extent_t extent_of(const window_t *window, const span_t *span) {
    double rows = window->end_row - window->first_row;
    return (extent_t){rows, rows / segment_rows(span->view.segment)};
}

/* To unpack the blocks that hold `wanted` of a scorer's rows. */
static inline double cost_to_unpack(const scorer_t *scorer, extent_t extent, double wanted) {
    double postings = scorer->matches * extent.share;
    return MINIMUM(postings, 128 * wanted) * (scorer->bitmap ? 4 : 1);
}

static inline double cost_to_add(const scorer_t *scorer, extent_t extent) {
    return scorer->bitmap ? 0.2 * extent.rows : 3 * scorer->matches * extent.share;
}

static inline double cost_to_probe(const scorer_t *scorer, extent_t extent, double rows) {
    return scorer->bitmap ? 10 * rows : 20 * rows + cost_to_unpack(scorer, extent, rows);
}
