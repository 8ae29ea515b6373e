/* Streams the first parts of the codes, for all the vector scans of one thread. Scans that are at
 * the same position in the same codes read each block together, whatever their masks, during the
 * step of any one of them. No scan ever waits for another. */
#pragma once

#include "core/search/vector/refiner.h"

/* A scan, as the shared scan sees it. */
typedef struct scan_member {
    refiner_t *refiner; /* takes the survivors */
    /* The spans that it has yet to stream, as positions among the refiner's. Each has a probe
     * and some unlisted vectors. */
    const uint32_t *spans;
    size_t span_count;

    size_t swept_parts; /* how many parts it reads of every vector */
    size_t blocks;      /* so far */
    struct scan_member *next;
} scan_member_t;

/* All zeros is an empty shared scan. */
typedef struct shared_scan {
    scan_member_t *members;
    scan_scratch_t *scratch;
    buffer_t widened;
} shared_scan_t;

/* Gives the shared scan its scratch space, if it has none. */
void shared_scan_join(shared_scan_t *self, scan_member_t *member);
void shared_scan_leave(shared_scan_t *self, scan_member_t *member);
void shared_scan_free(shared_scan_t *self);

/* The span of a member that is streaming the same rows, which gives its position; or NULL. */
const vector_span_t *shared_scan_find_peer(const shared_scan_t *self, const vector_span_t *rows);

/* Reads a member's next block, for it and for every member at the same position, and returns the
 * block's span. NULL if the member has streamed all its spans. */
span_t *shared_scan_advance(shared_scan_t *self, scan_member_t *member);
