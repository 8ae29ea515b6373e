/* A best-first search of one level of a graph, for queries and for the builder alike. */
#pragma once

#include "core/base/heap.h"
#include "core/segment/vectors/graph.h"

/* A vector with its estimate, as one number that orders by the estimate. */
typedef uint64_t scored_node_t;

static inline scored_node_t scored_node_of(float estimate, uint32_t vector) {
    uint32_t bits = load_u32(&estimate);
    return (scored_node_t)(bits >> 31 ? ~bits : bits | 1U << 31) << 32 | vector;
}

static inline uint32_t scored_node_vector(scored_node_t node) {
    return (uint32_t)node;
}

/* What all nodes with the same estimate have in common, as twins do. It is never 0. */
static inline uint64_t scored_node_tie(scored_node_t node) {
    return node | UINT32_MAX;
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

/* Set the first four members, and leave the rest zero. */
typedef struct {
    const graph_t *graph;
    const probe_t *probe;
    const uint32_t *excluded; /* vectors that the walk must not visit */
    size_t excluded_count;

    uint64_t source_tie;  /* of the node whose links led to those that the last step found */
    uint64_t waiting_tie; /* the same for the next step */
    uint64_t spent_tie;   /* the caller may set it: the links of such nodes are not followed */

    uint64_t compared; /* vectors so far */
    unsigned level;
    frontier_t frontier;
    uint64_t *seen;
    LIST(uint32_t) trail; /* the bits that are set in `seen` */
    size_t waiting;       /* how many at the end of the trail are not yet compared */
} walk_t;

void walk_free(walk_t *walk);

/* Begins at the vector that a greedy descent through the levels above `level` finds. */
scored_node_t walk_enter(walk_t *walk, unsigned level);
/* Begins at these nodes. */
void walk_begin(walk_t *walk, unsigned level, const scored_node_t *starts, size_t count);

/* Before the first step: adds up to GRAPH_LINKS more vectors to begin at. Lists those that are new,
 * and returns how many. */
size_t walk_visit(walk_t *walk, const uint32_t *vectors, size_t count,
                  scored_node_t found[GRAPH_LINKS]);

/* Takes a step, and lists the new nodes that beat `cutoff`. False at the end, when the links of all
 * the nodes that reach `cutoff` have been followed. */
bool walk_advance(walk_t *walk, scored_node_t cutoff, scored_node_t found[GRAPH_LINKS],
                  size_t *count);
