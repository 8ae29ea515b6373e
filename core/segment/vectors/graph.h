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
    /* A wider first part has no leads: they would spare little of the time to fetch it. */
    GRAPH_MOST_LEAD_UNITS = 7,
};

typedef struct {
    uint32_t count; /* of vectors; 0 if there is no graph */
    unsigned levels;
    uint64_t first_rows[GRAPH_MOST_LEVELS + 1]; /* of each level, and then the end */
    coded_t coded;
    /* The graph lies either in a file... */
    section_t section;
    const vector_codes_t *codes;
    size_t verified_parts; /* so many parts of the codes need no more checks */
    section_t leads;       /* what a walk on the first part reads instead; may be empty */
    bool leads_verified;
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

/* Starts to fetch the first `part_count` parts of some vectors' codes. False on damage. */
bool graph_fetch_codes(const graph_t *graph, size_t part_count, const uint32_t *vectors,
                       size_t count);
/* A busy CPU may drop some of a burst of prefetches, so it pays to repeat them a little later. */
void graph_fetch_again(const graph_t *graph, size_t part_count, const uint32_t *vectors,
                       size_t count);

/* As coded_estimate, for vectors whose codes have been fetched for this probe's parts. `estimates`
 * has room for `count` rounded up to four. */
void graph_estimate(const graph_t *graph, const probe_t *probe, const uint32_t *vectors,
                    size_t count, float *estimates);

/* Fills in a list's numbers as sifting the first part with no threshold would, but from the leads,
 * which the graph must have. Empties the list on damage. */
void graph_sift_leads(const graph_t *graph, const probe_t *probe, shortlist_t *list);
