/* A signal's quick bound, against its exact value. */
#include <math.h>

#include "core/search/boost/signal.h"
#include "tests/support/support.h"

enum { ROUNDS = 300, VALUES = 128 };

/* Of either sign, and of any size up to 2^bits. */
static double any_number(random_t *random, uint32_t bits) {
    return ldexp(2 * random_unit(random) - 1, (int)random_below(random, bits));
}

/* A value's own bound is just above its signal, and that of an enclosure around it is no less. */
static void assert_bounded(const signal_t *signal, signal_value_t value, enclosure_t around,
                           double slack) {
    double exact = signal->kind->of(signal, value);
    double own = signal->kind->bound(signal, &(enclosure_t){value, value});
    double shared = signal->kind->bound(signal, &around);
    require(exact >= 0 && exact <= 1, "%a is no signal", exact);
    require(exact <= own && own <= exact + slack, "%a is not just above %a", own, exact);
    require(exact <= shared && shared <= 1, "%a does not bound %a", shared, exact);
}

static void check_numbers(signal_t *signal, random_t *random, uint32_t bits) {
    if (signal->kind->prepare) {
        signal->kind->prepare(signal);
    }
    const value_range_t *range = &signal->boost->range;
    for (size_t i = 0; i < VALUES; i++) {
        double number = i ? any_number(random, bits) : signal->boost->origin;
        enclosure_t around = {{fmin(number, any_number(random, bits))},
                              {fmax(number, any_number(random, bits))}};
        assert_bounded(signal, (signal_value_t){number}, around,
                       range->least < range->most ? 0.01 : 1);
    }
}

static void numbers_and_decays_are_bounded(void **state) {
    (void)state;
    random_t random = test_random(0);
    field_t field = field_default(SLICE("x"), FIELD_FLOAT);
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t bits = round % 10 ? 1 + random_below(&random, 40) : 1024;
        double ends[] = {any_number(&random, bits), any_number(&random, bits)};
        double least = MINIMUM(ends[0], ends[1]);
        double most = round % 50 ? MAXIMUM(ends[0], ends[1]) : least;
        double mean = least + (most / 2 - least / 2) * pow(random_unit(&random), 8);
        boost_t boost = {.half_life = fabs(any_number(&random, bits)) + 0x1p-10};
        boost_set_range(&boost, (value_range_t){least, mean, most});
        signal_t signal = {.kind = &NUMBER_SIGNAL, .boost = &boost, .field = &field};
        check_numbers(&signal, &random, bits);
        signal.kind = &DECAY_SIGNAL;
        check_numbers(&signal, &random, bits);
    }
}

static void distances_are_bounded(void **state) {
    (void)state;
    random_t random = test_random(1);
    for (int round = 0; round < ROUNDS; round++) {
        boost_t boost = {.origin = 180 * random_unit(&random) - 90,
                         .longitude = 360 * random_unit(&random) - 180,
                         .half_life = ldexp(1, round % 24)};
        signal_t signal = {.kind = &DISTANCE_SIGNAL, .boost = &boost};
        DISTANCE_SIGNAL.prepare(&signal);
        for (size_t i = 0; i < VALUES; i++) {
            double reach = boost.half_life / 3e4;
            double lat = fmax(-90, fmin(90, boost.origin + any_number(&random, 1) * reach));
            double lon = remainder(boost.longitude + any_number(&random, 1) * reach, 360);
            double size = i % 2 ? reach : 360;
            enclosure_t around = {{.point = {fmax(-90, lat - random_unit(&random) * size),
                                             fmax(-180, lon - random_unit(&random) * size)}},
                                  {.point = {fmin(90, lat + random_unit(&random) * size),
                                             fmin(180, lon + random_unit(&random) * size)}}};
            assert_bounded(&signal, (signal_value_t){.point = {lat, lon}}, around, 0.15);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_and_decays_are_bounded),
        cmocka_unit_test(distances_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
