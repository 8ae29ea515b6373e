/* Walks of one graph, and what they and merges do about damage. */
#include "core/index/maintain/verify.h"
#include "core/segment/merge_memory.h"
#include "core/segment/vectors/graph_twins.h"
#include "tests/support/countdown.h"
#include "tests/unit/search/graph_harness.h"

static scored_node_t node_of(const graph_t *graph, const probe_t *probe, uint32_t vector) {
    float estimate;
    coded_estimate(&graph->coded, probe, &vector, 1, &estimate);
    return scored_node_of(estimate, vector);
}

/* That is what defines the end of a best-first search, in whatever order it took its steps. */
static void no_neighbour_of_a_finished_beam_beats_it(void **state) {
    (void)state;
    graph_scene_t scene = graph_scene_of(METRIC_DOT);
    graph_t graph = graph_in(new_view(&scene, GRAPH_LEAST_VECTORS, false));
    for (uint32_t width = 1; width < 100; width++) {
        probe_t probe = random_probe(&graph, &scene.random);
        walk_t walk = {&graph, &probe, (uint32_t[]){width, width + 1, width + 2},
                       .excluded_count = 3};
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

static void links_lead_to_each_of_many_equal_vectors(void **state) {
    (void)state;
    enum { ROWS = GRAPH_LEAST_VECTORS, KINDS = 2 };
    graph_scene_t scene = graph_scene_of(METRIC_L2);
    document_t *documents =
        random_documents(scene.schema->fields, &scene.random, CLOUD_ROUND, ROWS, false);
    for (size_t row = 0; row < ROWS; row++) {
        documents[row].fields = documents[row % KINDS].fields;
    }
    graph_t graph = graph_in(fixture_view(scene.schema, documents, ROWS, scene.codecs));
    probe_t probe = random_probe(&graph, &scene.random);
    walk_t walk = {&graph, .probe = &probe};
    walk_begin(&walk, 0, &(scored_node_t){0}, 1);
    scored_node_t found[GRAPH_LINKS];
    size_t reached = 1;
    for (size_t count; walk_advance(&walk, 0, found, &count);) {
        reached += count;
    }
    walk_free(&walk);
    assert_int_equal(reached, ROWS);
}

static view_t merged_view(const graph_scene_t *scene, const view_t *views, size_t count,
                          fixture_file_t *file, segment_t **segment) {
    *file = fixture_file_new();
    assert_ok(segment_merge(file->writer, views, count, 0, UINT64_MAX, scene->schema, scene->codecs,
                            &(uint32_t){0}, &err));
    fixture_file_finish(file);
    assert_ok(segment_open(segment, file->fd, "segment", file->stamp, &err));
    return (view_t){*segment, NULL, scene->codecs};
}

/* The new rows renumber the twins, so that others come to represent them. */
static void a_merge_keeps_twins_out_of_the_rows_of_others(void **state) {
    (void)state;
    enum { ROWS = GRAPH_LEAST_VECTORS, COPIES = 4, ADDED = 40 };
    graph_scene_t scene = graph_scene_of(METRIC_L2);
    document_t *documents =
        random_documents(scene.schema->fields, &scene.random, CLOUD_ROUND, ROWS, false);
    for (size_t row = 0; row < ROWS; row++) {
        documents[row].fields = documents[row - row % COPIES].fields;
    }
    view_t views[] = {fixture_view(scene.schema, documents, ROWS, scene.codecs),
                      new_view(&scene, ADDED, false)};
    fixture_file_t file;
    segment_t *segment;
    graph_t graph = graph_in(merged_view(&scene, views, 2, &file, &segment));
    assert_int_equal(walk_all(graph), ROWS + ADDED);
    uint32_t *representatives = graph_representatives(&graph);
    size_t to_twins = 0;
    for (uint32_t vector = 0; vector < graph.count; vector++) {
        const uint32_t *links;
        for (size_t i = graph_links(&graph, 0, vector, &links); i--;) {
            to_twins += representatives[links[i]] != links[i];
        }
    }
    assert_int_equal(to_twins, ROWS - ROWS / COPIES);
    free(representatives);
    segment_destroy(&segment);
    fixture_file_close(&file);
}

static void a_cancelled_merge_copies_no_more_vectors(void **state) {
    (void)state;
    graph_scene_t scene = graph_scene_of(METRIC_L2);
    scene.schema->fields->graph = false;
    view_t view = new_view(&scene, 50, false);
    fixture_file_t file;
    segment_t *segment;
    countdown_t countdown = countdown_from(1);
    cancel_watch(&countdown.cancellation);
    view_t merged = merged_view(&scene, &view, 1, &file, &segment);
    cancel_watch(NULL);
    assert_int_equal(vectors_in(merged).count, 0);
    segment_destroy(&segment);
    fixture_file_close(&file);
}

static fixture_file_t small_file(graph_scene_t *scene) {
    fixture_file_t file = fixture_file_new();
    const document_t *documents = random_documents(scene->schema->fields, &scene->random,
                                                   CLOUD_ROUND, GRAPH_LEAST_VECTORS, false);
    assert_ok(segment_build(file.writer, documents, GRAPH_LEAST_VECTORS, scene->schema,
                            scene->codecs, &err));
    fixture_file_finish(&file);
    return file;
}

static view_t open_view(const graph_scene_t *scene, const fixture_file_t *file,
                        segment_t **segment) {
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
        graph_scene_t scene = {test_random(bits), .schema = schema_of(WIDE, METRIC_L2)};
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
    graph_scene_t scene = graph_scene_of(METRIC_COSINE);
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
    graph_scene_t scene = graph_scene_of(METRIC_COSINE);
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

static status_t verified(const graph_scene_t *scene, const fixture_file_t *file) {
    segment_t *segment;
    view_t view = open_view(scene, file, &segment);
    verify_view(&view, scene->schema);
    status_t status = view_check(&view, &(failure_t){0});
    segment_destroy(&segment);
    return status;
}

static void verify_finds_wrong_leads_and_links_off_their_level(void **state) {
    (void)state;
    graph_scene_t scene = graph_scene_of(METRIC_COSINE);
    fixture_file_t file = small_file(&scene);
    assert_int_equal(verified(&scene, &file), STATUS_OK);
    segment_t *segment;
    graph_t graph = graph_in(open_view(&scene, &file, &segment));
    segment_destroy(&segment);
    uint64_t last_lead = graph.leads.offset + graph.leads.size - lead_bytes(1);
    /* A code, a factor, and a link of level 1. */
    uint64_t offsets[] = {last_lead, last_lead + UNIT_BYTES,
                          graph.section.offset +
                              graph_row(&graph, 1, 0) * GRAPH_LINKS * sizeof(uint32_t)};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        fixture_file_flip(&file, offsets[i], 1, true);
        assert_int_equal(verified(&scene, &file), STATUS_CORRUPT);
        fixture_file_flip(&file, offsets[i], 1, true);
    }
    fixture_file_close(&file);
}

/* What the graph adds to the estimate of a merge's memory, for each vector of the source. */
static double graph_memory(const graph_scene_t *scene, view_t view, double share) {
    uint64_t with = merge_memory_bytes(&view, 1, scene->schema, share);
    scene->schema->fields->graph = false;
    uint64_t without = merge_memory_bytes(&view, 1, scene->schema, share);
    scene->schema->fields->graph = true;
    return (double)(with - without) / (double)vectors_in(view).count;
}

static void merge_memory_counts_wide_codes_and_the_whole_ancestor(void **state) {
    (void)state;
    graph_scene_t scene = graph_scene_of(METRIC_COSINE);
    view_t view = new_view(&scene, 10, false);
    assert_true(graph_memory(&scene, view, 1.0 / 1024) >= sizeof(uint32_t));
    scene.schema->fields->dimensions = 1536;
    size_t code_bytes = (1536 + CODEC_MOST_LEADING) / 2;
    assert_true(graph_memory(&scene, view, 1) >=
                (double)(2 * code_bytes + GRAPH_LINKS * sizeof(uint32_t)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_neighbour_of_a_finished_beam_beats_it),
        cmocka_unit_test(links_lead_to_each_of_many_equal_vectors),
        cmocka_unit_test(a_merge_keeps_twins_out_of_the_rows_of_others),
        cmocka_unit_test(a_cancelled_merge_copies_no_more_vectors),
        cmocka_unit_test(leads_give_what_the_codes_give),
        cmocka_unit_test(codes_go_unchecked_only_once_all_have_passed),
        cmocka_unit_test(a_merge_refuses_damaged_links),
        cmocka_unit_test(verify_finds_wrong_leads_and_links_off_their_level),
        cmocka_unit_test(merge_memory_counts_wide_codes_and_the_whole_ancestor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
