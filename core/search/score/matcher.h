/* Finds the rows of a window that match a tree, as a bitset, with no scores. */
#pragma once

#include "core/search/score/tree.h"

/* Set `tree`, and leave the rest zero. */
typedef struct {
    const score_tree_t *tree;
    LIST(uint64_t) bitsets; /* the admitted rows, and two more for each depth of the tree */
    bounded_rows_t rows;
} matcher_t;

void matcher_free(matcher_t *matcher);

/* Sets the bits of the admitted rows that match, and clears the others. Unless `exactly`, it takes
 * an approximate scorer's bounds for matches, and so may set more. Returns about what it cost. */
double matcher_run(matcher_t *matcher, const window_t *window, const span_t *span, bool exactly,
                   uint64_t *bits);
