/* Offers the rows of some spans with their scores under a tree. */
#pragma once

#include "core/search/collect/collector.h"
#include "core/search/score/tree.h"

/* The scan takes over `arena`, which holds the tree, and borrows the rest. Without `prune`, the
 * slow twin runs, which scores every row and offers every match. */
scan_t *score_scan_new(score_tree_t tree, arena_t arena, bool prune, span_t *spans,
                       size_t span_count, collector_t *collector);
