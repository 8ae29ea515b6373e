/* The interface through which a scan offers its rows, and learns which it may skip. */
#pragma once

#include "core/search/collect/scan.h"

/* The first member of each kind of collector. */
typedef struct collector {
    /* A row whose float32 score is below this cannot win; a tie can. It only rises: in `offer`, and
     * between steps. It is -INFINITY for as long as every row must be seen. */
    float score_cutoff;
    /* `score_cutoff`, or the next float32 above it if this row and all later rows of the span would
     * lose a tie on their ids. It reads an id, so ask once a block of rows. */
    float (*row_cutoff)(struct collector *collector, const span_t *span, uint32_t row);
    /* Takes a row with its exact score; each row at most once, in any order. `match_detail` is as
     * in candidate_t: a collector passes it on unread. */
    void (*offer)(struct collector *collector, const span_t *span, uint32_t row, float score,
                  uint64_t match_detail);
    /* Set by a collector that needs no scores, or NULL. A scan may then call it in place of
     * `offer`, with the rows `first_row` + i for each bit i of the `words`. `first_row` is a
     * multiple of 64, and a span's rows come in ascending order. */
    void (*offer_rows)(struct collector *collector, const span_t *span, uint32_t first_row,
                       const uint64_t *bits, size_t words);
    /* About how many rows it takes to set the score cutoff, or 0. Only a hint. */
    size_t wanted;
} collector_t;

/* The `row_cutoff` of a collector that breaks no ties by id. */
static inline float collector_plain_cutoff(collector_t *collector, const span_t *span,
                                           uint32_t row) {
    (void)span;
    (void)row;
    return collector->score_cutoff;
}
