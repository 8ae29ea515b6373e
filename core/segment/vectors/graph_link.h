/* Chooses the links of a graph that lies in memory. Nothing is random, and every CPU chooses the
 * same. */
#pragma once

#include "core/segment/vectors/graph.h"

/* An earlier graph of some of the same vectors. All zeros is none. */
typedef struct {
    graph_t graph;
    uint32_t *renumbered; /* what each of its vectors is now, or ROW_NONE */
} ancestor_t;

/* `graph` has its codes, and rows that hold only ROW_NONE. */
void graph_link(graph_t *graph, const ancestor_t *ancestor);
