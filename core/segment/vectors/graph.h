/* The HNSW graph of a vector field (Malkov and Yashunin, 2018), built and walked on the codes.
 *
 * Level L holds the vectors whose numbers are multiples of 16^L, so no table says where a vector's
 * links are, and every walk enters at vector 0. A row of links ascends, padded with ROW_NONE. */
#pragma once

#include "core/base/bits.h"
#include "core/segment/vectors/vectors.h"

enum {
    GRAPH_LINKS = 32,
    GRAPH_LEVEL_BITS = 4,
    GRAPH_MOST_LEVELS = 32 / GRAPH_LEVEL_BITS,
    /* A segment with fewer has no graph, since a scan is as quick. */
    GRAPH_LEAST_VECTORS = 512,
};

typedef struct {
    uint32_t count; /* of vectors; 0 if there is no graph */
    unsigned levels;
    uint64_t first_rows[GRAPH_MOST_LEVELS + 1]; /* of each level, and then the end */
    coded_t coded;
    /* The graph lies either in a file... */
    section_t section;
    const vector_codes_t *codes;
    size_t verified_parts; /* so many leading parts of the codes need no more checks */
    /* ...or in the memory of its builder. */
    uint32_t *links;
} graph_t;

/* An empty graph with the layout for `count` vectors. */
graph_t graph_of(uint32_t count);
/* The graph borrows `codes`, which may be NULL if only its links will be read. */
graph_t graph_open(const vectors_t *vectors, const vector_codes_t *codes);

static inline uint64_t graph_row(const graph_t *graph, unsigned level, uint32_t vector) {
    return graph->first_rows[level] + (vector >> level * GRAPH_LEVEL_BITS);
}

/* Lends a vector's links, and returns how many there are; 0 on damage. */
size_t graph_links(const graph_t *graph, unsigned level, uint32_t vector, const uint32_t **links);

void graph_prefetch_links(const graph_t *graph, unsigned level, uint32_t vector);

/* Starts to fetch the first `part_count` parts of some vectors' codes, which `graph->coded` may
 * then read. False on damage. */
bool graph_fetch_codes(const graph_t *graph, size_t part_count, const uint32_t *vectors,
                       size_t count);
