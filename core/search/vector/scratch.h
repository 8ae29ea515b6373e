/* Room that the vector scans of one thread share. A scan may use it until the end of its step. */
#pragma once

#include "core/kernels/kernels.h"

/* The most vectors that a scan works on at once. */
enum { BLOCK_VECTORS = 4096, BLOCK_TILES = BLOCK_VECTORS / TILE_VECTORS };

/* The arrays of a shortlist. Their padding also keeps them from falling in the same cache sets. */
#define SHORTLIST_ROOM(most)                   \
    struct {                                   \
        uint32_t vectors[(most) + SIFT_GROUP]; \
        float estimates[(most) + SIFT_GROUP];  \
        float slacks[(most) + SIFT_GROUP];     \
        float bounds[(most) + SIFT_GROUP];     \
    }
#define SHORTLIST_IN(room, count) \
    ((shortlist_t){count, (room).vectors, (room).estimates, (room).slacks, (room).bounds})

static inline shortlist_t shortlist_slice(const shortlist_t *list, size_t first, size_t count) {
    return (shortlist_t){count, list->vectors + first, list->estimates + first,
                         list->slacks + first, list->bounds + first};
}

typedef struct {
    /* Pages that backlogs have given back. New memory would cost a page fault for each 4 KiB. */
    struct backlog_page *spare_pages;
    size_t spare_count;

    SHORTLIST_ROOM(BLOCK_VECTORS) refined; /* the refiner's own */
    int32_t sums[BLOCK_VECTORS + SIFT_GROUP];
    SHORTLIST_ROOM(BLOCK_VECTORS) streamed[MOST_SHARED_QUERIES];
} scan_scratch_t;
