/* One addition or division of floats is correctly rounded by the hardware, which is the twin. */
#include <float.h>
#include <math.h>

#include "core/base/bits.h"
#include "core/search/aggregate/exact_sum.h"
#include "tests/support/support.h"

static double quotient_of(const double *terms, size_t count, uint64_t divisor) {
    exact_sum_t sum = {0};
    for (size_t i = 0; i < count; i++) {
        exact_sum_add_float(&sum, terms[i]);
    }
    double quotient = exact_sum_quotient(&sum, divisor);
    exact_sum_free(&sum);
    return quotient;
}

static void expect_bits(double actual, double expected) {
    expected = expected == 0 ? 0 : expected;
    require(load_u64(&actual) == load_u64(&expected), "%a is not %a", actual, expected);
}

/* Often with few bits, so that ties are common. */
static double draw(random_t *random, int exponent) {
    uint64_t mantissa = random_next(random) >> (11 + random_below(random, 2) * 48);
    return ldexp(random_below(random, 2) ? (double)mantissa : -(double)mantissa, exponent - 53);
}

static int draw_exponent(random_t *random) {
    int from_end = (int)random_below(random, random_below(random, 2) ? 2100 : 60);
    return random_below(random, 2) ? 1024 - from_end : from_end - 1075;
}

static void one_operation_rounds_as_the_hardware_does(void **state) {
    (void)state;
    random_t random = test_random(0);
    for (int round = 0; round < 50000; round++) {
        int exponent = draw_exponent(&random);
        double terms[] = {draw(&random, exponent),
                          draw(&random, exponent - (int)random_below(&random, 70))};
        uint64_t divisor = 1 + (random_next(&random) >> (11 + random_below(&random, 53)));
        expect_bits(quotient_of(terms, 2, 1), terms[0] + terms[1]);
        expect_bits(quotient_of(terms, 1, divisor), terms[0] / (double)divisor);
    }
}

static void terms_of_any_size_cancel_across_folds(void **state) {
    (void)state;
    random_t random = test_random(1);
    for (int round = 0; round < 2000; round++) {
        exact_sum_t parts[3] = {0};
        double survivor = draw(&random, draw_exponent(&random));
        exact_sum_add_float(&parts[0], survivor);
        for (uint32_t pairs = random_below(&random, 20); pairs > 0; pairs--) {
            double term = draw(&random, draw_exponent(&random));
            exact_sum_add_float(&parts[random_below(&random, 3)], term);
            exact_sum_add_float(&parts[random_below(&random, 3)], -term);
        }
        buffer_t buffer = {0};
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            exact_sum_append(&buffer, &parts[i]);
            exact_sum_free(&parts[i]);
        }
        exact_sum_t whole = {0};
        for (slice_t bytes = buffer_slice(&buffer); bytes.size;) {
            assert_true(exact_sum_merge(&whole, &bytes));
        }
        expect_bits(exact_sum_quotient(&whole, 1), survivor);
        exact_sum_free(&whole);
        buffer_free(&buffer);
    }
}

static void the_least_bit_breaks_a_tie(void **state) {
    (void)state;
    expect_bits(quotient_of((double[]){1, 0x1p-53}, 2, 1), 1);
    expect_bits(quotient_of((double[]){1, 0x1p-53, DBL_TRUE_MIN}, 3, 1), 1 + 0x1p-52);
    expect_bits(quotient_of((double[]){DBL_MAX, 0x1p970}, 2, 1), INFINITY);
    expect_bits(quotient_of((double[]){DBL_MAX, 0x1p970, -DBL_TRUE_MIN}, 3, 1), DBL_MAX);
    expect_bits(quotient_of((double[]){DBL_MAX, DBL_MAX, DBL_MAX}, 3, 3), DBL_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_operation_rounds_as_the_hardware_does),
        cmocka_unit_test(terms_of_any_size_cancel_across_folds),
        cmocka_unit_test(the_least_bit_breaks_a_tie),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
