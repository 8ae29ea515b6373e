#include "core/search/score/tree.h"

#include "core/search/collect/explain.h"
#include "core/search/score/costs.h"

static void describe(score_tree_t *tree, score_node_t *node) {
    tree->depth = MAXIMUM(tree->depth, node->depth);
    node->is_approximate = node->scorer && node->scorer->is_approximate;
    node->is_union = !node->optional;
    FOR_EACH_CHILD_NODE(child, node) {
        child->depth = node->depth + 1;
        child->is_required = node->is_required && child->occur == OCCUR_MUST;
        child->is_excluded = node->is_excluded || child->occur == OCCUR_MUST_NOT;
        describe(tree, child);
        node->is_approximate |= child->is_approximate;
        node->is_union &= child->is_union && child->occur == OCCUR_SHOULD;
    }
}

score_tree_t score_tree_init(score_node_t *nodes, size_t count, arena_t *arena) {
    score_tree_t tree = {.nodes = nodes, .count = count};
    nodes->is_required = true;
    describe(&tree, nodes);
    tree.parts = arena_alloc(arena, tree.depth + 1, sizeof *tree.parts);
    return tree;
}

/* The cover. */

score_node_t *score_node_rarest_must(score_node_t *group) {
    score_node_t *rarest = NULL;
    FOR_EACH_CHILD_NODE(child, group) {
        if (child->occur == OCCUR_MUST &&
            (!rarest || child->cover_matches < rarest->cover_matches)) {
            rarest = child;
        }
    }
    return rarest;
}

static uint64_t cover_matches_of(score_node_t *group) {
    const score_node_t *must = score_node_rarest_must(group);
    if (must) {
        return must->cover_matches;
    }
    uint64_t matches = group->optional ? NO_COVER : 0;
    FOR_EACH_CHILD_NODE(child, group) {
        if (child->occur == OCCUR_SHOULD) {
            matches += MINIMUM(child->cover_matches, NO_COVER - matches);
        }
    }
    return matches;
}

static void mark_cover(score_node_t *node, bool covers) {
    node->covers = covers;
    const score_node_t *must = score_node_rarest_must(node);
    FOR_EACH_CHILD_NODE(child, node) {
        mark_cover(child, covers && (must ? child == must : child->occur == OCCUR_SHOULD));
    }
}

bool score_tree_open(score_tree_t *tree, const span_t *span, double *cost) {
    score_node_t *node = &tree->nodes[tree->count - 1 - tree->opened];
    scorer_t *scorer = node->scorer;
    if (scorer && !scorer->kind->open(scorer, span, cost)) {
        return false;
    }
    node->cover_matches = scorer ? scorer->matches : cover_matches_of(node);
    node->next_row = 0;
    if (++tree->opened < tree->count) {
        return false;
    }
    tree->opened = 0;
    mark_cover(node, node->cover_matches != NO_COVER);
    return true;
}

uint64_t score_tree_bytes_read(const score_tree_t *tree) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const scorer_t *scorer = tree->nodes[i].scorer;
        bytes += scorer ? scorer->kind->bytes_read(scorer) : 0;
    }
    return bytes;
}

/* A required leaf outside the cover is more common than the cover, so it is not worth asking. */
static uint32_t advance(score_node_t *node, uint32_t row) {
    if (node->next_row > row || (node->is_required && !node->covers && node->scorer)) {
        return MAXIMUM(node->next_row, row);
    }
    if (node->scorer) {
        return node->next_row = node->scorer->kind->next_row(node->scorer, row);
    }
    bool needs_a_should = !node->optional;
    uint32_t first_should = ROW_NONE;
    uint32_t last_must = row;
    FOR_EACH_CHILD_NODE(child, node) {
        uint32_t next = advance(child, row);
        if (child->occur == OCCUR_MUST) {
            last_must = MAXIMUM(last_must, next);
            needs_a_should = false;
        } else if (child->occur == OCCUR_SHOULD) {
            first_should = MINIMUM(first_should, next);
        }
    }
    return node->next_row = needs_a_should ? first_should : last_must;
}

uint32_t score_tree_advance(score_tree_t *tree, uint32_t row) {
    return advance(tree->nodes, row);
}

/* Scores. */

typedef struct {
    const score_tree_t *tree;
    const uint32_t *rows;
    size_t count;
} score_batch_t;

static uint64_t add_scores(const score_batch_t *batch, score_node_t *node, double *sums);

static uint64_t raise_scores(const score_batch_t *batch, score_node_t *node, double *best) {
    if (node->next_row > batch->rows[batch->count - 1]) {
        return 0;
    }
    double own[SCORE_BATCH] = {0};
    uint64_t matches = add_scores(batch, node, own);
    for (size_t i = 0; matches && i < batch->count; i++) {
        best[i] = MAXIMUM(best[i], own[i]);
    }
    return matches;
}

/* A `must_not` child adds to the sums too, but only to those of rows that then fail. */
static uint64_t score_group(const score_batch_t *batch, score_node_t *group, double *sums) {
    uint64_t allowed = UINT64_MAX >> (64 - batch->count);
    uint64_t found = group->optional ? UINT64_MAX : 0;
    memset(sums, 0, batch->count * sizeof *sums);
    FOR_EACH_CHILD_NODE(child, group) {
        uint64_t matches =
            group->takes_best ? raise_scores(batch, child, sums) : add_scores(batch, child, sums);
        found |= matches;
        if (child->occur != OCCUR_SHOULD) {
            allowed &= child->occur == OCCUR_MUST ? matches : ~matches;
        }
    }
    return allowed & found;
}

static uint64_t add_scores(const score_batch_t *batch, score_node_t *node, double *sums) {
    if (node->next_row > batch->rows[batch->count - 1]) {
        return 0;
    }
    if (node->scorer) {
        return node->scorer->kind->score(node->scorer, batch->rows, batch->count, sums);
    }
    double *parts = batch->tree->parts[node->depth];
    uint64_t matches = score_group(batch, node, parts);
    for (uint64_t left = matches; left; left &= left - 1) {
        sums[__builtin_ctzll(left)] += parts[__builtin_ctzll(left)];
    }
    return matches;
}

uint64_t score_tree_score(const score_tree_t *tree, const uint32_t *rows, size_t count,
                          double scores[SCORE_BATCH]) {
    return score_group(&(score_batch_t){tree, rows, count}, tree->nodes, scores);
}

/* Explanations. */

static value_t explain_sum(value_t score, slice_t description, const value_t *parts,
                           arena_t *arena) {
    value_t node = explain_node(
        score, parts->count ? description : SLICE("matches, with no word to score"), arena);
    for (size_t i = 0; i < parts->count; i++) {
        explain_add(&node, parts->items[i], arena);
    }
    return node;
}

/* Explains the children that match. The group matches, so none of those is a `must_not`. */
static value_t explain_children(const score_batch_t *row, score_node_t *group, arena_t *arena) {
    value_t parts = value_array();
    FOR_EACH_CHILD_NODE(child, group) {
        double score = 0;
        if (!add_scores(row, child, &score)) {
            continue;
        }
        if (child->scorer) {
            value_append(&parts, child->scorer->kind->explain(child->scorer, *row->rows, arena),
                         arena);
            continue;
        }
        value_t own = explain_children(row, child, arena);
        value_append(&parts,
                     own.count == 1 ? own.items[0]
                                    : explain_sum(value_float(score),
                                                  child->takes_best ? SLICE("the best of")
                                                                    : SLICE("the sum of"),
                                                  &own, arena),
                     arena);
    }
    return parts;
}

value_t score_tree_explain(const score_tree_t *tree, uint32_t row, slice_t description,
                           arena_t *arena) {
    double scores[SCORE_BATCH];
    if (!score_tree_score(tree, &row, 1, scores)) {
        return (value_t){0};
    }
    value_t parts = explain_children(&(score_batch_t){tree, &row, 1}, tree->nodes, arena);
    return explain_sum(value_float32((float)scores[0]), description, &parts, arena);
}
