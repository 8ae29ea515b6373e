/* Each node is asked which rows of a bitset it matches, and sets those in another. A bitmap answers
 * for 64 rows at a time. Any other scorer lists its rows or is asked about ours, whichever are
 * fewer. */
#include "core/search/score/matcher.h"

#include "core/kernels/dispatch.h"
#include "core/search/score/costs.h"

typedef struct {
    matcher_t *matcher;
    const kernels_t *kernels;
    const window_t *window;
    size_t words;
    extent_t extent;
    bool exactly;
    double cost;
} match_run_t;

typedef struct {
    const uint64_t *bits;
    size_t count; /* of the set bits, at most */
} row_set_t;

void matcher_free(matcher_t *matcher) {
    free(matcher->bitsets.items);
    bounded_rows_free(&matcher->rows);
}

/* Leaves the scorer's rows among `within` on the matcher's list. */
static void list_matches(match_run_t *run, scorer_t *scorer, row_set_t within) {
    bounded_rows_t *list = &run->matcher->rows;
    uint32_t base = window_base(run->window);
    double to_probe = cost_to_probe(scorer, run->extent, (double)within.count);
    double to_list = cost_to_add(scorer, run->extent);
    run->cost += MINIMUM(to_probe, to_list);
    list->count = 0;
    if (to_probe < to_list) {
        bounded_rows_reserve(list, within.count);
        list->count = run->kernels->list_bits(within.bits, run->words, base, list->rows);
        scorer->kind->probe_bounds(scorer, run->window, list->rows, list->count, list->bounds);
    } else {
        scorer->kind->list_bounds(scorer, run->window, 1, list);
    }
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        uint32_t row = list->rows[kept] = list->rows[i];
        kept += (list->bounds[i] != 0) & bitset_test(within.bits, row - base);
    }
    list->count = kept;
}

static void match_leaf(match_run_t *run, scorer_t *scorer, row_set_t within, uint64_t *out) {
    uint32_t base = window_base(run->window);
    if (scorer->bitmap) {
        const uint8_t *bitmap = scorer->bitmap + base / 8;
        for (size_t i = 0, words = run->words; i < words; i++) {
            out[i] |= within.bits[i] & load_u64(bitmap + i * sizeof *out);
        }
        run->cost += (double)run->words;
        return;
    }
    list_matches(run, scorer, within);
    const bounded_rows_t *list = &run->matcher->rows;
    for (size_t first = 0; first < list->count; first += SCORE_BATCH) {
        size_t count = MINIMUM(list->count - first, (size_t)SCORE_BATCH);
        uint64_t matches = UINT64_MAX >> (64 - count);
        if (scorer->is_approximate && run->exactly) {
            matches =
                scorer->kind->score(scorer, list->rows + first, count, (double[SCORE_BATCH]){0});
            run->cost += COST_OF_SCORE * scorer->score_effort * (double)count;
        }
        for (; matches; matches &= matches - 1) {
            bitset_set(out, list->rows[first + (size_t)__builtin_ctzll(matches)] - base);
        }
    }
}

static void match_node(match_run_t *run, score_node_t *node, row_set_t within, uint64_t *out);

/* Sets in `out` the rows that a node's children of one kind match. */
static void match_children(match_run_t *run, score_node_t *group, occur_t occur, row_set_t within,
                           uint64_t *out) {
    FOR_EACH_CHILD_NODE(child, group) {
        /* Too many matches of a `must_not` would be too few of its group. */
        bool is_unsafe = occur == OCCUR_MUST_NOT && child->is_approximate && !run->exactly;
        if (child->occur == occur && !is_unsafe) {
            match_node(run, child, within, out);
        }
    }
}

/* The one of a group's two bitsets that does not hold `rows`, cleared. */
static uint64_t *spare_bitset(match_run_t *run, const score_node_t *group, row_set_t rows) {
    uint64_t *bits = run->matcher->bitsets.items + (size_t)(2 * group->depth + 1) * WINDOW_WORDS;
    bits += rows.bits == bits ? WINDOW_WORDS : 0;
    run->cost += 2 * (double)run->words;
    return memset(bits, 0, run->words * sizeof *bits);
}

static row_set_t counted(const match_run_t *run, const uint64_t *bits) {
    return (row_set_t){bits, run->kernels->count_bits(bits, run->words)};
}

static row_set_t narrow(match_run_t *run, score_node_t *group, score_node_t *must, row_set_t rows) {
    uint64_t *bits = spare_bitset(run, group, rows);
    match_node(run, must, rows, bits);
    return counted(run, bits);
}

static void match_group(match_run_t *run, score_node_t *group, row_set_t rows, uint64_t *out) {
    score_node_t *rarest = score_node_rarest_must(group);
    if (rarest) {
        rows = narrow(run, group, rarest, rows);
        FOR_EACH_CHILD_NODE(child, group) {
            if (child->occur == OCCUR_MUST && child != rarest && rows.count) {
                rows = narrow(run, group, child, rows);
            }
        }
    } else if (!group->optional) {
        uint64_t *bits = spare_bitset(run, group, rows);
        match_children(run, group, OCCUR_SHOULD, rows, bits);
        rows = counted(run, bits);
    }
    uint64_t *excluded = spare_bitset(run, group, rows);
    match_children(run, group, OCCUR_MUST_NOT, rows, excluded);
    for (size_t i = 0, words = run->words; i < words; i++) {
        out[i] |= rows.bits[i] & ~excluded[i];
    }
}

/* Sets in `out` the rows of `within` that the node matches. */
static void match_node(match_run_t *run, score_node_t *node, row_set_t within, uint64_t *out) {
    if (node->next_row >= run->window->end_row || !within.count) {
        return;
    }
    if (node->scorer) {
        match_leaf(run, node->scorer, within, out);
    } else if (node->is_union) {
        match_children(run, node, OCCUR_SHOULD, within, out);
    } else {
        match_group(run, node, within, out);
    }
}

double matcher_run(matcher_t *matcher, const window_t *window, const span_t *span, bool exactly,
                   uint64_t *bits) {
    match_run_t run = {
        matcher, kernels_current(), window, window_words(window), extent_of(window, span), exactly,
        0};
    list_reserve(&matcher->bitsets, (size_t)(2 * matcher->tree->depth + 3) * WINDOW_WORDS);
    uint64_t *admitted = matcher->bitsets.items;
    window_admit(window, span->mask, admitted);
    row_set_t rows = span->mask ? counted(&run, admitted)
                                : (row_set_t){admitted, window->end_row - window->first_row};
    memset(bits, 0, run.words * sizeof *bits);
    match_node(&run, matcher->tree->nodes, rows, bits);
    return run.cost + (double)run.words;
}
