#include <math.h>

#include "core/kernels/dispatch.h"
#include "tests/unit/search/vector_harness.h"

static void the_twin_offers_each_row_with_its_best_vector(void **state) {
    (void)state;
    enum { ROWS = 500, DIMENSIONS = 3 };
    random_t random = test_random(0);
    const schema_t *schema = schema_of(DIMENSIONS, METRIC_DOT);
    const document_t *documents =
        random_documents(schema->fields, &random, CLOUD_LATTICE, ROWS, true);
    corpus_t corpus = one_span(schema, documents, ROWS, NULL);
    corpus.spans[0].mask = random_mask(&random, ROWS, 0.7);
    recorder_t twin = run(&corpus, (float[]){1, 3, 0}, 1, false, -INFINITY);
    for (uint32_t row = 0; row < ROWS; row++) {
        const field_values_t *values = documents[row].fields;
        offer_t expected = {0};
        for (uint32_t i = 0; i < values->count && bitset_test(corpus.spans[0].mask, row); i++) {
            const float *vector = values->vectors + (size_t)i * DIMENSIONS;
            float score = vector[0] + 3 * vector[1];
            if (!expected.offered || score > expected.score) {
                expected = (offer_t){true, score, values->count > 1 ? i + 1 : 0};
            }
        }
        offer_t found = twin.offers[0][row];
        require(found.offered == expected.offered && found.score == expected.score &&
                    found.vector == expected.vector,
                "row %u", row);
    }
    assert_int_equal(corpus.spans[0].work.scored, twin.count);
}

static void pruning_changes_no_answer(void **state) {
    (void)state;
    static const size_t SIZES[] = {1, 2, 5, 24, 66, 80, 1030};
    static const size_t DEPTHS[] = {1, 3, 10, 100, 2000};
    for (size_t round = 0; round < (size_t)3 * CLOUD_COUNT; round++) {
        random_t random = test_random(round);
        size_t dimensions = SIZES[round % COUNT_OF(SIZES)];
        cloud_t cloud = (cloud_t)(round % CLOUD_COUNT);
        const schema_t *schema = schema_of(dimensions, (metric_t)(round % 3));
        schema->fields->bits = CODE_LEAST_BITS + random_below(&random, 3);
        cloud_t other = (cloud_t)random_below(&random, CLOUD_COUNT);
        codec_t *codecs[] = {train(schema->fields, &random, cloud),
                             train(schema->fields, &random, other), NULL};
        corpus_t corpus = random_corpus(schema, &random, cloud, codecs);
        for (size_t i = 0; i < COUNT_OF(DEPTHS); i++) {
            const float *query = test_vectors(&random, i == 2 ? other : cloud, dimensions, 1);
            recorder_t twin = run(&corpus, query, DEPTHS[i], false, -INFINITY);
            for (const char *const *name = kernels_available(); *name; name++) {
                assert_ok(kernels_choose(*name, &err));
                float outside = random_below(&random, 2) ? twin.collector.score_cutoff : -INFINITY;
                recorder_t fast = run(&corpus, query, DEPTHS[i], true, outside);
                assert_agrees(&corpus, &fast, &twin);
            }
        }
        codec_destroy(&codecs[0]);
        codec_destroy(&codecs[1]);
    }
}

/* Scans of any mode begin at any time, and take their steps in any order. Returns how many steps
 * there were. */
static size_t run_together(const corpus_t *corpus, random_t *random, size_t count, bool own_masks,
                           bool own_modes) {
    struct running {
        corpus_t corpus;
        const float *query;
        recorder_t recorder;
        scan_t *scan;
    } *all = arena_array(test_arena(), struct running, count);
    size_t steps = 0;
    for (size_t begun = 0, ended = 0; ended < count;) {
        struct running *one =
            &all[begun < count && random_below(random, 4) ? begun
                                                          : random_below(random, (uint32_t)count)];
        if (one == all + begun) {
            one->corpus = *corpus;
            one->corpus.mode = own_modes ? random_below(random, MODE_GRAPH) : MODE_EXACT;
            for (size_t i = 0; own_masks && i < corpus->span_count; i++) {
                span_t *span = &one->corpus.spans[i];
                span->mask = random_mask(random, span->end_row, 0.15 + 0.8 * random_unit(random));
            }
            one->query = test_vectors(random, CLOUD_DECAYING, corpus->field->dimensions, 1);
            one->recorder = recorder_of(&one->corpus, 1 + random_below(random, 20));
            one->scan = start(&one->corpus, one->query, true, &one->recorder);
            begun++;
        } else if (one->scan && one->scan->step(one->scan)) {
            steps++;
        } else if (one->scan) {
            one->scan->destroy(one->scan);
            one->scan = NULL;
            ended++;
            recorder_t twin = run(&one->corpus, one->query, one->recorder.k, false, -INFINITY);
            assert_agrees(corpus, &one->recorder, &twin);
        }
    }
    return steps;
}

static void scans_share_their_stream_and_change_no_answer(void **state) {
    (void)state;
    enum { ROWS = 3 * BLOCK_VECTORS, SCANS = MOST_SHARED_QUERIES + 3 };
    for (size_t round = 0; round < 4; round++) {
        random_t random = test_random(round);
        const schema_t *schema = schema_of(3, METRIC_L2);
        codec_t *codec = train(schema->fields, &random, CLOUD_DECAYING);
        corpus_t corpus = one_span(
            schema, random_documents(schema->fields, &random, CLOUD_DECAYING, ROWS, round % 2),
            ROWS, codec);
        corpus.spans[corpus.span_count++] = corpus.spans[0];
        corpus.spans[0].end_row = corpus.spans[1].first_row = random_below(&random, ROWS);
        size_t alone = run_together(&corpus, &random, 1, round / 2, false);
        assert_true(run_together(&corpus, &random, SCANS, round / 2, false) <
                    alone * SCANS * 3 / 4);
        codec_destroy(&codec);
    }
}

/* Some of these queries sweep one part, and some all. */
static void scans_of_any_mode_and_depth_share_a_sweep(void **state) {
    (void)state;
    enum { ROWS = 1500 };
    for (uint32_t bits = CODE_MOST_BITS - 1; bits <= CODE_MOST_BITS; bits++) {
        random_t random = test_random(bits);
        const schema_t *schema = schema_of(128, METRIC_COSINE);
        schema->fields->bits = bits;
        codec_t *codec = train(schema->fields, &random, CLOUD_DECAYING);
        assert_int_equal(codec_part_count(codec), 2);
        corpus_t corpus =
            one_span(schema, random_documents(schema->fields, &random, CLOUD_DECAYING, ROWS, false),
                     ROWS, codec);
        for (; corpus.span_count < MOST_SPANS; corpus.span_count++) {
            span_t *last = &corpus.spans[corpus.span_count - 1];
            last[1] = *last;
            last->end_row = last[1].first_row = last->first_row + ROWS / MOST_SPANS;
        }
        run_together(&corpus, &random, 8, bits == CODE_MOST_BITS, true);
        codec_destroy(&codec);
    }
}

/* No row is ruled out here, and only a sweep reads the codes of rows that a mask leaves out. */
static void filtered_scans_sweep_their_later_parts_together(void **state) {
    (void)state;
    enum { ROWS = MOST_SPANS * 2 * TILE_VECTORS, DIMENSIONS = 128, SCANS = 3 };
    enum { SECOND_PART_BYTES = 32 + 8, FIRST_PART_BYTES = SECOND_PART_BYTES + 4 };
    random_t random = test_random(0);
    const schema_t *schema = schema_of(DIMENSIONS, METRIC_COSINE);
    codec_t *codec = train(schema->fields, &random, CLOUD_DECAYING);
    corpus_t whole =
        one_span(schema, random_documents(schema->fields, &random, CLOUD_DECAYING, ROWS, false),
                 ROWS, codec);
    corpus_t corpora[SCANS];
    recorder_t recorders[SCANS];
    scan_t *scans[SCANS];
    for (size_t i = 0; i < SCANS; i++) {
        corpora[i] = (corpus_t){whole.field, .span_count = MOST_SPANS, .mode = MODE_QUANTIZED};
        const uint64_t *mask = random_mask(&random, ROWS, 0.35);
        for (uint32_t j = 0; j < MOST_SPANS; j++) {
            corpora[i].spans[j] = (span_t){whole.spans[0].view, j * ROWS / MOST_SPANS,
                                           (j + 1) * ROWS / MOST_SPANS, .mask = mask};
        }
        recorders[i] = recorder_of(&corpora[i], ROWS);
        scans[i] = start(&corpora[i], test_vectors(&random, CLOUD_DECAYING, DIMENSIONS, 1), true,
                         &recorders[i]);
    }
    while (scans[0]->step(scans[0])) {
    }
    for (size_t i = 0; i < SCANS; i++) {
        assert_int_equal(corpora[i].spans[MOST_SPANS - 1].work.bytes_read,
                         ROWS / MOST_SPANS * (FIRST_PART_BYTES + SECOND_PART_BYTES));
        scans[i]->destroy(scans[i]);
    }
    codec_destroy(&codec);
}

static void most_rows_go_after_their_first_part(void **state) {
    (void)state;
    enum { ROWS = 10000, DIMENSIONS = 128, FIRST_PART_BYTES = 32 + 8 + 4 };
    random_t random = test_random(0);
    const schema_t *schema = schema_of(DIMENSIONS, METRIC_COSINE);
    codec_t *codec = train(schema->fields, &random, CLOUD_DECAYING);
    corpus_t corpus =
        one_span(schema, random_documents(schema->fields, &random, CLOUD_DECAYING, ROWS, false),
                 ROWS, codec);
    const work_t *work = &corpus.spans[0].work;
    for (size_t i = 0; i < 10; i++) {
        const float *query = test_vectors(&random, CLOUD_DECAYING, DIMENSIONS, 1);
        recorder_t twin = run(&corpus, query, 10, false, -INFINITY);
        recorder_t fast = run(&corpus, query, 10, true, -INFINITY);
        assert_agrees(&corpus, &fast, &twin);
        assert_in_range(work->scored, 10, ROWS / 25);
        uint64_t code_bytes = work->bytes_read - work->scored * DIMENSIONS * sizeof(float);
        assert_in_range(code_bytes, ROWS * FIRST_PART_BYTES, ROWS * FIRST_PART_BYTES * 5 / 4);
    }
    run(&corpus, test_vectors(&random, CLOUD_DECAYING, DIMENSIONS, 1), 300, true, -INFINITY);
    assert_in_range(work->scored, 300, 4 * 300);
    corpus.spans[0].mask = random_mask(&random, ROWS, 0.01);
    run(&corpus, test_vectors(&random, CLOUD_DECAYING, DIMENSIONS, 1), 10, true, -INFINITY);
    assert_in_range(work->bytes_read, 1, ROWS * FIRST_PART_BYTES / 5);
    codec_destroy(&codec);
}

/* Under a codec that was trained far away, every bound reaches the score cutoff. */
static void more_survivors_than_can_be_put_off_are_all_scored(void **state) {
    (void)state;
    enum { ROWS = 2000, EACH = 80, DIMENSIONS = 2 };
    random_t random = test_random(0);
    const schema_t *schema = schema_of(DIMENSIONS, METRIC_L2);
    codec_t *codec = train(schema->fields, &random, CLOUD_DISTANT);
    document_t *documents = long_documents(schema->fields, &random, CLOUD_ROUND, ROWS, EACH);
    corpus_t corpus = one_span(schema, documents, ROWS, codec);
    const float query[DIMENSIONS] = {0.5F, 0.5F};
    recorder_t twin = run(&corpus, query, 1, false, -INFINITY);
    recorder_t fast = run(&corpus, query, 1, true, -INFINITY);
    assert_agrees(&corpus, &fast, &twin);
    assert_int_equal(fast.count, ROWS);
    codec_destroy(&codec);
}

static void a_missing_codec_is_an_error(void **state) {
    (void)state;
    random_t random = test_random(0);
    const schema_t *schema = schema_of(2, METRIC_DOT);
    codec_t *codec = train(schema->fields, &random, CLOUD_ROUND);
    corpus_t corpus = one_span(
        schema, random_documents(schema->fields, &random, CLOUD_ROUND, 1, false), 1, codec);
    corpus.spans[0].view.codecs = set_of(NULL);
    scan_t *scan;
    assert_fails(
        vector_scan_new(&scan,
                        &(vector_search_t){corpus.field, (float[]){1, 1}, true, corpus.spans, 1,
                                           &(collector_t){0}, &shared_scan, .mode = MODE_EXACT},
                        &err),
        STATUS_CORRUPT, "names the codec");
    codec_destroy(&codec);
}

/* Returns whether the damage was noticed. The recorder checks what is offered either way. */
static bool scan_damaged(const fixture_file_t *file, const field_t *field, span_t span,
                         const float *query, vector_mode_t mode) {
    failure_t err;
    segment_t *segment;
    if (segment_open(&segment, file->fd, "segment", file->stamp, &err)) {
        return true;
    }
    span.view.segment = segment;
    recorder_t recorder = {.collector = {.score_cutoff = -INFINITY, .offer = record},
                           .spans = &span,
                           .offers = {arena_array(test_arena(), offer_t, span.end_row)},
                           .k = 1,
                           .best = (float[2]){-INFINITY}};
    scan_t *scan;
    bool noticed =
        vector_scan_new(&scan,
                        &(vector_search_t){field, query, true, &span, 1, &recorder.collector,
                                           &shared_scan, .mode = mode, .recall = 0.9},
                        &err);
    if (!noticed) {
        while (scan->step(scan)) {
        }
        scan->destroy(scan);
        noticed = view_check(&span.view, &err);
    }
    segment_destroy(&segment);
    return noticed;
}

static void a_crafted_file_breaks_no_promise_to_the_collector(void **state) {
    (void)state;
    enum { ROWS = 12, DIMENSIONS = 2 };
    random_t random = test_random(0);
    const schema_t *schema = schema_of(DIMENSIONS, METRIC_COSINE);
    codec_t *codec = train(schema->fields, &random, CLOUD_ROUND);
    for (size_t uneven = 0; uneven < 2; uneven++) {
        span_t span = {{.codecs = set_of(codec)}, 1, ROWS, .mask = random_mask(&random, ROWS, 0.8)};
        const document_t *documents =
            random_documents(schema->fields, &random, CLOUD_ROUND, ROWS, uneven);
        fixture_file_t file = fixture_file_new();
        assert_ok(segment_build(file.writer, documents, ROWS, schema, span.view.codecs, &err));
        fixture_file_finish(&file);
        size_t noticed = 0;
        for (uint64_t offset = 0; offset < file.body_size; offset++) {
            uint8_t flips = (uint8_t)(1 << random_below(&random, 8));
            fixture_file_flip(&file, offset, flips, true);
            noticed += scan_damaged(&file, schema->fields, span, (float[]){1, 2},
                                    random_below(&random, 2) ? MODE_EXACT : MODE_RESCORE);
            fixture_file_flip(&file, offset, flips, true);
        }
        assert_true(noticed > 0);
        assert_false(scan_damaged(&file, schema->fields, span, (float[]){1, 2}, MODE_EXACT));
        fixture_file_close(&file);
    }
    codec_destroy(&codec);
}

static void a_damaged_code_is_noticed_if_it_is_read(void **state) {
    (void)state;
    enum { ROWS = 4000, DIMENSIONS = 1, APART = 1000 };
    random_t random = test_random(0);
    const schema_t *schema = schema_of(DIMENSIONS, METRIC_DOT);
    codec_t *codec = train(schema->fields, &random, CLOUD_ROUND);
    const codec_set_t *codecs = set_of(codec);
    const document_t *documents =
        random_documents(schema->fields, &random, CLOUD_ROUND, ROWS, false);
    fixture_file_t file = fixture_file_new();
    assert_ok(segment_build(file.writer, documents, ROWS, schema, codecs, &err));
    fixture_file_finish(&file);
    file_t *opened;
    assert_ok(file_open(&opened, file.fd, "segment", file.stamp, &err));
    vectors_t vectors = vectors_open(opened, schema->fields->name);
    uint64_t codes_offset = vector_codes_open(&vectors, codec).stages[0].codes.offset;
    file_destroy(&opened);
    fixture_file_flip(&file, codes_offset + (uint64_t)2 * APART * UNIT_BYTES, 1, false);

    span_t span = {{.codecs = codecs}, .end_row = ROWS};
    assert_true(scan_damaged(&file, schema->fields, span, (float[]){1}, MODE_EXACT));
    uint64_t mask[ROWS / 64 + 1] = {0};
    span.mask = mask;
    bitset_set(mask, APART);
    bitset_set(mask, (size_t)3 * APART);
    assert_false(scan_damaged(&file, schema->fields, span, (float[]){1}, MODE_EXACT));
    bitset_set(mask, (size_t)2 * APART);
    assert_true(scan_damaged(&file, schema->fields, span, (float[]){1}, MODE_EXACT));
    fixture_file_close(&file);
    codec_destroy(&codec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_twin_offers_each_row_with_its_best_vector),
        cmocka_unit_test(pruning_changes_no_answer),
        cmocka_unit_test(scans_share_their_stream_and_change_no_answer),
        cmocka_unit_test(scans_of_any_mode_and_depth_share_a_sweep),
        cmocka_unit_test(filtered_scans_sweep_their_later_parts_together),
        cmocka_unit_test(most_rows_go_after_their_first_part),
        cmocka_unit_test(more_survivors_than_can_be_put_off_are_all_scored),
        cmocka_unit_test(a_missing_codec_is_an_error),
        cmocka_unit_test(a_crafted_file_breaks_no_promise_to_the_collector),
        cmocka_unit_test(a_damaged_code_is_noticed_if_it_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
