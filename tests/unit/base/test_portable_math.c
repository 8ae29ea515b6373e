#include <float.h>
#include <math.h>

#include "core/base/portable_math.h"
#include "tests/support/support.h"

static void assert_near(double found, long double expected, double x) {
    require(fabsl(found - expected) <= 2 * DBL_EPSILON * fabsl(expected), "at %a: %a is not %La", x,
            found, expected);
}

static void logarithms_are_accurate_at_every_scale(void **state) {
    (void)state;
    random_t random = test_random(0);
    for (int i = 0; i < 200000; i++) {
        int exponent = i % 2 ? (int)random_below(&random, 2090) - 1070 : i % 8 - 4;
        double x = ldexp(1 + random_unit(&random), exponent);
        assert_near(portable_log(x), logl(x), x);
        assert_near(portable_log1p(x), log1pl(x), x);
        if (x < 1) {
            assert_near(portable_log1p(-x), log1pl(-x), -x);
        }
    }
}

static void simple_values_are_exact(void **state) {
    (void)state;
    assert_true(portable_log(1) == 0);
    assert_true(portable_log(2) == M_LN2);
    assert_true(portable_log1p(0) == 0);
    assert_true(portable_log1p(1e-300) == 1e-300);
}

static void sines_and_cosines_are_accurate(void **state) {
    (void)state;
    random_t random = test_random(1);
    for (int i = 0; i < 100000; i++) {
        double x = ldexp(720 * random_unit(&random) - 360, i % 2 ? 0 : -(i % 60));
        /* Folded exactly to within a right angle, where the library keeps its relative accuracy. */
        long double turned = remainderl(x, 360);
        long double folded = fabsl(turned) > 90 ? copysignl(180, turned) - turned : turned;
        assert_near(portable_sin_degrees(x), sinl(folded * M_PIl / 180), x);
        assert_near(portable_cos_degrees(x), sinl((90 - fabsl(turned)) * M_PIl / 180), x);
    }
    for (int right_angles = -4; right_angles <= 4; right_angles++) {
        static const double sines[] = {0, 1, 0, -1};
        assert_true(portable_sin_degrees(90 * right_angles) == sines[(right_angles + 4) % 4]);
        assert_true(portable_cos_degrees(90 * right_angles) == sines[(right_angles + 5) % 4]);
    }
}

static void powers_and_arcsines_are_accurate(void **state) {
    (void)state;
    random_t random = test_random(2);
    for (int i = 0; i < 50000; i++) {
        double x = ldexp(random_unit(&random), i % 2 ? 0 : -(i % 60));
        assert_near(portable_exp2(-1000 * x), exp2l(-1000 * x), -1000 * x);
        require(fabsl(portable_asin(x) - asinl(x)) <= 4 * DBL_EPSILON * asinl(x), "at %a", x);
    }
    assert_true(portable_exp2(0) == 1 && portable_exp2(-3) == 0.125);
    assert_true(portable_exp2(-1001) == 0 && portable_exp2(-INFINITY) == 0);
    assert_true(portable_asin(0) == 0 && portable_asin(1) == M_PI_2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logarithms_are_accurate_at_every_scale),
        cmocka_unit_test(powers_and_arcsines_are_accurate),
        cmocka_unit_test(simple_values_are_exact),
        cmocka_unit_test(sines_and_cosines_are_accurate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
