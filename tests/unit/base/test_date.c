#include <time.h>

#include "core/base/date.h"
#include "tests/support/support.h"

static date_t parsed(const char *text) {
    date_t date;
    require(date_parse(slice_of(text), &date), "%s is refused", text);
    return date;
}

static void times_come_back_in_utc(void **state) {
    (void)state;
    static const char *const pairs[][2] = {
        {"2024-03-01T00:30:00+02:00", "2024-02-29T22:30:00Z"},
        {"1969-12-31T23:59:59.5Z", "1969-12-31T23:59:59.500Z"},
        {"2024-02-29 12:00", "2024-02-29T12:00:00Z"},
        {"2024-02-29t12:00:00,123456789-0330", "2024-02-29T15:30:00.123456Z"},
        {"2024-02-29T12:00-05", "2024-02-29T17:00:00Z"},
        {"0000-01-01", "0000-01-01T00:00:00Z"},
        {"9999-12-31T23:59:59.999999z", "9999-12-31T23:59:59.999999Z"},
    };
    buffer_t text = {0};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        text.size = 0;
        date_append(&text, parsed(pairs[i][0]).time_us);
        assert_slice(buffer_slice(&text), pairs[i][1]);
    }
    buffer_free(&text);
    assert_true(parsed("1969-12-31T23:59:59Z").time_us == -SECOND_US);
    assert_true(date_day(-1) == -1);
    assert_true(parsed("2024-02-29").whole_day);
    assert_false(parsed("2024-02-29T00:00").whole_day);
}

static void nothing_is_guessed(void **state) {
    (void)state;
    static const char *const refused[] = {
        "",
        "2024",
        "2024-02",
        "20240229",
        "2023-02-29",
        "1900-02-29",
        "03/04/2024",
        "2024-00-10",
        "2024-13-01",
        "2024-01-00",
        "2024-04-31",
        "2024-1-1",
        "2024-01-01T",
        "2024-01-01T12",
        "2024-01-01Z",
        "2024-01-01T24:00",
        "2024-01-01T12:60",
        "2024-01-01T12:00:60",
        "2024-01-01T12:00:00.",
        "2024-01-01T12:00+",
        "2024-01-01T12:00+02:",
        "2024-01-01T12:00+020",
        "2024-01-01T12:00Zx",
        " 2024-01-01",
        "0000-01-01T00:00+01",
        "9999-12-31T23:59-01",
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        require(!date_parse(slice_of(refused[i]), &(date_t){0}), "%s is accepted", refused[i]);
    }
}

static void every_day_agrees_with_the_c_library(void **state) {
    (void)state;
    int64_t last = date_day(parsed("9999-12-31").time_us);
    for (int64_t day = date_day(parsed("0000-01-01").time_us); day <= last; day++) {
        time_t seconds = day * 86400;
        struct tm expected;
        gmtime_r(&seconds, &expected);
        civil_t civil = civil_from_day(day);
        require(civil.year == expected.tm_year + 1900 && civil.month == expected.tm_mon + 1 &&
                    civil.day == expected.tm_mday && civil_to_day(civil) == day,
                "day %lld", (long long)day);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_come_back_in_utc),
        cmocka_unit_test(nothing_is_guessed),
        cmocka_unit_test(every_day_agrees_with_the_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
