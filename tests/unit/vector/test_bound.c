/* No vector may be dropped by a score cutoff that equals its own score. On ordinary data the bound
 * has room to spare, so for each of its terms there is also an input that needs nearly all of that
 * term. */
#include <math.h>

#include "core/kernels/dispatch.h"
#include "core/vector/encode.h"
#include "core/vector/model.h"
#include "core/vector/probe.h"
#include "tests/support/vectors.h"

enum { PART = UNIT_COORDINATES, DIMENSIONS = 2 * PART };

/* Whether the vector at `position` is still listed after every stage. */
static bool survives(const probe_t *probe, const encoded_t *encoded, size_t position,
                     float score_cutoff) {
    uint32_t vectors[1 + SIFT_GROUP] = {(uint32_t)position};
    float numbers[3][1 + SIFT_GROUP] = {0};
    int32_t sums[1 + SIFT_GROUP] = {0};
    shortlist_t list = {1, vectors, numbers[0], numbers[1], numbers[2]};
    for (size_t stage = 0; stage < 2 * probe->part_count && list.count; stage++) {
        const part_query_t *query = &probe->parts[stage % probe->part_count];
        part_codes_t codes = {encoded->stages[stage].codes, encoded->stages[stage].shapes,
                              stage == 0 ? encoded->offsets : NULL};
        kernels_current()->correlate(query, &codes, vectors, 1, sums);
        kernels_current()->sift(query, &codes, (summed_t){1, vectors, sums},
                                probe_threshold(probe, score_cutoff), &list);
    }
    return list.count == 1;
}

static float score_of(const codec_t *codec, const float *query, const float *vector) {
    similarity_t similarity =
        similarity_of(query, codec->header.dimensions, (metric_t)codec->header.metric);
    return similarity_score(&similarity, vector);
}

/* The bound lies between the score and `room` above it, on every kernel. */
static void assert_tight(const codec_t *codec, const float *query, const float *vector,
                         double room) {
    for (const char *const *name = kernels_available(); *name; name++) {
        assert_ok(kernels_choose(*name, &err));
        encoded_t encoded = codec_encode(codec, vector, 1, test_arena());
        probe_t probe = probe_of(codec, query, test_arena());
        float score = score_of(codec, query, vector);
        require(survives(&probe, &encoded, 0, score), "%s drops a score of %a", *name, score);
        require(!survives(&probe, &encoded, 0, (float)(score + room)), "the bound is not tight");
    }
}

/* Two parts, with a transform that only multiplies by `gain`, so that a test can aim at them. */
static codec_t *plain_codec(metric_t metric, float gain, const float *mean) {
    codec_t *codec = codec_new(DIMENSIONS, metric, CODE_FORM_DEFAULT);
    codec->header.part_count = 2;
    codec->header.part_units[0] = codec->header.part_units[1] = 1;
    codec_add_matrix(codec);
    codec->header.skew = fabs(1 - (double)gain * gain);
    for (size_t i = 0; i < DIMENSIONS; i++) {
        codec->matrix[i * DIMENSIONS + i] = gain;
        codec->mean[i] = mean ? mean[i] : 0;
    }
    codec_seal(codec);
    return codec;
}

static double length_of(const float *vector) {
    return sqrt(kernels_current()->dot(vector, vector, DIMENSIONS));
}

/* What Cauchy-Schwarz would allow a product of the two to add to a score. */
static double reach(metric_t metric, const float *query, const float *vector) {
    return metric == METRIC_COSINE
               ? 1
               : (metric == METRIC_L2 ? 2 : 1) * length_of(query) * length_of(vector);
}

/* What the code of a part, or of its remainder, makes of a coordinate. */
static float decoded(const encoded_t *encoded, size_t coordinate, bool of_remainder) {
    size_t part = coordinate / PART + (of_remainder ? 2 : 0);
    uint8_t byte = encoded->stages[part].codes[coordinate % UNIT_BYTES];
    int level = CODE_LEVELS[coordinate % PART < UNIT_BYTES ? byte & 15 : byte >> 4];
    return (float)(2 * level - LEVEL_MOST) * bfloat_value(encoded->stages[part].shapes->scale);
}

/* The residual is a tenth of the vector, and a hundredth once the remainder is read. The query
 * points along the one or the other. */
static void the_residual_is_needed(void **state) {
    (void)state;
    random_t random = test_random(0);
    for (size_t round = 0; round < 60; round++) {
        metric_t metric = (metric_t)(round % 3);
        codec_t *codec = plain_codec(metric, 1, NULL);
        const float *vector = test_vectors(&random, CLOUD_ROUND, DIMENSIONS, 1);
        encoded_t encoded = codec_encode(codec, vector, 1, test_arena());
        float length = metric == METRIC_COSINE ? (float)length_of(vector) : 1;
        float query[DIMENSIONS];
        for (size_t i = 0; i < DIMENSIONS; i++) {
            query[i] = vector[i] / length - decoded(&encoded, i, false) -
                       (round % 2 ? decoded(&encoded, i, true) : 0);
        }
        assert_tight(codec, query, vector, 0.015 * reach(metric, query, vector));
        codec_destroy(&codec);
    }
}

/* The vector is its code, and rounding the query loses almost half a step along every coordinate
 * of it but one: 0.03 of their reach. */
static void the_rounding_of_the_query_is_needed(void **state) {
    (void)state;
    random_t random = test_random(0);
    for (size_t round = 0; round < 4; round++) {
        metric_t metric = round % 2 ? METRIC_DOT : METRIC_L2;
        codec_t *codec = plain_codec(metric, 1, NULL);
        float vector[DIMENSIONS] = {0};
        float query[DIMENSIONS] = {0};
        size_t first = round / 2 * PART;
        for (size_t i = first; i < first + PART; i++) {
            float sign = random_below(&random, 2) ? 1 : -1;
            vector[i] = sign * 21.001F;
            query[i] = sign * (i == first ? 127 : 0.49F);
        }
        assert_tight(codec, query, vector, 0.002 * reach(metric, query, vector));
        codec_destroy(&codec);
    }
}

/* Query and vector are parallel, and lie wholly in the part that has not been read. */
static void assert_tight_on_the_rest(float gain) {
    random_t random = test_random(0);
    for (size_t round = 0; round < 90; round++) {
        metric_t metric = (metric_t)(round % 3);
        codec_t *codec = plain_codec(metric, gain, NULL);
        float *vector = test_vectors(&random, CLOUD_ROUND, DIMENSIONS, 1);
        memset(vector, 0, PART * sizeof *vector);
        assert_tight(codec, vector, vector, 0.01 * reach(metric, vector, vector));
        codec_destroy(&codec);
    }
}

static void the_rest_is_needed(void **state) {
    (void)state;
    assert_tight_on_the_rest(1);
}

static void the_skew_is_needed(void **state) {
    (void)state;
    assert_tight_on_the_rest(0.9951F);
}

/* So close to the mean, the whole slack is far less than the gap between two float32 scores, and
 * about half of the scores were rounded up past their bounds. */
static void a_tie_with_the_score_cutoff_survives(void **state) {
    (void)state;
    random_t random = test_random(0);
    const float *mean = test_vectors(&random, CLOUD_NEAR_DUPLICATES, DIMENSIONS, 1);
    codec_t *codec = plain_codec(METRIC_DOT, 1, mean);
    for (size_t round = 0; round < 50; round++) {
        const float *query = test_vectors(&random, CLOUD_NEAR_DUPLICATES, DIMENSIONS, 2);
        const float *vector = query + DIMENSIONS;
        assert_tight(codec, query, vector, 0x1p-21 * reach(METRIC_DOT, query, vector));
    }
    codec_destroy(&codec);
}

/* The vector is the mean and the query is at right angles to it, so the score is what is left of a
 * cancellation, and float64 rounding is all that parts it from the bound. */
static void the_rounding_of_the_score_is_needed(void **state) {
    (void)state;
    random_t random = test_random(0);
    for (size_t round = 0; round < 30; round++) {
        const float *mean = test_vectors(&random, CLOUD_ROUND, DIMENSIONS, 1);
        codec_t *codec = plain_codec(METRIC_DOT, 1, mean);
        float query[DIMENSIONS];
        for (size_t i = 0; i < DIMENSIONS; i++) {
            query[i] = i % 2 ? mean[i - 1] : -mean[i + 1];
        }
        assert_tight(codec, query, mean, 1e-10 * reach(METRIC_DOT, query, mean));
        codec_destroy(&codec);
    }
}

static void assert_all_survive(const codec_t *codec, const float *vectors, size_t count) {
    size_t dimensions = codec->header.dimensions;
    encoded_t encoded = codec_encode(codec, vectors, count, test_arena());
    for (const float *query = vectors; query < vectors + count * dimensions; query += dimensions) {
        probe_t probe = probe_of(codec, query, test_arena());
        for (size_t i = 0; i < count; i++) {
            float score = score_of(codec, query, vectors + i * dimensions);
            require(survives(&probe, &encoded, i, score),
                    "%zu dimensions, metric %u: %a is dropped", dimensions, codec->header.metric,
                    score);
        }
    }
}

static void the_bound_holds_whatever_the_sample(void **state) {
    (void)state;
    static const size_t SIZES[] = {1, 2, 3, 17, 64, 65, 1025};
    for (size_t round = 0; round < (size_t)3 * CLOUD_COUNT * COUNT_OF(SIZES); round++) {
        random_t random = test_random(round);
        size_t dimensions = round < 3 ? 4096 : SIZES[round % COUNT_OF(SIZES)];
        cloud_t cloud = (cloud_t)(round % CLOUD_COUNT);
        sample_t *sample = sample_new(dimensions, (metric_t)(round % 3));
        sample_add(sample, SLICE("a"), test_vectors(&random, cloud, dimensions, 20), 20);
        codec_t *codec = codec_train(sample, CODE_FORM_DEFAULT);
        assert_all_survive(codec, test_vectors(&random, cloud, dimensions, 8), 8);
        assert_all_survive(codec, test_vectors(&random, CLOUD_MIXED, dimensions, 16), 16);
        codec_destroy(&codec);
        sample_destroy(&sample);
    }
}

static void the_bound_holds_with_leading_directions(void **state) {
    (void)state;
    enum { WIDE = 1025, COUNT = 256 };
    for (metric_t metric = METRIC_COSINE; metric <= METRIC_L2; metric += 2) {
        random_t random = test_random(metric);
        sample_t *sample = sample_new(WIDE, metric);
        float *vectors = test_vectors(&random, CLOUD_ROUND, WIDE, COUNT);
        for (size_t i = 0; i < (size_t)WIDE * COUNT; i++) {
            vectors[i] *= i % WIDE % 20 ? 0.05F : 1;
        }
        sample_add(sample, SLICE("a"), vectors, COUNT);
        codec_t *codec = codec_train(sample, CODE_FORM_DEFAULT);
        assert_int_equal(codec_part_count(codec), 2);
        assert_all_survive(codec, vectors, 8);
        assert_all_survive(codec, test_vectors(&random, CLOUD_MIXED, WIDE, 16), 16);

        /* The first part has the 52 long dimensions, so a far vector needs no second part. */
        encoded_t encoded = codec_encode(codec, vectors, 1, test_arena());
        part_shape_t shape = encoded.stages[0].shapes[0];
        assert_true(bfloat_value(shape.rest) < 0.25F * bfloat_value(shape.length));

        buffer_t stored = {0};
        codec_append(&stored, codec);
        codec_t *parsed;
        assert_ok(codec_parse(&parsed, buffer_slice(&stored), &err));
        assert_memory_equal(codec_encode(parsed, vectors, 1, test_arena()).stages[1].codes,
                            encoded.stages[1].codes, codec_stage_bytes(codec, 1));
        buffer_free(&stored);
        codec_destroy(&parsed);
        codec_destroy(&codec);
        sample_destroy(&sample);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_residual_is_needed),
        cmocka_unit_test(the_rounding_of_the_query_is_needed),
        cmocka_unit_test(the_rest_is_needed),
        cmocka_unit_test(the_skew_is_needed),
        cmocka_unit_test(a_tie_with_the_score_cutoff_survives),
        cmocka_unit_test(the_rounding_of_the_score_is_needed),
        cmocka_unit_test(the_bound_holds_whatever_the_sample),
        cmocka_unit_test(the_bound_holds_with_leading_directions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
