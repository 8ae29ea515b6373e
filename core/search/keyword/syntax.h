/* The parser of `query`. */
#pragma once

#include "core/search/keyword/tree.h"

/* Makes `root` the outermost group. An item with no operator or mark (+, -, NOT) gets the occur
 * `side_by_side`. An error gives the column. */
MUST_CHECK status_t keyword_syntax_parse(keyword_tree_t *tree, keyword_node_t *root, slice_t query,
                                         keyword_targets_t targets, occur_t side_by_side,
                                         failure_t *err);
