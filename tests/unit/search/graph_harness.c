#include "tests/unit/search/graph_harness.h"

static void release_codec(void *codec) {
    codec_destroy(&(codec_t *){codec});
}

const codec_set_t *new_codecs(graph_scene_t *scene) {
    codec_t *codec = train(scene->schema->fields, &scene->random, CLOUD_ROUND);
    arena_defer(test_arena(), release_codec, codec);
    return set_of(codec);
}

graph_scene_t graph_scene_of(metric_t metric) {
    graph_scene_t scene = {.random = test_random(metric), .schema = schema_of(DIMENSIONS, metric)};
    scene.schema->fields->graph = true;
    scene.codecs = new_codecs(&scene);
    return scene;
}

view_t new_view(graph_scene_t *scene, uint32_t rows, bool uneven) {
    document_t *documents =
        random_documents(scene->schema->fields, &scene->random, CLOUD_ROUND, rows, uneven);
    for (uint32_t i = 0; i < rows; i++) {
        documents[i].id =
            arena_printf(test_arena(), "%016llx", (unsigned long long)random_next(&scene->random));
    }
    return fixture_view(scene->schema, documents, rows, scene->codecs);
}

vectors_t vectors_in(view_t view) {
    return vectors_open(segment_file(view.segment), SLICE("v"));
}

graph_t graph_in(view_t view) {
    vectors_t vectors = vectors_in(view);
    vector_codes_t *codes = arena_array(test_arena(), vector_codes_t, 1);
    *codes = vector_codes_open(&vectors, view.codecs->items->codec);
    graph_t graph = graph_open(&vectors, codes);
    assert_true(graph.count);
    return graph;
}

beam_t walk_beam(walk_t *walk, size_t width) {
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

probe_t random_probe(const graph_t *graph, random_t *random) {
    return probe_of(graph->coded.codec, test_vectors(random, CLOUD_ROUND, DIMENSIONS, 1),
                    test_arena());
}

size_t walk_all(graph_t graph) {
    probe_t probe = random_probe(&graph, &(random_t){0});
    walk_t walk = {&graph, .probe = &probe};
    beam_t beam = walk_beam(&walk, graph.count);
    free(beam.items);
    walk_free(&walk);
    return beam.count;
}
