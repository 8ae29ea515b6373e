#include <math.h>

#include "core/vector/encode.h"
#include "core/vector/probe.h"
#include "tests/support/vectors.h"

enum { COUNT = 60 };

/* The share of pairs of different vectors whose score is at most their sign_bound. */
static double share_bounded(const codec_t *codec, const float *vectors, size_t dimensions,
                            metric_t metric, double recall) {
    encoded_t encoded = codec_encode(codec, vectors, COUNT, test_arena());
    size_t bounded = 0;
    for (size_t q = 0; q < COUNT; q++) {
        const float *query = vectors + q * dimensions;
        probe_t probe = probe_of(codec, query, test_arena());
        probe_add_signs(&probe, codec, query, recall, test_arena());
        similarity_t similarity = similarity_of(query, dimensions, metric);
        for (size_t i = 0; i < COUNT; i++) {
            float bound = probe_score(&probe, sign_bound(&probe.signs, encoded.signs[i]));
            bounded += i != q && bound >= similarity_score(&similarity, vectors + i * dimensions);
        }
    }
    return (double)bounded / (COUNT * (COUNT - 1));
}

/* Among unrelated vectors the error bar has nothing to spare, so it must also fail that often. */
static void the_error_bar_holds_as_often_as_asked(void **state) {
    (void)state;
    static const size_t SIZES[] = {64, 100, 1100};
    static const double RECALLS[][3] = {{0.5, 0.45, 0.55}, {0.9, 0.87, 0.93}, {0.99, 0.98, 0.998}};
    for (size_t round = 0; round < 2 * COUNT_OF(SIZES); round++) {
        random_t random = test_random(round);
        size_t dimensions = SIZES[round / 2];
        metric_t metric = (metric_t)(round % 3);
        cloud_t cloud = round % 2 ? CLOUD_ROUND : CLOUD_DECAYING;
        sample_t *sample = sample_new(dimensions, metric);
        sample_add(sample, SLICE("a"), test_vectors(&random, cloud, dimensions, 100), 100);
        codec_t *codec = codec_train(sample, CODE_FORM_DEFAULT);
        const float *vectors = test_vectors(&random, cloud, dimensions, COUNT);
        for (size_t i = cloud != CLOUD_ROUND; i < COUNT_OF(RECALLS); i++) {
            double share = share_bounded(codec, vectors, dimensions, metric, RECALLS[i][0]);
            require(share >= RECALLS[i][1] && (cloud != CLOUD_ROUND || share <= RECALLS[i][2]),
                    "round %zu: %g for %g", round, share, RECALLS[i][0]);
        }
        codec_destroy(&codec);
        sample_destroy(&sample);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_error_bar_holds_as_often_as_asked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
