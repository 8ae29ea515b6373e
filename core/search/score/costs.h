/* What each way of bounding rows costs, in rough CPU cycles. Costs choose between those ways and
 * limit a step, and never change a result. */
#pragma once

#include "core/search/score/scorer.h"

#define COST_OF_PASS_PER_ROW 0.03   /* to clear the sums, or to compare them */
#define COST_OF_SPREAD_PER_ROW 0.2  /* to add the bounds of a scorer with a bitmap */
#define COST_OF_LOOKUP 2000.0       /* of a word in a dictionary */
#define COST_OF_FILTER_EFFORT 250.0 /* one condition on a block of a column */
#define COST_OF_CANDIDATE 6.0       /* to put a row on a list */

/* Each for one posting of a word. */
#define COST_OF_OPENING 0.5 /* which checks it, the first time */
#define COST_OF_UNPACKING 1.0
#define COST_OF_UNPACKING_BITMAP 4.0
#define COST_OF_ADDING 3.0

/* Each for one word in one row. */
#define COST_OF_PROBE 20.0
#define COST_OF_PROBE_BITMAP 10.0
#define COST_OF_SCORE 25.0

enum { POSTINGS_UNPACKED_TOGETHER = 128 };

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
    double postings = MINIMUM(scorer->matches * extent.share, POSTINGS_UNPACKED_TOGETHER * wanted);
    return postings * scorer->bound_effort *
           (scorer->bitmap ? COST_OF_UNPACKING_BITMAP : COST_OF_UNPACKING);
}

static inline double cost_to_add(const scorer_t *scorer, extent_t extent) {
    double rows = scorer->matches * extent.share;
    double to_find = COST_OF_PROBE_BITMAP * (scorer->bound_effort - 1) * rows;
    return scorer->bitmap     ? COST_OF_SPREAD_PER_ROW * extent.rows
           : scorer->is_dense ? COST_OF_SPREAD_PER_ROW * extent.rows + to_find
                              : COST_OF_ADDING * rows + to_find;
}

static inline double cost_to_probe(const scorer_t *scorer, extent_t extent, double rows) {
    return scorer->bitmap || scorer->is_dense
               ? COST_OF_PROBE_BITMAP * (scorer->bitmap ? 1 : scorer->bound_effort) * rows
               : COST_OF_PROBE * scorer->bound_effort * rows + cost_to_unpack(scorer, extent, rows);
}
