/* The parser of `query`. */
#pragma once

#include "core/search/keyword/tree.h"

/* Makes `root` the outermost group. Its items, and those in brackets, are `side_by_side` unless
 * they are marked. An error gives the column. */
MUST_CHECK status_t keyword_syntax_parse(keyword_tree_t *tree, keyword_node_t *root, slice_t query,
                                         keyword_targets_t targets, occur_t side_by_side,
                                         failure_t *err);
