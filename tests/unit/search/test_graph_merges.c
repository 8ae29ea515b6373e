/* What merges make of graphs. */
#include "core/kernels/dispatch.h"
#include "tests/unit/search/graph_harness.h"

enum { ROWS = 1000, QUERIES = 300 };

static bool same_links(view_t a, view_t b) {
    section_t left = graph_in(a).section;
    section_t right = graph_in(b).section;
    return left.size == right.size && memcmp(section_read(&left, 0, left.size),
                                             section_read(&right, 0, right.size), left.size) == 0;
}

/* The same documents, built from nothing. */
static view_t built_again(const graph_scene_t *scene, view_t view) {
    vectors_t vectors = vectors_in(view);
    document_t *documents = arena_array(test_arena(), document_t, vectors.rows);
    field_values_t *values = arena_array(test_arena(), field_values_t, vectors.rows);
    for (uint32_t row = 0; row < vectors.rows; row++) {
        const float *numbers;
        size_t count = vectors_of_row(&vectors, row, &numbers);
        values[row] = (field_values_t){scene->schema->fields, count, .vectors = numbers};
        documents[row] =
            (document_t){segment_id(view.segment, row), SLICE("\x80"), &values[row], count > 0};
    }
    return fixture_view(scene->schema, documents, vectors.rows, view.codecs);
}

typedef struct {
    double recall; /* of the best estimates, in a beam of no more than them */
    double compared;
} quality_t;

static quality_t quality_of(view_t view) {
    graph_t graph = graph_in(view);
    random_t random = test_random(77);
    uint32_t *all = arena_array(test_arena(), uint32_t, graph.count);
    for (uint32_t vector = 0; vector < graph.count; vector++) {
        all[vector] = vector;
    }
    quality_t quality = {0};
    for (size_t query = 0; query < QUERIES; query++) {
        probe_t probe = random_probe(&graph, &random);
        walk_t walk = {&graph, .probe = &probe};
        beam_t found = walk_beam(&walk, HITS);
        quality.compared += (double)walk.compared / QUERIES;
        beam_t best = {0};
        for (size_t first = 0, count; first < graph.count; first += count) {
            float estimates[MOST_ESTIMATES];
            count = MINIMUM(graph.count - first, (size_t)MOST_ESTIMATES);
            coded_estimate(&graph.coded, &probe, all + first, count, estimates);
            for (size_t i = 0; i < count; i++) {
                beam_offer(&best, HITS, scored_node_of(estimates[i], all[first + i]));
            }
        }
        for (size_t i = 0; i < found.count; i++) {
            quality.recall +=
                (double)(found.items[i] >= beam_cutoff(&best, HITS)) / (HITS * QUERIES);
        }
        free(found.items);
        free(best.items);
        walk_free(&walk);
    }
    return quality;
}

static void assert_as_good_as_new(const graph_scene_t *scene, view_t view) {
    quality_t merged = quality_of(view);
    quality_t fresh = quality_of(built_again(scene, view));
    require(merged.recall > fresh.recall - 0.02 && merged.compared < 1.1 * fresh.compared,
            "%f after %f, where a new graph has %f after %f", merged.recall, merged.compared,
            fresh.recall, fresh.compared);
    assert_int_equal(walk_all(graph_in(view)), vectors_in(view).count);
}

/* Deletes about that share of the rows: at random, or else those that lie on one side. */
static view_t thinned(graph_scene_t *scene, view_t view, double share, bool one_sided) {
    vectors_t vectors = vectors_in(view);
    uint32_t *rows = arena_array(test_arena(), uint32_t, vectors.rows);
    uint32_t axis = random_below(&scene->random, DIMENSIONS);
    size_t count = 0;
    for (uint32_t row = 0; row < vectors.rows; row++) {
        const float *numbers;
        bool is_aside = vectors_of_row(&vectors, row, &numbers) && numbers[axis] > 0;
        rows[count] = row;
        count += one_sided ? is_aside && random_unit(&scene->random) < 2 * share
                           : random_unit(&scene->random) < share;
    }
    return fixture_delete(view, scene->schema, rows, count);
}

static view_t merged(const graph_scene_t *scene, view_t a, view_t b) {
    return fixture_merge((view_t[]){a, b}, 2, scene->schema, scene->codecs);
}

static void many_merges_with_heavy_deletes_cost_no_recall(void **state) {
    (void)state;
    graph_scene_t scene = graph_scene_of(METRIC_COSINE);
    view_t view = new_view(&scene, ROWS, false);
    for (size_t round = 0; round < 12; round++) {
        /* It grows by a third, and then loses a quarter in a merge of its own. */
        view_t grown = merged(&scene, new_view(&scene, ROWS / 3, false), view);
        view = merged(&scene, new_view(&scene, 1, false),
                      thinned(&scene, grown, 0.25, round % 3 == 1));
    }
    assert_as_good_as_new(&scene, view);
}

static void a_graph_that_only_shrinks_stays_as_good(void **state) {
    (void)state;
    graph_scene_t scene = graph_scene_of(METRIC_L2);
    view_t whole = new_view(&scene, ROWS * 3 / 2, false);
    view_t view = whole;
    for (size_t round = 0; round < 3; round++) {
        view = merged(&scene, thinned(&scene, view, 0.25, false), new_view(&scene, 1, false));
    }
    assert_as_good_as_new(&scene, view);
    assert_as_good_as_new(&scene, merged(&scene, thinned(&scene, whole, 0.9, false),
                                         new_view(&scene, ROWS / 2, false)));
}

/* The share of the links at level 0 of `source` that `product` has too. */
static double share_kept(view_t source, view_t product) {
    vectors_t before = vectors_in(source);
    vectors_t after = vectors_in(product);
    uint32_t *renumbered = arena_array(test_arena(), uint32_t, before.count);
    for (uint32_t old = 0; old < before.count; old++) {
        uint32_t row = vectors_owner(&before, old);
        uint32_t place = old - vectors_of_rows(&before, row, row + 1).first;
        assert_true(view_find(&product, segment_id(source.segment, row), &row));
        renumbered[old] = vectors_of_rows(&after, row, row + 1).first + place;
    }
    graph_t graphs[] = {graph_in(source), graph_in(product)};
    size_t all = 0;
    size_t kept = 0;
    for (uint32_t old = 0; old < before.count; old++) {
        const uint32_t *had;
        const uint32_t *has;
        size_t had_count = graph_links(&graphs[0], 0, old, &had);
        size_t has_count = graph_links(&graphs[1], 0, renumbered[old], &has);
        for (size_t i = 0; i < had_count * has_count; i++) {
            kept += renumbered[had[i / has_count]] == has[i % has_count];
        }
        all += had_count;
    }
    return (double)kept / (double)all;
}

static void a_merge_keeps_the_largest_graph_on_every_cpu(void **state) {
    (void)state;
    graph_scene_t scene = graph_scene_of(METRIC_L2);
    view_t large = new_view(&scene, 450, true);
    view_t small = thinned(&scene, new_view(&scene, 550, true), 0.9, false);
    view_t product = merged(&scene, small, large);
    double kept = share_kept(large, product);
    double by_chance = share_kept(large, built_again(&scene, product));
    require(kept > 0.9 && by_chance < 0.85, "%f, and by chance %f", kept, by_chance);

    large = thinned(&scene, large, 0.1, false);
    product = merged(&scene, small, large);
    for (const char *const *name = kernels_available(); *name; name++) {
        assert_ok(kernels_choose(*name, &err));
        assert_true(same_links(merged(&scene, small, large), product));
    }
    assert_ok(kernels_choose(NULL, &err));

    scene.codecs = new_codecs(&scene);
    product = merged(&scene, small, large);
    assert_true(same_links(product, built_again(&scene, product)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_merges_with_heavy_deletes_cost_no_recall),
        cmocka_unit_test(a_graph_that_only_shrinks_stays_as_good),
        cmocka_unit_test(a_merge_keeps_the_largest_graph_on_every_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
