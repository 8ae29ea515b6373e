/* The scan against brute force, over scorers that are plain arrays. Their bounds are as tight as
 * the contract allows, and their values are chosen so that a byte's rounding and saturation decide
 * which rows are hits. */
#include <math.h>

#include "core/kernels/dispatch.h"
#include "core/search/score/scan.h"
#include "tests/unit/search/keyword_harness.h"

typedef struct {
    scorer_t scorer;
    uint32_t rows;
    double *values; /* negative for a row that has no bound */
    bool *misleads; /* the row has a bound, but does not match */
    uint64_t *bitmap;
} array_scorer_t;

static bool open_array(scorer_t *scorer, const span_t *span, double *cost) {
    (void)span;
    *cost += 1;
    scorer->bound_effort = 1;
    scorer->score_effort = scorer->is_approximate ? 2000 : 1; /* so that batches differ in size */
    return true;
}

static uint32_t next_row(scorer_t *scorer, uint32_t row) {
    const array_scorer_t *self = (array_scorer_t *)scorer;
    size_t next = bitset_next(self->bitmap, row, self->rows);
    return next < self->rows ? (uint32_t)next : ROW_NONE;
}

static uint8_t bound_of(const scorer_t *scorer, const window_t *window, uint32_t row) {
    double value = ((const array_scorer_t *)scorer)->values[row];
    return value < 0 ? 0 : window_bound(window, value);
}

static void list_bounds(scorer_t *scorer, const window_t *window, uint8_t least,
                        bounded_rows_t *out) {
    out->count = 0;
    for (uint32_t row = next_row(scorer, window->first_row); row < window->end_row;
         row = next_row(scorer, row + 1)) {
        bounded_rows_reserve(out, 1);
        out->rows[out->count] = row;
        out->bounds[out->count] = bound_of(scorer, window, row);
        out->count += bound_of(scorer, window, row) >= least;
    }
}

static void probe_bounds(scorer_t *scorer, const window_t *window, const uint32_t *rows,
                         size_t count, uint8_t *bounds) {
    for (size_t i = 0; i < count; i++) {
        assert_true(i == 0 || rows[i - 1] < rows[i]);
        bounds[i] = bound_of(scorer, window, rows[i]);
    }
}

static void add_bounds(scorer_t *scorer, const window_t *window, uint8_t *sums) {
    for (uint32_t row = window->first_row; row < window->end_row; row++) {
        uint8_t *sum = &sums[row - window_base(window)];
        *sum = byte_sum(*sum, bound_of(scorer, window, row));
    }
}

static double value_in(const scorer_t *scorer, uint32_t row) {
    const array_scorer_t *self = (const array_scorer_t *)scorer;
    return self->misleads[row] ? -1 : self->values[row];
}

static uint64_t score(scorer_t *scorer, const uint32_t *rows, size_t count, double *sums) {
    uint64_t matches = 0;
    for (size_t i = 0; i < count; i++) {
        if (value_in(scorer, rows[i]) >= 0) {
            sums[i] += value_in(scorer, rows[i]);
            matches |= (uint64_t)1 << i;
        }
    }
    return matches;
}

static uint64_t bytes_read(const scorer_t *scorer) {
    (void)scorer;
    return 0;
}

static const scorer_kind_t ARRAY_SCORER = {
    .open = open_array,
    .next_row = next_row,
    .list_bounds = list_bounds,
    .probe_bounds = probe_bounds,
    .add_bounds = add_bounds,
    .score = score,
    .bytes_read = bytes_read,
};

typedef enum {
    VALUES_CLOSE,  /* within a unit or two of each other, so that rounding down would lose hits */
    VALUES_CRUMBS, /* some leaves are worth less than a unit, and break the others' ties */
    VALUES_LEAPS,  /* a few rows are worth many times the cutoff, in one leaf or in their sum */
    VALUES_RISING, /* the cutoff outgrows its unit in every window */
    VALUES_KIND_COUNT
} values_t;

static double random_value(values_t kind, size_t leaf, uint32_t row, random_t *random) {
    switch (kind) {
    case VALUES_CLOSE:
        return 1 + random_below(random, 64) / 4096.0;
    case VALUES_CRUMBS:
        return leaf % 3 ? 1e-5 * random_below(random, 4) : 1;
    case VALUES_LEAPS:
        return random_below(random, 300) ? random_unit(random) : 1 << random_below(random, 8);
    default:
        return (1 + random_unit(random) / 8) * exp2(row / 1000.0);
    }
}

typedef struct {
    random_t *random;
    uint32_t rows;
    values_t values;
    arena_t arena;
    score_node_t *nodes;
    size_t count;
} random_tree_t;

static scorer_t *random_scorer(random_tree_t *tree) {
    random_t *random = tree->random;
    array_scorer_t *self = arena_array(&tree->arena, array_scorer_t, 1);
    *self = (array_scorer_t){{&ARRAY_SCORER, .is_approximate = random_below(random, 5) == 0},
                             tree->rows,
                             arena_array(&tree->arena, double, tree->rows),
                             arena_array(&tree->arena, bool, tree->rows),
                             arena_array(&tree->arena, uint64_t, bitset_words(tree->rows))};
    uint32_t one_in = 1U << random_below(random, 10);
    for (uint32_t row = 0; row < tree->rows; row++) {
        self->values[row] = -1;
        if (random_below(random, one_in) == 0) {
            self->values[row] = random_value(tree->values, tree->count, row, random);
            self->misleads[row] = self->scorer.is_approximate && random_below(random, 2);
            self->scorer.most = MAXIMUM(self->scorer.most, self->values[row]);
            self->scorer.matches++;
            bitset_set(self->bitmap, row);
        }
    }
    bool has_bitmap = !self->scorer.is_approximate && one_in <= 16 && random_below(random, 4);
    self->scorer.bitmap = has_bitmap ? (const uint8_t *)self->bitmap : NULL;
    self->scorer.is_dense = !has_bitmap && one_in <= 16 && random_below(random, 2);
    return &self->scorer;
}

static void add_group(random_tree_t *tree, occur_t occur, unsigned depth) {
    random_t *random = tree->random;
    size_t index = tree->count;
    arena_push(&tree->arena, tree->nodes, tree->count,
               (score_node_t){.occur = occur, .optional = random_below(random, 10) == 0});
    uint32_t kinds = random_below(random, 2) ? 1 : 1 + random_below(random, OCCUR_COUNT);
    for (uint32_t left = 1 + random_below(random, kinds == 1 ? 8 : 3); left; left--) {
        occur_t own = (occur_t)random_below(random, kinds);
        if (depth && random_below(random, 6) == 0) {
            add_group(tree, own, depth - 1);
        } else {
            scorer_t *scorer = random_scorer(tree);
            arena_push(&tree->arena, tree->nodes, tree->count,
                       (score_node_t){.scorer = scorer, .occur = own});
        }
    }
    tree->nodes[index].descendants = (uint32_t)(tree->count - index - 1);
}

static double expected_score(score_node_t *node, uint32_t row) {
    if (node->scorer) {
        return value_in(node->scorer, row);
    }
    bool matches = node->optional;
    double sum = 0;
    FOR_EACH_CHILD_NODE(child, node) {
        double part = expected_score(child, row);
        if (child->occur == (part < 0 ? OCCUR_MUST : OCCUR_MUST_NOT)) {
            return -1;
        }
        matches |= part >= 0;
        sum += fmax(part, 0);
    }
    return matches ? sum : -1;
}

static void run(const random_tree_t *tree, bool prune, span_t span, collector_t *collector) {
    arena_t arena = {0};
    score_tree_t scored = score_tree_init(tree->nodes, tree->count, &arena);
    scan_t *scan = score_scan_new(scored, arena, prune, &span, 1, collector);
    while (scan->step(scan)) {
    }
    scan->destroy(scan);
}

static void check_top(const random_tree_t *tree, span_t span, const float *scores, size_t k) {
    keyword_top_t expected = keyword_top(k);
    for (uint32_t row = span.first_row; row < span.end_row; row++) {
        if (scores[row] >= 0) {
            expected.collector.offer(&expected.collector, &span, row, scores[row], 0);
        }
    }
    /* With the final cutoff known from the start, the last hit has no unit to spare. */
    for (int round = 0; round < 3; round++) {
        keyword_top_t top = keyword_top(k);
        top.scores = scores;
        top.collector.score_cutoff = round == 1 ? expected.collector.score_cutoff : -INFINITY;
        run(tree, round < 2, span, &top.collector);
        assert_int_equal(top.count, expected.count);
        assert_memory_equal(top.hits, expected.hits, top.count * sizeof *top.hits);
        free(top.hits);
    }
    free(expected.hits);
}

static void check_matches(const random_tree_t *tree, span_t span, const float *scores) {
    keyword_matches_t all = keyword_matches(tree->rows);
    run(tree, true, span, &all.collector);
    keyword_matches_check(&all, scores);
}

static void check_random_tree(view_t view, values_t values, random_t *random) {
    uint32_t rows = segment_rows(view.segment);
    random_tree_t tree = {.random = random, .rows = rows, .values = values};
    add_group(&tree, OCCUR_SHOULD, 2);
    uint64_t *mask = arena_array(&tree.arena, uint64_t, bitset_words(rows));
    uint32_t one_in = 1U << random_below(random, 2) * random_below(random, 9);
    span_t span = {view, random_below(random, 200), rows - random_below(random, 200),
                   .mask = one_in > 1 ? mask : NULL};
    float *scores = arena_array(&tree.arena, float, rows);
    for (uint32_t row = 0; row < rows; row++) {
        bool admitted = random_below(random, one_in) == 0;
        if (admitted) {
            bitset_set(mask, row);
        }
        admitted &= row >= span.first_row && row < span.end_row;
        scores[row] = admitted ? (float)expected_score(tree.nodes, row) : -1;
    }
    check_top(&tree, span, scores, 1 + random_below(random, 1U << random_below(random, 6)));
    check_matches(&tree, span, scores);
    arena_free(&tree.arena);
}

static void check_random_trees(uint32_t rows, uint32_t rounds) {
    const schema_t *schema = fixture_schema("{'fields': {}}");
    document_t *documents = arena_array(test_arena(), document_t, rows);
    for (uint32_t row = 0; row < rows; row++) {
        const char *id = arena_printf(test_arena(), "%06u", row).data;
        documents[row] = fixture_document(schema, id, value_object());
    }
    view_t view = fixture_view(schema, documents, rows, NULL);
    random_t random = test_random(rows);
    for (uint32_t round = 0; round < rounds; round++) {
        check_random_tree(view, (values_t)(round % VALUES_KIND_COUNT), &random);
    }
}

static void rounding_and_saturation_lose_no_hit(void **state) {
    (void)state;
    check_random_trees(3000, 400);
}

static void nor_do_they_in_the_widest_windows(void **state) {
    (void)state;
    check_random_trees(2 * WINDOW_ROWS + 5000, 16);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounding_and_saturation_lose_no_hit),
        cmocka_unit_test(nor_do_they_in_the_widest_windows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
