/* The vector scans of one thread. Those that are at the same place in the same codes read each
 * block of first parts together, whichever of them has the turn. None ever waits for another. */
#pragma once

#include "core/search/vector/span.h"

enum { BLOCK_VECTORS = 4096 };

/* A scan, as the shared scan sees it. */
typedef struct scan_member {
    vector_span_t *rows; /* that it is streaming; NULL if it is not */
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
void shared_scan_join(shared_scan_t *shared_scan, scan_member_t *member);
void shared_scan_leave(shared_scan_t *shared_scan, scan_member_t *member);
void shared_scan_free(shared_scan_t *shared_scan);

/* Where a member has got to in rows like these; NULL if none is in them. */
const vector_span_t *shared_scan_find_peer(const shared_scan_t *shared_scan,
                                           const vector_span_t *rows);

/* Reads the next block of a member that is streaming, for it and for those beside it. */
void shared_scan_advance(shared_scan_t *shared_scan, scan_member_t *member);
