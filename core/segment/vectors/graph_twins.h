/* Twins are vectors with the same codes, which no walk can tell apart. */
#pragma once

#include "core/segment/vectors/graph.h"

/* For each vector, the one that represents it and its twins: the first of those on the highest
 * level. The codes must lie in memory. The caller frees the list. */
uint32_t *graph_representatives(const graph_t *graph);
