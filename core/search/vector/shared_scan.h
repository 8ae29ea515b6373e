/* Lets the vector scans of one thread share their reads. Scans that are at the same position in the
 * same codes read each block of first parts together, during the step of any one of them. No scan
 * ever waits for another. */
#pragma once

#include "core/search/vector/span.h"

enum { BLOCK_VECTORS = 4096 };

/* A scan, as the shared scan sees it. */
typedef struct scan_member {
    vector_span_t *rows; /* the rows that it is streaming, or NULL */
    /* Takes a block, which may be empty, and sets `rows` for the next. */
    void (*take)(struct scan_member *member, const part_codes_t *part, summed_t block);
    struct scan_member *next;
} scan_member_t;

/* All zeros is an empty shared scan. */
typedef struct shared_scan {
    scan_member_t *members;
    LIST(int32_t) sums;
    struct scan_scratch *scratch;
} shared_scan_t;

/* Room for a block, which a scan may use until the end of its step or its `take`. */
typedef struct scan_scratch {
    uint32_t vectors[BLOCK_VECTORS + SIFT_GROUP];
    float estimates[BLOCK_VECTORS + SIFT_GROUP];
    float slacks[BLOCK_VECTORS + SIFT_GROUP];
    float bounds[BLOCK_VECTORS + SIFT_GROUP];
    int32_t sums[BLOCK_VECTORS + 4 * SIFT_GROUP];

    uint32_t streamed[BLOCK_VECTORS + SIFT_GROUP]; /* the shared scan's own */
} scan_scratch_t;

/* Gives the shared scan its scratch space, if it has none. */
void shared_scan_join(shared_scan_t *self, scan_member_t *member);
void shared_scan_leave(shared_scan_t *self, scan_member_t *member);
void shared_scan_free(shared_scan_t *self);

/* The span of a member that is streaming the same rows, which gives its position; or NULL. */
const vector_span_t *shared_scan_find_peer(const shared_scan_t *self, const vector_span_t *rows);

/* Reads a streaming member's next block, for it and for every member at the same position. */
void shared_scan_advance(shared_scan_t *self, scan_member_t *member);
