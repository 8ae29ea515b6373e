/* What a summary holds, for the files that fill it, send it and read it. */
#pragma once

#include "core/base/intern.h"
#include "core/base/limits.h"
#include "core/search/aggregate/aggregation.h"
#include "core/search/aggregate/exact_sum.h"
#include "core/search/aggregate/groups.h"
#include "core/search/aggregate/summary.h"
#include "core/segment/columns/column.h"

/* One aggregation's running result in one bucket. */
typedef struct {
    uint64_t count; /* of values; for a histogram, of the documents that have none */
    union {
        exact_sum_t sum; /* sum and mean */
        uint64_t cell;   /* min and max, once there is a value */
    };
} accumulator_t;

/* One aggregation's running result in all buckets. */
typedef struct {
    LIST(accumulator_t) accumulators; /* one for each group of the parent */
    groups_t groups;                  /* distinct, percentiles, terms and histogram */
    size_t field_number;              /* in the summary's schema */
    bool has_strings;
} aggregation_state_t;

/* One field of one span. */
typedef struct {
    column_t column;
    uint32_t *strings; /* by ordinal: the number of the string plus one, or 0 until it is met */
} span_column_t;

typedef struct {
    const span_t *span;
    uint32_t row;
} deferred_row_t;

/* Where a row's walk down the tree has stopped: at each depth, an aggregation and one of the row's
 * values for it. The deepest value has not been counted yet; those above it have. */
typedef struct {
    struct {
        size_t node;
        uint64_t cell;
    } steps[LIMIT_AGGREGATION_DEPTH];
    unsigned depth; /* 0 unless a walk is to be resumed */
} walk_path_t;

struct summary {
    collector_t collector;
    arena_t arena;
    schema_t schema;
    aggregations_t tree;
    aggregation_state_t *states; /* one for each item of the tree */
    intern_t strings;
    uint64_t total;

    /* Only memory that the final result also needs is charged, so one scanner's summary is never
     * over the budget unless the merged summary is. */
    uint64_t held_bytes;
    uint64_t budget_bytes;
    uint64_t most_items;

    int64_t effort_left; /* in this slice */
    LIST(deferred_row_t) deferred;
    size_t next_deferred;
    walk_path_t path; /* of the row at `next_deferred` */

    const span_t *span;     /* of the last row */
    span_column_t *columns; /* of that span, by field */
    buffer_t word;
};

static inline bool summary_is_full(const summary_t *summary) {
    return summary->held_bytes > summary->budget_bytes;
}

static inline bool aggregation_has_sum(const aggregation_t *aggregation) {
    return aggregation->op == AGGREGATE_SUM || aggregation->op == AGGREGATE_MEAN;
}

static inline bool aggregation_has_extreme(const aggregation_t *aggregation) {
    return aggregation->op == AGGREGATE_MIN || aggregation->op == AGGREGATE_MAX;
}

/* Call it before the accumulator's `count` includes the value. */
static inline void accumulator_add_extreme(accumulator_t *accumulator, aggregate_op_t op,
                                           uint64_t cell) {
    if (!accumulator->count ||
        (op == AGGREGATE_MIN ? cell < accumulator->cell : cell > accumulator->cell)) {
        accumulator->cell = cell;
    }
}

/* Interns a string, and returns its number. */
uint32_t summary_add_string(summary_t *summary, slice_t string);
/* Adds `count` to a group of the tree's item `node`, and returns the group's number. */
uint32_t summary_add_group(summary_t *summary, size_t node, uint32_t parent, uint64_t key,
                           uint64_t count);

/* Forgets the current span, and the mapping from its ordinals to string numbers. */
void summary_leave_span(summary_t *summary);

/* The collector's `offer`. */
void summary_offer(collector_t *collector, const span_t *span, uint32_t row, float score,
                   uint32_t match_detail);
