#include <float.h>
#include <math.h>

#include "core/base/bits.h"
#include "tests/support/vectors.h"

static float score(metric_t metric, const float *query, const float *vector, size_t dimensions) {
    similarity_t similarity = similarity_of(query, dimensions, metric);
    return similarity_score(&similarity, vector);
}

static void assert_bits(float found, float expected) {
    require(load_u32(&found) == load_u32(&expected), "%a is not %a", found, expected);
}

static void small_cases_are_exact(void **state) {
    (void)state;
    const float a[] = {3, 4};
    const float b[] = {-4, 0};
    assert_bits(score(METRIC_DOT, a, b, 2), -12);
    assert_bits(score(METRIC_COSINE, a, b, 2), -0.6F);
    assert_bits(score(METRIC_L2, a, b, 2), -65);
}

static void zero_has_no_sign(void **state) {
    (void)state;
    const float tiny[] = {1e-30F};
    const float opposite[] = {-1e-30F};
    assert_bits(score(METRIC_L2, tiny, tiny, 1), 0);
    assert_bits(score(METRIC_L2, tiny, opposite, 1), 0);
    assert_bits(score(METRIC_DOT, tiny, opposite, 1), 0);
}

/* 2^60 swallows a 1 that is added to it, so the sum shows which terms met first. */
static void the_order_is_that_of_the_definition(void **state) {
    (void)state;
    const float ones[17] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    assert_bits(score(METRIC_DOT, ones, (float[17]){0x1p60F, [8] = 1, [16] = -0x1p60F}, 17), 1);
    assert_bits(score(METRIC_DOT, ones, (float[17]){0x1p60F, [4] = 1, [8] = -0x1p60F}, 17), 1);
    assert_bits(score(METRIC_DOT, ones, (float[17]){0x1p60F, [8] = 1, [1] = -0x1p60F}, 17), 0);
}

static long double formula(metric_t metric, const float *a, const float *b, size_t dimensions) {
    long double ab = 0;
    long double aa = 0;
    long double bb = 0;
    long double distance = 0;
    for (size_t i = 0; i < dimensions; i++) {
        ab += (long double)a[i] * b[i];
        aa += (long double)a[i] * a[i];
        bb += (long double)b[i] * b[i];
        distance += ((long double)a[i] - b[i]) * ((long double)a[i] - b[i]);
    }
    return metric == METRIC_L2 ? -distance : metric == METRIC_DOT ? ab : ab / sqrtl(aa * bb);
}

static void scores_follow_their_formulas(void **state) {
    (void)state;
    random_t random = test_random(0);
    for (size_t round = 0; round < 1500; round++) {
        size_t dimensions = 1 + random_below(&random, round % 50 ? 100 : 4096);
        metric_t metric = (metric_t)(round % 3);
        const float *a = test_vectors(&random, CLOUD_MIXED, dimensions, 2);
        const float *b = a + dimensions;
        assert_ok(vector_check(a, dimensions, metric, &err));
        long double expected = formula(metric, a, b, dimensions);
        float found = score(metric, a, b, dimensions);
        require(fabsl(found - expected) <= 1e-6 * fabsl(expected) + FLT_TRUE_MIN, "%a is not %La",
                found, expected);
        assert_bits(score(METRIC_COSINE, a, a, dimensions), 1);
    }
}

static void what_cannot_be_scored_is_refused(void **state) {
    (void)state;
    assert_fails(vector_check((float[]){1, NAN}, 2, METRIC_DOT, &err), STATUS_INVALID, "number 2");
    assert_fails(vector_check((float[]){-INFINITY, 1}, 2, METRIC_COSINE, &err), STATUS_INVALID,
                 "number 1");
    assert_fails(vector_check((float[]){0, -0.0F}, 2, METRIC_COSINE, &err), STATUS_INVALID, "zero");
    assert_fails(vector_check((float[]){7e18F, 7e18F}, 2, METRIC_L2, &err), STATUS_INVALID,
                 "overflow");
    assert_ok(vector_check((float[]){0, 0}, 2, METRIC_DOT, &err));
    assert_ok(vector_check((float[]){FLT_MAX, FLT_MAX}, 2, METRIC_COSINE, &err));
    assert_ok(vector_check((float[]){8.99e18F}, 1, METRIC_L2, &err));
    assert_true(isfinite(score(METRIC_L2, (float[]){9e18F}, (float[]){-9e18F}, 1)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_cases_are_exact),
        cmocka_unit_test(zero_has_no_sign),
        cmocka_unit_test(the_order_is_that_of_the_definition),
        cmocka_unit_test(scores_follow_their_formulas),
        cmocka_unit_test(what_cannot_be_scored_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
