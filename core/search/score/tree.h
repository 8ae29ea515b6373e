/* A tree of scorers, which says which rows match and defines their scores to the operation. */
#pragma once

#include "core/search/score/occur.h"
#include "core/search/score/scorer.h"

/* A leaf if it has a scorer, and otherwise a group.
 *
 * A group matches a row if every `must` child does and no `must_not` child does; and, unless it has
 * a `must` child or is optional, some `should` child does. It scores the sum of those that match,
 * from the first to the last; or with `takes_best`, the greatest. */
typedef struct {
    scorer_t *scorer;
    occur_t occur;
    bool optional;
    bool takes_best;
    uint32_t descendants; /* how many of the nodes that follow it are under it */

    /* Set by score_tree_init. */
    unsigned depth;
    bool is_required;    /* by every match of the tree */
    bool is_excluded;    /* is a `must_not` or under one, so that it adds to no score */
    bool is_approximate; /* some scorer under it is */
    bool is_union;       /* matches wherever any scorer under it does, and nowhere else */

    /* For the open segment. The tree's *cover* is the cheapest set of leaves of which every match
     * has one: all those of a union, or the rarest of an intersection. */
    uint64_t cover_matches; /* of the leaves that cover this node; NO_COVER if none can */
    bool covers;
    uint32_t next_row; /* no row from the last score_tree_advance on matches before this one */
} score_node_t;

#define NO_COVER UINT64_MAX

typedef struct {
    score_node_t *nodes; /* the root first, and each group before its children */
    size_t count;
    unsigned depth;               /* of the deepest node; the root's is 0 */
    double (*parts)[SCORE_BATCH]; /* by depth: a group's sums */
    size_t opened; /* how many nodes, from the last, score_tree_open has got through */
} score_tree_t;

/* The root is a group. The tree borrows the nodes. */
score_tree_t score_tree_init(score_node_t *nodes, size_t count, arena_t *arena);

#define FOR_EACH_CHILD_NODE(child, group)                                            \
    for (score_node_t *child = (group) + 1; child <= (group) + (group)->descendants; \
         child += 1 + child->descendants)

/* Turns the scorers to a span, a slice at a time. Call it until it returns true. Adds to `cost`. */
bool score_tree_open(score_tree_t *tree, const span_t *span, double *cost);
uint64_t score_tree_bytes_read(const score_tree_t *tree);

/* The group's `must` child that is cheapest to cover, or NULL if it has none. */
score_node_t *score_node_rarest_must(score_node_t *group);

/* Promises that no row before `row` will be asked about again. Returns a row from there on before
 * which nothing matches, which may be ROW_NONE. */
uint32_t score_tree_advance(score_tree_t *tree, uint32_t row);

/* Scores 1 to SCORE_BATCH rows, which ascend. Bit i of the result is set if rows[i] matches. */
uint64_t score_tree_score(const score_tree_t *tree, const uint32_t *rows, size_t count,
                          double scores[SCORE_BATCH]);

/* A tree as in collect/explain.h, whose root has this description and the score to the bit; null if
 * the row does not match. */
value_t score_tree_explain(const score_tree_t *tree, uint32_t row, slice_t description,
                           arena_t *arena);
