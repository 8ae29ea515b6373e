#include <math.h>

#include "tests/unit/search/vector_harness.h"

enum { ROWS = 700, DIMENSIONS = 12, QUERIES = 12 };

typedef struct {
    random_t random;
    const schema_t *schema;
    codec_t *codec;
    corpus_t corpus;
} scene_t;

static scene_t scene_of(metric_t metric, uint32_t bits) {
    scene_t scene = {.random = test_random(metric), .schema = schema_of(DIMENSIONS, metric)};
    scene.schema->fields->graph = true;
    scene.schema->fields->bits = bits;
    scene.codec = train(scene.schema->fields, &scene.random, CLOUD_ROUND);
    scene.corpus.field = scene.schema->fields;
    return scene;
}

static document_t *documents_of(scene_t *scene, bool uneven) {
    return random_documents(scene->schema->fields, &scene->random, CLOUD_ROUND, ROWS, uneven);
}

static void add_span(scene_t *scene, const document_t *documents) {
    scene->corpus.spans[scene->corpus.span_count++] =
        one_span(scene->schema, documents, ROWS, scene->codec).spans[0];
}

typedef struct {
    double recall;
    uint64_t compared;
} walked_t;

/* Every offer must be one that the twin makes, so no masked row passes, and there must be k. With
 * `told`, the walks hear the true cutoff at once. */
static walked_t walk(corpus_t *corpus, const float *query, walk_plan_t plan, bool told) {
    corpus->mode = MODE_EXACT;
    recorder_t twin = run(corpus, query, plan.k, false, -INFINITY);
    corpus->mode = MODE_GRAPH;
    corpus->walk = plan;
    recorder_t fast =
        run(corpus, query, plan.k, true, told ? twin.collector.score_cutoff : -INFINITY);
    walked_t walked = {0};
    for (size_t i = 0; i < corpus->span_count; i++) {
        assert_ok(view_check(&corpus->spans[i].view, &err));
        for (uint32_t row = 0; row < ROWS; row++) {
            offer_t found = fast.offers[i][row];
            offer_t expected = twin.offers[i][row];
            require(!found.offered || (expected.offered && found.score == expected.score &&
                                       found.vector == expected.vector),
                    "row %u", row);
            walked.recall += found.offered && found.score >= twin.collector.score_cutoff;
        }
        walked.compared += corpus->spans[i].work.compared;
    }
    assert_true(told || fast.count >= MINIMUM(plan.k, twin.count));
    walked.recall /= (double)MINIMUM(plan.k, twin.count);
    return walked;
}

static walked_t walk_often(scene_t *scene, walk_plan_t plan, bool told) {
    random_t random = test_random(77);
    walked_t all = {0};
    for (size_t i = 0; i < QUERIES; i++) {
        walked_t one =
            walk(&scene->corpus, test_vectors(&random, CLOUD_ROUND, DIMENSIONS, 1), plan, told);
        all = (walked_t){all.recall + one.recall, all.compared + one.compared};
    }
    return (walked_t){all.recall / QUERIES, all.compared / QUERIES};
}

static void a_walk_finds_most_hits_among_few_rows(void **state) {
    (void)state;
    for (metric_t metric = METRIC_COSINE; metric <= METRIC_L2; metric++) {
        scene_t scene = scene_of(metric, CODE_MOST_BITS - (metric == METRIC_DOT));
        add_span(&scene, documents_of(&scene, metric == METRIC_L2));
        for (size_t masked = 0; masked < 2; masked++) {
            scene.corpus.spans[0].mask = masked ? random_mask(&scene.random, ROWS, 0.85) : NULL;
            walked_t walked = walk_often(&scene, walk_plan_of(5, 15, ROWS), false);
            require(walked.recall > 0.9 && walked.compared < ROWS * 2 / 3, "%f after %d",
                    walked.recall, (int)walked.compared);
        }
        scene.corpus.spans[0].mask = random_mask(&scene.random, ROWS, 0.05);
        assert_true(walk_often(&scene, walk_plan_of(10, 10, ROWS), false).recall == 1);
        codec_destroy(&scene.codec);
    }
}

static void nominees_of_more_than_a_block_are_all_ranked(void **state) {
    (void)state;
    enum { EACH = 7, WIDTH = ROWS - 50 };
    _Static_assert(EACH * WIDTH > BLOCK_VECTORS, "a row's vectors are split between two steps");
    scene_t scene = scene_of(METRIC_L2, CODE_MOST_BITS);
    document_t *documents = documents_of(&scene, false);
    for (size_t row = 0; row < ROWS; row++) {
        *(field_values_t *)documents[row].fields =
            (field_values_t){scene.corpus.field, EACH,
                             .vectors = test_vectors(&scene.random, CLOUD_ROUND, DIMENSIONS, EACH)};
    }
    add_span(&scene, documents);
    const float *query = test_vectors(&scene.random, CLOUD_ROUND, DIMENSIONS, 1);
    assert_true(walk(&scene.corpus, query, walk_plan_of(400, WIDTH, ROWS), false).recall == 1);
    codec_destroy(&scene.codec);
}

static void the_score_cutoff_and_the_quota_spare_work(void **state) {
    (void)state;
    scene_t scene = scene_of(METRIC_L2, CODE_MOST_BITS);
    while (scene.corpus.span_count < 3) {
        add_span(&scene, documents_of(&scene, false));
    }
    /* As one scanner of several, with a thirtieth of the rows in each segment. */
    walk_plan_t usual = walk_plan_of(100, 120, 30 * (uint64_t)ROWS);
    walk_plan_t score_cutoff = walk_plan_of(100, 120, 3 * (uint64_t)ROWS);
    score_cutoff.quota = false;
    walk_plan_t plain = score_cutoff;
    plain.greediness = 0;
    walked_t alone = walk_often(&scene, plain, false);
    walked_t told = walk_often(&scene, score_cutoff, true);
    walked_t untold = walk_often(&scene, score_cutoff, false);
    assert_true(told.compared < alone.compared && told.recall > 0.97 &&
                untold.recall >= told.recall);
    assert_true(walk_often(&scene, plain, true).recall == alone.recall);

    /* Here each has a third of the hits, far past its quota. */
    assert_true(walk_often(&scene, usual, false).recall > 0.97);
    score_cutoff.k = plain.k = 99;
    assert_int_equal(walk_often(&scene, score_cutoff, true).compared,
                     walk_often(&scene, plain, true).compared);
    usual.scout = true;
    assert_true(walk_often(&scene, usual, false).recall > 0.97);
    codec_destroy(&scene.codec);
}

static void equal_vectors_and_long_documents_starve_no_page(void **state) {
    (void)state;
    scene_t scene = scene_of(METRIC_DOT, CODE_MOST_BITS);
    document_t *documents = documents_of(&scene, false);
    const float *query = documents[0].fields->vectors;
    for (size_t row = 0; row < ROWS; row++) {
        ((field_values_t *)documents[row].fields)->vectors = documents[row % 3].fields->vectors;
    }
    add_span(&scene, documents);
    assert_true(walk(&scene.corpus, query, walk_plan_of(100, 100, ROWS), false).compared > 0);

    documents = documents_of(&scene, false);
    float *chunks = test_vectors(&scene.random, CLOUD_ROUND, DIMENSIONS, 60);
    for (size_t i = 0; i < (size_t)60 * DIMENSIONS; i++) {
        chunks[i] = 2 * query[i % DIMENSIONS] + chunks[i] / 4;
    }
    *(field_values_t *)documents[5].fields =
        (field_values_t){scene.corpus.field, 60, .vectors = chunks};
    scene.corpus.span_count = 0;
    add_span(&scene, documents);
    assert_true(walk(&scene.corpus, query, walk_plan_of(10, 30, ROWS), false).recall >= 0.7);

    /* The long vectors are the nearest to all around, which must not leave those unlinked. */
    double recall = 0;
    for (size_t i = 0; i < QUERIES; i++) {
        const float *near = chunks + i * DIMENSIONS;
        recall += walk(&scene.corpus, near, walk_plan_of(20, 60, ROWS), false).recall / QUERIES;
    }
    require(recall > 0.9, "%f", recall);
    codec_destroy(&scene.codec);
}

static void twins_take_one_place_in_the_beam(void **state) {
    (void)state;
    enum { COPIES = 7 };
    scene_t scene = scene_of(METRIC_COSINE, CODE_MOST_BITS);
    document_t *documents = documents_of(&scene, false);
    for (size_t row = 0; row < ROWS; row++) {
        documents[row].fields = documents[row % (ROWS / COPIES)].fields;
    }
    add_span(&scene, documents);
    walked_t walked = walk_often(&scene, walk_plan_of(2 * COPIES, 3 * COPIES, ROWS), false);
    require(walked.recall > 0.98 && walked.compared < ROWS / 3, "%f after %d", walked.recall,
            (int)walked.compared);
    codec_destroy(&scene.codec);
}

static void boilerplate_neither_traps_a_walk_nor_is_read_whole(void **state) {
    (void)state;
    enum { COPIES = 500 };
    scene_t scene = scene_of(METRIC_COSINE, CODE_MOST_BITS);
    document_t *documents = documents_of(&scene, false);
    for (size_t row = 0; row < COPIES; row++) {
        documents[row].fields = documents[0].fields;
    }
    add_span(&scene, documents);
    walk_plan_t plan = walk_plan_of(5, 20, ROWS);
    assert_true(walk_often(&scene, plan, false).recall > 0.95);
    walked_t walked = walk(&scene.corpus, documents[0].fields->vectors, plan, false);
    require(walked.recall >= 1 && walked.compared < COPIES / 2, "%f after %d", walked.recall,
            (int)walked.compared);
    codec_destroy(&scene.codec);
}

static void crafted_links_and_leads_are_noticed_or_harmless(void **state) {
    (void)state;
    scene_t scene = scene_of(METRIC_COSINE, CODE_MOST_BITS);
    const codec_set_t *codecs = set_of(scene.codec);
    fixture_file_t file = fixture_file_new();
    assert_ok(
        segment_build(file.writer, documents_of(&scene, false), ROWS, scene.schema, codecs, &err));
    fixture_file_finish(&file);
    segment_t *segment;
    assert_ok(segment_open(&segment, file.fd, "segment", file.stamp, &err));
    section_t links = file_section(segment_file(segment), "vector.links", SLICE("v"));
    section_t leads = file_section(segment_file(segment), "vector.leads", SLICE("v"));
    segment_destroy(&segment);
    size_t noticed = 0;
    for (size_t round = 0; round < 300; round++) {
        section_t section = round < 200 ? links : leads;
        uint64_t offset = section.offset + random_below(&scene.random, (uint32_t)section.size);
        uint8_t flips = (uint8_t)(1 << random_below(&scene.random, 8));
        fixture_file_flip(&file, offset, flips, true);
        assert_ok(segment_open(&segment, file.fd, "segment", file.stamp, &err));
        corpus_t corpus = {scene.corpus.field,
                           {{{segment, NULL, codecs}, .end_row = ROWS}},
                           1,
                           MODE_GRAPH,
                           walk_plan_of(1, ROWS / 3, ROWS)};
        run(&corpus, test_vectors(&scene.random, CLOUD_ROUND, DIMENSIONS, 1), 1, true, -INFINITY);
        noticed += view_check(&corpus.spans[0].view, &(failure_t){0}) == STATUS_CORRUPT;
        segment_destroy(&segment);
        fixture_file_flip(&file, offset, flips, true);
    }
    assert_true(noticed > 10);
    fixture_file_close(&file);
    codec_destroy(&scene.codec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_finds_most_hits_among_few_rows),
        cmocka_unit_test(nominees_of_more_than_a_block_are_all_ranked),
        cmocka_unit_test(the_score_cutoff_and_the_quota_spare_work),
        cmocka_unit_test(equal_vectors_and_long_documents_starve_no_page),
        cmocka_unit_test(twins_take_one_place_in_the_beam),
        cmocka_unit_test(boilerplate_neither_traps_a_walk_nor_is_read_whole),
        cmocka_unit_test(crafted_links_and_leads_are_noticed_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
