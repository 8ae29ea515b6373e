/* Finds the rows of a window whose bounds reach a cutoff. Only those need an exact score. */
#pragma once

#include "core/search/score/tree.h"

typedef struct pruner pruner_t;

/* The tree is lent for its lifetime. */
pruner_t *pruner_new(const score_tree_t *tree);
void pruner_destroy(pruner_t **pruner);

/* Call it once the tree is open on a segment. */
void pruner_begin(pruner_t *pruner);

/* The most that any row of the window can score, up to SCORE_MARGIN. Call it before pruner_run. */
double pruner_enter(pruner_t *pruner, const window_t *window);

/* Returns the admitted rows that may match and whose bounds may add up to `needed`, each with that
 * sum; or with any number if `needed` is 0. They are lent until the next call. Adds to `cost`. */
const bounded_rows_t *pruner_run(pruner_t *pruner, const window_t *window, const span_t *span,
                                 uint8_t needed, double *cost);
