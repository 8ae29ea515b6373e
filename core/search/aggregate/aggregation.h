/* The aggregations of a request, checked against a schema. */
#pragma once

#include "core/search/aggregate/bins.h"
#include "core/search/aggregate/decimal.h"

typedef enum {
    AGGREGATE_COUNT,
    AGGREGATE_SUM,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_MEAN,
    AGGREGATE_DISTINCT,
    AGGREGATE_PERCENTILES,
    AGGREGATE_TERMS,
    AGGREGATE_HISTOGRAM,
} aggregate_op_t;

typedef struct {
    slice_t name; /* in the response */
    decimal_t decimal;
} percent_t;

typedef struct {
    slice_t name;
    aggregate_op_t op;
    const field_t *field; /* NULL for a count of documents */
    size_t parent;
    size_t end; /* the index after its last descendant */

    bool as_float;       /* sum */
    size_t size;         /* terms */
    bins_t bins;         /* histogram */
    percent_t *percents; /* percentiles */
    size_t percent_count;
} aggregation_t;

/* The tree in preorder. Item 0 is its root, which stands for one bucket of all the documents. */
typedef struct {
    aggregation_t *items;
    size_t count;
} aggregations_t;

#define FOR_CHILDREN(child, tree, parent)                                \
    for (size_t child = (parent) + 1; child < (tree)->items[parent].end; \
         child = (tree)->items[child].end)

/* `given` may be NULL. The tree borrows from it and the schema. */
MUST_CHECK status_t aggregations_parse(aggregations_t *tree, const value_t *given,
                                       const schema_t *schema, arena_t *arena, failure_t *err);
