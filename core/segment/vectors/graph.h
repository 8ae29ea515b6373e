/* The HNSW graph of a vector field (Malkov and Yashunin, 2018), built and walked on the codes.
 *
 * Level L holds the vectors whose numbers are multiples of 16^L, so no table says where a vector's
 * links are, and every walk enters at vector 0. A row of links ascends, padded with ROW_NONE. */
#pragma once

#include "core/base/bits.h"
#include "core/base/heap.h"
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
    /* ...or in the memory of its builder. */
    uint32_t *links;
} graph_t;

/* An empty graph with the layout for `count` vectors. */
graph_t graph_of(uint32_t count);
/* The graph borrows `codes`. */
graph_t graph_open(const vectors_t *vectors, const vector_codes_t *codes);

static inline uint64_t graph_row(const graph_t *graph, unsigned level, uint32_t vector) {
    return graph->first_rows[level] + (vector >> level * GRAPH_LEVEL_BITS);
}

/* Lends a vector's links, and returns how many there are; 0 on damage. */
size_t graph_links(const graph_t *graph, unsigned level, uint32_t vector, const uint32_t **links);

/* As coded_estimate; false on damage. */
bool graph_estimate(const graph_t *graph, const probe_t *probe, const uint32_t *vectors,
                    size_t count, float *estimates);

/* A vector with its estimate, as one number that orders by the estimate. */
typedef uint64_t scored_node_t;

static inline scored_node_t scored_node_of(float estimate, uint32_t vector) {
    uint32_t bits = load_u32(&estimate);
    return (scored_node_t)(bits >> 31 ? ~bits : bits | 1U << 31) << 32 | vector;
}

static inline uint32_t scored_node_vector(scored_node_t node) {
    return (uint32_t)node;
}

/* The best nodes so far, with the worst of them at the root. */
typedef LIST(scored_node_t) beam_t;
HEAP_DEFINE(beam, scored_node_t, a < b)

/* What a node must beat to enter a beam of this width; 0 while the beam has room. */
static inline scored_node_t beam_cutoff(const beam_t *beam, size_t width) {
    return beam->count < width ? 0 : beam->items[0];
}

/* The nodes whose links have not been followed, with the best at the root. */
typedef LIST(scored_node_t) frontier_t;

/* A best-first search of one level. Set the first three members, and leave the rest zero. */
typedef struct {
    const graph_t *graph;
    const probe_t *probe;
    vector_range_t excluded; /* vectors that the walk must not visit */

    uint64_t compared; /* vectors so far */
    unsigned level;
    frontier_t frontier;
    uint64_t *seen;
    LIST(uint32_t) trail; /* the bits that are set in `seen` */
} walk_t;

void walk_free(walk_t *walk);

/* Begins at the vector that a greedy descent through the levels above `level` finds. */
scored_node_t walk_enter(walk_t *walk, unsigned level);
/* Begins at `start`. */
void walk_begin(walk_t *walk, unsigned level, scored_node_t start);

/* Follows the links of the best node in the frontier, and lists the new nodes that beat `cutoff`.
 * False if no node in the frontier reaches `cutoff`. */
bool walk_advance(walk_t *walk, scored_node_t cutoff, scored_node_t found[GRAPH_LINKS],
                  size_t *count);

/* Collects a field's codes, in the order of the vectors, and then links them. */
typedef struct graph_builder graph_builder_t;

graph_builder_t *graph_builder_new(const codec_t *codec);
void graph_builder_add(graph_builder_t *builder, size_t part, const part_codes_t *from,
                       vector_range_t range);
/* Writes the section, and destroys the builder. */
void graph_builder_finish(graph_builder_t **builder, file_writer_t *file, slice_t field);
