/* Graphs by themselves: how they are walked, and what merges make of them. */
#include "core/kernels/dispatch.h"
#include "core/segment/vectors/graph_walk.h"
#include "tests/unit/search/vector_harness.h"

enum { ROWS = 1000, DIMENSIONS = 24, QUERIES = 300, HITS = 10 };

typedef struct {
    random_t random;
    const schema_t *schema;
    const codec_set_t *codecs;
} scene_t;

static void release_codec(void *codec) {
    codec_destroy(&(codec_t *){codec});
}

static const codec_set_t *new_codecs(scene_t *scene) {
    codec_t *codec = train(scene->schema->fields, &scene->random, CLOUD_ROUND);
    arena_defer(test_arena(), release_codec, codec);
    return set_of(codec);
}

static scene_t scene_of(metric_t metric) {
    scene_t scene = {.random = test_random(metric), .schema = schema_of(DIMENSIONS, metric)};
    scene.schema->fields->graph = true;
    scene.codecs = new_codecs(&scene);
    return scene;
}

/* Their ids are random, so that a merge renumbers all. */
static view_t new_view(scene_t *scene, uint32_t rows, bool uneven) {
    document_t *documents =
        random_documents(scene->schema->fields, &scene->random, CLOUD_ROUND, rows, uneven);
    for (uint32_t i = 0; i < rows; i++) {
        documents[i].id =
            arena_printf(test_arena(), "%016llx", (unsigned long long)random_next(&scene->random));
    }
    return fixture_view(scene->schema, documents, rows, scene->codecs);
}

static vectors_t vectors_in(view_t view) {
    return vectors_open(segment_file(view.segment), SLICE("v"));
}

static graph_t graph_in(view_t view) {
    vectors_t vectors = vectors_in(view);
    vector_codes_t *codes = arena_array(test_arena(), vector_codes_t, 1);
    *codes = vector_codes_open(&vectors, view.codecs->items->codec);
    graph_t graph = graph_open(&vectors, codes);
    assert_true(graph.count);
    return graph;
}

static bool same_links(view_t a, view_t b) {
    section_t left = graph_in(a).section;
    section_t right = graph_in(b).section;
    return left.size == right.size && memcmp(section_read(&left, 0, left.size),
                                             section_read(&right, 0, right.size), left.size) == 0;
}

/* The same documents, built from nothing. */
static view_t built_again(const scene_t *scene, view_t view) {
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

static scored_node_t node_of(const graph_t *graph, const probe_t *probe, uint32_t vector) {
    float estimate;
    coded_estimate(&graph->coded, probe, &vector, 1, &estimate);
    return scored_node_of(estimate, vector);
}

static beam_t walk_beam(walk_t *walk, size_t width) {
    beam_t beam = {0};
    beam_push(&beam, walk_enter(walk, 0));
    scored_node_t found[GRAPH_LINKS];
    for (size_t count; walk_advance(walk, beam_cutoff(&beam, width), found, &count);) {
        for (size_t i = 0; i < count; i++) {
            beam_offer(&beam, width, found[i]);
        }
    }
    return beam;
}

static probe_t random_probe(const graph_t *graph, random_t *random) {
    return probe_of(graph->coded.codec, test_vectors(random, CLOUD_ROUND, DIMENSIONS, 1),
                    test_arena());
}

/* That is what defines the end of a best-first search, in whatever order it took its steps. */
static void no_neighbour_of_a_finished_beam_beats_it(void **state) {
    (void)state;
    scene_t scene = scene_of(METRIC_DOT);
    graph_t graph = graph_in(new_view(&scene, GRAPH_LEAST_VECTORS, false));
    for (uint32_t width = 1; width < 100; width++) {
        probe_t probe = random_probe(&graph, &scene.random);
        walk_t walk = {&graph, &probe, .excluded = {width, width + 3}};
        beam_t beam = walk_beam(&walk, width);
        assert_int_equal(beam.count, width);
        bool in_beam[GRAPH_LEAST_VECTORS] = {0};
        for (size_t i = 0; i < beam.count; i++) {
            uint32_t vector = scored_node_vector(beam.items[i]);
            assert_true(beam.items[i] == node_of(&graph, &probe, vector) && !in_beam[vector] &&
                        vector - width >= 3);
            in_beam[vector] = true;
        }
        for (uint32_t vector = 0; vector < graph.count; vector++) {
            const uint32_t *links = NULL;
            for (size_t i = in_beam[vector] ? graph_links(&graph, 0, vector, &links) : 0; i--;) {
                assert_true(in_beam[links[i]] || links[i] - width < 3 ||
                            node_of(&graph, &probe, links[i]) < beam.items[0]);
            }
        }
        free(beam.items);
        walk_free(&walk);
    }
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

/* Walks to every vector, and returns how many it found. */
static size_t walk_all(graph_t graph) {
    probe_t probe = random_probe(&graph, &(random_t){0});
    walk_t walk = {&graph, .probe = &probe};
    beam_t beam = walk_beam(&walk, graph.count);
    free(beam.items);
    walk_free(&walk);
    return beam.count;
}

static void assert_as_good_as_new(const scene_t *scene, view_t view) {
    quality_t merged = quality_of(view);
    quality_t fresh = quality_of(built_again(scene, view));
    require(merged.recall > fresh.recall - 0.02 && merged.compared < 1.1 * fresh.compared,
            "%f after %f, where a new graph has %f after %f", merged.recall, merged.compared,
            fresh.recall, fresh.compared);
    assert_int_equal(walk_all(graph_in(view)), vectors_in(view).count);
}

/* Deletes about that share of the rows: at random, or else those that lie on one side. */
static view_t thinned(scene_t *scene, view_t view, double share, bool one_sided) {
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

static view_t merged(const scene_t *scene, view_t a, view_t b) {
    return fixture_merge((view_t[]){a, b}, 2, scene->schema, scene->codecs);
}

static void many_merges_with_heavy_deletes_cost_no_recall(void **state) {
    (void)state;
    scene_t scene = scene_of(METRIC_COSINE);
    view_t view = new_view(&scene, ROWS, false);
    for (size_t round = 0; round < 8; round++) {
        view = merged(&scene, new_view(&scene, ROWS * 2 / 5, false),
                      thinned(&scene, view, 0.4, round % 3 == 1));
    }
    assert_as_good_as_new(&scene, view);
}

static void a_graph_that_only_shrinks_stays_as_good(void **state) {
    (void)state;
    scene_t scene = scene_of(METRIC_L2);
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
    scene_t scene = scene_of(METRIC_L2);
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

static fixture_file_t small_file(scene_t *scene) {
    fixture_file_t file = fixture_file_new();
    const document_t *documents = random_documents(scene->schema->fields, &scene->random,
                                                   CLOUD_ROUND, GRAPH_LEAST_VECTORS, false);
    assert_ok(segment_build(file.writer, documents, GRAPH_LEAST_VECTORS, scene->schema,
                            scene->codecs, &err));
    fixture_file_finish(&file);
    return file;
}

static view_t open_view(const scene_t *scene, const fixture_file_t *file, segment_t **segment) {
    assert_ok(segment_open(segment, file->fd, "segment", file->stamp, &err));
    return (view_t){*segment, NULL, scene->codecs};
}

/* The graph as it is in a segment of format 1. */
static graph_t without_leads(graph_t graph) {
    graph.leads = (section_t){0};
    return graph;
}

static void leads_give_what_the_codes_give(void **state) {
    (void)state;
    enum { WIDE = 200, LISTED = 101 };
    for (uint32_t bits = CODE_LEAST_BITS; bits <= CODE_MOST_BITS; bits += 2) {
        scene_t scene = {test_random(bits), .schema = schema_of(WIDE, METRIC_L2)};
        field_t *field = scene.schema->fields;
        field->graph = true;
        field->bits = bits;
        codec_t *codec = train(field, &scene.random, CLOUD_DECAYING);
        scene.codecs = set_of(codec);
        assert_true(codec_part_count(codec) > 1);
        graph_t graph = graph_in(new_view(&scene, GRAPH_LEAST_VECTORS, false));
        assert_true(graph.leads.size);
        probe_t probe =
            probe_of(codec, test_vectors(&scene.random, CLOUD_DECAYING, WIDE, 1), test_arena());

        SHORTLIST_ROOM(LISTED) rooms[2] = {0};
        for (uint32_t i = 0; i < LISTED; i++) {
            rooms[0].vectors[i] = rooms[1].vectors[i] = 5 * i + 11;
        }
        shortlist_t found = SHORTLIST_IN(rooms[0], LISTED);
        shortlist_t sifted = SHORTLIST_IN(rooms[1], LISTED);
        int32_t sums[LISTED + 4 * SIFT_GROUP];
        graph_sift_leads(&graph, &probe, &found);
        codec_correlate(codec, probe.parts, graph.coded.parts, sifted.vectors, LISTED, sums);
        KERNELS_SCALAR.sift(probe.parts, graph.coded.parts,
                            (summed_t){LISTED, sifted.vectors, sums}, -INFINITY, &sifted);
        assert_true(found.count == LISTED && sifted.count == LISTED);
        assert_memory_equal(found.estimates, sifted.estimates, LISTED * sizeof(float));
        assert_memory_equal(found.slacks, sifted.slacks, LISTED * sizeof(float));
        assert_memory_equal(found.bounds, sifted.bounds, LISTED * sizeof(float));

        probe.part_count = 1;
        graph_t plain = without_leads(graph);
        walk_t walks[] = {{&graph, .probe = &probe}, {&plain, .probe = &probe}};
        beam_t beams[] = {walk_beam(&walks[0], HITS), walk_beam(&walks[1], HITS)};
        assert_int_equal(walks[0].compared, walks[1].compared);
        assert_memory_equal(beams[0].items, beams[1].items, HITS * sizeof(scored_node_t));
        for (size_t i = 0; i < 2; i++) {
            free(beams[i].items);
            walk_free(&walks[i]);
        }
        codec_destroy(&codec);
    }
}

static void codes_go_unchecked_only_once_all_have_passed(void **state) {
    (void)state;
    scene_t scene = scene_of(METRIC_COSINE);
    fixture_file_t file = small_file(&scene);
    segment_t *segment;
    view_t view = open_view(&scene, &file, &segment);
    assert_true(graph_in(view).verified_parts == 0 && !graph_in(view).leads_verified);
    for (size_t round = 0; round < 2; round++) {
        assert_int_equal(walk_all(graph_in(view)), GRAPH_LEAST_VECTORS);
        assert_int_equal(walk_all(without_leads(graph_in(view))), GRAPH_LEAST_VECTORS);
        assert_true(graph_in(view).verified_parts == 1 && graph_in(view).leads_verified);
    }
    graph_t graph = graph_in(view);
    section_t sections[] = {graph.leads, graph.codes->offsets, graph.codes->stages[0].codes,
                            graph.codes->stages[0].shapes};
    segment_destroy(&segment);

    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        uint64_t middle = sections[i].offset + sections[i].size / 2;
        fixture_file_flip(&file, middle, 1, false);
        view = open_view(&scene, &file, &segment);
        for (size_t round = 0; round < 2; round++) {
            graph = graph_in(view);
            assert_true(walk_all(i ? without_leads(graph) : graph) < GRAPH_LEAST_VECTORS);
        }
        assert_int_equal(view_check(&view, &(failure_t){0}), STATUS_CORRUPT);
        segment_destroy(&segment);
        fixture_file_flip(&file, middle, 1, false);
    }
    fixture_file_close(&file);
}

static void a_merge_refuses_damaged_links(void **state) {
    (void)state;
    scene_t scene = scene_of(METRIC_COSINE);
    fixture_file_t file = small_file(&scene);
    segment_t *segment;
    uint64_t row = graph_in(open_view(&scene, &file, &segment)).section.offset +
                   sizeof(uint32_t) * GRAPH_LINKS * 300;
    segment_destroy(&segment);
    /* Rot, a link that leads nowhere, and one that is out of order. */
    for (uint64_t byte = 0; byte < 3; byte++) {
        uint64_t offset = row + (uint64_t[]){0, 3, 1}[byte];
        fixture_file_flip(&file, offset, 1, byte > 0);
        view_t view = open_view(&scene, &file, &segment);
        fixture_file_t product = fixture_file_new();
        assert_int_equal(segment_merge(product.writer, &view, 1, 0, UINT64_MAX, scene.schema,
                                       scene.codecs, &(uint32_t){0}, &(failure_t){0}),
                         STATUS_CORRUPT);
        fixture_file_close(&product);
        segment_destroy(&segment);
        fixture_file_flip(&file, offset, 1, byte > 0);
    }
    fixture_file_close(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_neighbour_of_a_finished_beam_beats_it),
        cmocka_unit_test(many_merges_with_heavy_deletes_cost_no_recall),
        cmocka_unit_test(a_graph_that_only_shrinks_stays_as_good),
        cmocka_unit_test(a_merge_keeps_the_largest_graph_on_every_cpu),
        cmocka_unit_test(leads_give_what_the_codes_give),
        cmocka_unit_test(codes_go_unchecked_only_once_all_have_passed),
        cmocka_unit_test(a_merge_refuses_damaged_links),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
