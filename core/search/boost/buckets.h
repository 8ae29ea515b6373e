/* A column's rows, sorted into 256 *buckets* of near values. A boost bounds its signal once for
 * each bucket, and then for each row by one look in that table.
 *
 * Buckets do not depend on the boost. So the first search that needs them builds them, and the
 * segment keeps them in memory: a byte for each row. */
#pragma once

#include "core/segment/columns/column.h"
#include "core/segment/segment.h"

enum {
    BUCKETS = 256,
    BUCKET_OF_NO_VALUE = 0,
    BUCKET_OF_SEVERAL_VALUES = BUCKETS - 1,
};

/* An int or a date counts as the nearest float64. */
typedef union {
    double number;
    point_t point;
    double axes[2];
} signal_value_t;

/* The values from `least` to `most`, on each axis. */
typedef struct {
    signal_value_t least;
    signal_value_t most;
} enclosure_t;

typedef struct {
    uint32_t sizes[BUCKETS];         /* in rows */
    enclosure_t enclosures[BUCKETS]; /* of each bucket that has rows of one value */
    uint8_t of_row[];                /* padded to a multiple of 64 rows */
} buckets_t;

/* The value with that index in a column of numbers, dates or points. */
signal_value_t signal_value_at(const column_t *column, const field_t *field, uint64_t index);

/* All zeros is a builder that has not begun. */
typedef struct {
    buckets_t *buckets;
    double splits[BUCKETS]; /* a binary tree, in which node i has the children 2i and 2i + 1 */
    uint32_t next_row;
} buckets_builder_t;

/* The buckets that the segment has for the field. Until it has any, each call does a slice of the
 * work, adds to `cost` and returns NULL. */
const buckets_t *buckets_of(const segment_t *segment, const column_t *column, const field_t *field,
                            buckets_builder_t *builder, double *cost);
void buckets_builder_free(buckets_builder_t *builder);
