/* The vector scans of one thread. Those that are at the same place in the same codes read each
 * block of first parts together, whichever of them has the turn. None ever waits for another. */
#pragma once

#include "core/search/vector/span.h"

enum { BLOCK_VECTORS = 4096 };

/* A scan, as the convoy sees it. */
typedef struct rider {
    vector_span_t *rows; /* that it is streaming; NULL if it is not */
    /* Takes a block, which may be empty, and sets `rows` for the next. */
    void (*take)(struct rider *rider, const part_codes_t *part, summed_t block);
    struct rider *next;
} rider_t;

/* All zeros is an empty convoy. */
typedef struct convoy {
    rider_t *riders;
    LIST(int32_t) sums;
    struct workbench *workbench;
} convoy_t;

/* Room for a block, which a scan may use until the end of its step or its `take`. */
typedef struct workbench {
    uint32_t vectors[BLOCK_VECTORS + SIFT_GROUP];
    float estimates[BLOCK_VECTORS + SIFT_GROUP];
    float slacks[BLOCK_VECTORS + SIFT_GROUP];
    float bounds[BLOCK_VECTORS + SIFT_GROUP];
    int32_t sums[BLOCK_VECTORS + 4 * SIFT_GROUP];

    uint32_t streamed[BLOCK_VECTORS + SIFT_GROUP]; /* the convoy's own */
} workbench_t;

/* Gives the convoy its workbench, if it has none. */
void convoy_join(convoy_t *convoy, rider_t *rider);
void convoy_leave(convoy_t *convoy, rider_t *rider);
void convoy_free(convoy_t *convoy);

/* Where a rider has got to in rows like these; NULL if none is in them. */
const vector_span_t *convoy_place(const convoy_t *convoy, const vector_span_t *rows);

/* Reads the next block of a rider that is streaming, for it and for those beside it. */
void convoy_advance(convoy_t *convoy, rider_t *rider);
