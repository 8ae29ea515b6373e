/* A signal's quick bound and its region, against its exact value. */
#include <math.h>

#include "core/search/boost/signal.h"
#include "tests/support/support.h"

enum { ROUNDS = 300 };

/* Of either sign, and of any size up to 2^bits. */
static double any_number(random_t *random, uint32_t bits) {
    return ldexp(2 * random_unit(random) - 1, (int)random_below(random, bits));
}

static void assert_bounded(const signal_t *signal, signal_value_t value, double bound,
                           double slack) {
    double exact = signal->kind->of(signal, value);
    require(exact >= 0 && exact <= 1, "%a is no signal", exact);
    require(exact <= bound && bound <= exact + slack, "%a is not just above %a", bound, exact);
}

static void check_numbers(signal_t *signal, random_t *random, uint32_t bits) {
    if (signal->kind->prepare) {
        signal->kind->prepare(signal);
    }
    const value_range_t *range = &signal->boost->range;
    enclosures_t values;
    for (size_t i = 0; i < SIGNAL_BATCH; i++) {
        values.least[i] = values.most[i] = i ? any_number(random, bits) : signal->boost->origin;
    }
    double bounds[SIGNAL_BATCH];
    signal->kind->bound(signal, &values, SIGNAL_BATCH, bounds);
    double least = 1 - random_unit(random);
    interval_t cells = signal->kind->region(signal, least).cells;
    for (size_t i = 0; i < SIGNAL_BATCH; i++) {
        signal_value_t value = {values.least[i]};
        assert_bounded(signal, value, bounds[i], range->least < range->most ? 0.01 : 1);
        uint64_t cell = cell_of_float(value.number);
        assert_int_equal(cell >= cells.least && cell <= cells.most,
                         signal->kind->of(signal, value) >= least);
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
        point_t points[SIGNAL_BATCH];
        enclosures_t values[2];
        for (size_t i = 0; i < SIGNAL_BATCH; i++) {
            double reach = boost.half_life / 3e4;
            double lat = fmax(-90, fmin(90, boost.origin + any_number(&random, 1) * reach));
            double lon = remainder(boost.longitude + any_number(&random, 1) * reach, 360);
            points[i] = (point_t){lat, lon};
            values[0].least[i] = fmax(-90, lat - random_unit(&random) * reach / 1000);
            values[1].least[i] = fmax(-180, lon - random_unit(&random) * reach / 1000);
            values[0].most[i] = lat;
            values[1].most[i] = lon;
        }
        double bounds[SIGNAL_BATCH];
        DISTANCE_SIGNAL.bound(&signal, values, SIGNAL_BATCH, bounds);
        region_t region = DISTANCE_SIGNAL.region(&signal, 0.5);
        for (size_t i = 0; i < SIGNAL_BATCH; i++) {
            signal_value_t value = {.point = points[i]};
            assert_bounded(&signal, value, bounds[i], 0.15);
            bool is_inside =
                intervals_contain((intervals_t){&region.cells, 1}, cell_of_float(points[i].lat)) &&
                intervals_contain((intervals_t){region.longitudes, region.longitude_count},
                                  cell_of_float(points[i].lon));
            assert_true(is_inside || DISTANCE_SIGNAL.of(&signal, value) < 0.5);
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
