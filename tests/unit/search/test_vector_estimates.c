#include <math.h>

#include "core/kernels/dispatch.h"
#include "core/vector/narrow.h"
#include "tests/unit/search/vector_harness.h"

static void narrow_codes_come_back_whole(void **state) {
    (void)state;
    enum { UNITS = 5 };
    random_t random = test_random(0);
    for (unsigned bits = CODE_LEAST_BITS; bits <= CODE_MOST_BITS; bits++) {
        uint8_t wide[UNITS * UNIT_BYTES];
        uint8_t back[UNITS * UNIT_BYTES];
        for (size_t i = 0; i < sizeof wide; i++) {
            wide[i] = (uint8_t)(code_widened(bits, random_below(&random, 1U << bits)) |
                                code_widened(bits, random_below(&random, 1U << bits)) << 4);
        }
        uint8_t *narrow = arena_alloc(test_arena(), (size_t)UNITS * bits, UNIT_COORDINATES / 8);
        units_narrow(bits, wide, UNITS, narrow);
        units_widen(bits, narrow, UNITS, back);
        assert_memory_equal(wide, back, sizeof wide);
    }
}

/* The twin runs on the scalar kernels, so this also holds every kernel to the same bits. */
static void skipping_changes_no_estimate(void **state) {
    (void)state;
    static const size_t SIZES[] = {1, 5, 66, 130, 1030};
    static const size_t DEPTHS[] = {1, 10, 300};
    for (size_t round = 0; round < (size_t)3 * CLOUD_COUNT; round++) {
        random_t random = test_random(round);
        size_t dimensions = SIZES[round % COUNT_OF(SIZES)];
        cloud_t cloud = (cloud_t)(round % CLOUD_COUNT);
        const schema_t *schema = schema_of(dimensions, (metric_t)(round % 3));
        schema->fields->bits = CODE_LEAST_BITS + random_below(&random, 3);
        schema->fields->codes_only = random_below(&random, 2);
        codec_t *codec = train(schema->fields, &random, cloud);
        corpus_t corpus = random_corpus(schema, &random, cloud, (codec_t *[]){codec, codec, codec});
        for (size_t i = 0; i < COUNT_OF(DEPTHS); i++) {
            corpus.mode = schema->fields->codes_only || random_below(&random, 2) ? MODE_QUANTIZED
                                                                                 : MODE_RESCORE;
            const float *query = test_vectors(&random, cloud, dimensions, 1);
            assert_ok(kernels_choose("scalar", &err));
            recorder_t twin = run(&corpus, query, DEPTHS[i], false, -INFINITY);
            for (const char *const *name = kernels_available(); *name; name++) {
                assert_ok(kernels_choose(*name, &err));
                float outside = random_below(&random, 2) ? twin.collector.score_cutoff : -INFINITY;
                recorder_t fast = run(&corpus, query, DEPTHS[i], true, outside);
                assert_agrees(&corpus, &fast, &twin);
            }
        }
        codec_destroy(&codec);
    }
}

/* The best quantisers of a normal distribution leave 0.343, 0.186 and 0.097 of its deviation. */
static void each_bit_about_halves_the_error(void **state) {
    (void)state;
    enum { ROWS = 600, DIMENSIONS = 64 };
    static const double ERRORS[] = {[2] = 0.343, [3] = 0.186, [4] = 0.097};
    for (uint32_t bits = CODE_LEAST_BITS; bits <= CODE_MOST_BITS; bits++) {
        random_t random = test_random(0);
        const schema_t *schema = schema_of(DIMENSIONS, METRIC_COSINE);
        schema->fields->bits = bits;
        codec_t *codec = train(schema->fields, &random, CLOUD_ROUND);
        corpus_t corpus =
            one_span(schema, random_documents(schema->fields, &random, CLOUD_ROUND, ROWS, false),
                     ROWS, codec);
        const float *query = test_vectors(&random, CLOUD_ROUND, DIMENSIONS, 1);
        recorder_t exact = run(&corpus, query, 1, false, -INFINITY);
        corpus.mode = MODE_QUANTIZED;
        recorder_t estimated = run(&corpus, query, 1, false, -INFINITY);
        assert_int_equal(corpus.spans[0].work.scored, 0);
        double squares = 0;
        for (size_t row = 0; row < ROWS; row++) {
            squares += pow(estimated.offers[0][row].score - exact.offers[0][row].score, 2);
        }
        double error = sqrt(squares / ROWS * DIMENSIONS);
        require(error > 0.75 * ERRORS[bits] && error < 1.2 * ERRORS[bits], "%u bits leave %f", bits,
                error);
        codec_destroy(&codec);
    }
}

/* Enough rows for several rounds of the best nominees. */
static void rescoring_reads_little_but_sign_codes(void **state) {
    (void)state;
    enum { ROWS = 10000, DIMENSIONS = 64, SIGN_BYTES = 8 + 4 + 2 };
    random_t random = test_random(0);
    const schema_t *schema = schema_of(DIMENSIONS, METRIC_COSINE);
    codec_t *codec = train(schema->fields, &random, CLOUD_ROUND);
    corpus_t corpus = one_span(
        schema, random_documents(schema->fields, &random, CLOUD_ROUND, ROWS, false), ROWS, codec);
    corpus.mode = MODE_RESCORE;
    for (size_t k = 1; k <= 1000; k *= 10) {
        const float *query = test_vectors(&random, CLOUD_ROUND, DIMENSIONS, 1);
        recorder_t twin = run(&corpus, query, k, false, -INFINITY);
        recorder_t fast = run(&corpus, query, k, true, -INFINITY);
        assert_agrees(&corpus, &fast, &twin);
        assert_in_range(corpus.spans[0].work.bytes_read, ROWS * SIGN_BYTES,
                        ROWS * SIGN_BYTES * 5 / 4 + 2000 * k);
    }
    codec_destroy(&codec);
}

/* One vector of a row may have the best score, and another the best sign_bound. */
static void rescoring_caps_each_vector_of_a_row_by_itself(void **state) {
    (void)state;
    enum { ROWS = 300, EACH = 12, DIMENSIONS = 64 };
    random_t random = test_random(0);
    const schema_t *schema = schema_of(DIMENSIONS, METRIC_COSINE);
    codec_t *codec = train(schema->fields, &random, CLOUD_ROUND);
    document_t *documents = long_documents(schema->fields, &random, CLOUD_ROUND, ROWS, EACH);
    corpus_t corpus = one_span(schema, documents, ROWS, codec);
    corpus.mode = MODE_RESCORE;
    for (size_t i = 0; i < 5; i++) {
        const float *query = test_vectors(&random, CLOUD_ROUND, DIMENSIONS, 1);
        recorder_t twin = run(&corpus, query, 50, false, -INFINITY);
        recorder_t fast = run(&corpus, query, 50, true, twin.collector.score_cutoff);
        assert_agrees(&corpus, &fast, &twin);
    }
    codec_destroy(&codec);
}

static void a_segment_with_another_code_gives_no_estimate(void **state) {
    (void)state;
    random_t random = test_random(0);
    const schema_t *schema = schema_of(2, METRIC_DOT);
    codec_t *codec = train(schema->fields, &random, CLOUD_ROUND);
    corpus_t corpus =
        one_span(schema, random_documents(schema->fields, &random, CLOUD_ROUND, 1, false), 1, NULL);
    corpus.spans[0].view.codecs = set_of(codec);
    vector_search_t search = {
        corpus.field, (float[]){1, 1},       true, corpus.spans, 1, &(collector_t){0},
        &shared_scan, .mode = MODE_QUANTIZED};
    scan_t *scan;
    assert_fails(vector_scan_new(&scan, &search, &err), STATUS_UNAVAILABLE, "outdated code");
    codec_destroy(&codec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(narrow_codes_come_back_whole),
        cmocka_unit_test(skipping_changes_no_estimate),
        cmocka_unit_test(each_bit_about_halves_the_error),
        cmocka_unit_test(rescoring_reads_little_but_sign_codes),
        cmocka_unit_test(rescoring_caps_each_vector_of_a_row_by_itself),
        cmocka_unit_test(a_segment_with_another_code_gives_no_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
