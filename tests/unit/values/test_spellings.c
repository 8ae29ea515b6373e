#include <math.h>

#include "core/values/blank.h"
#include "core/values/figure.h"
#include "core/values/numeral.h"
#include "core/values/point.h"
#include "core/values/printed.h"
#include "core/values/written_date.h"
#include "tests/support/support.h"

static void blanks_are_known(void **state) {
    (void)state;
    static const char *const blanks[] = {"",     " \t", "\u00a0", "NaN", " n/a ", "#N/A",   "NULL",
                                         "None", "NaT", "\\N",    "-",   "<NA>",  "#DIV/0!"};
    static const char *const values[] = {"0", "no", "nana", "n", "-1", "#1", "unknown"};
    for (size_t i = 0; i < COUNT_OF(blanks); i++) {
        require(text_is_blank(slice_of(blanks[i])), "%s is no blank", blanks[i]);
    }
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        require(!text_is_blank(slice_of(values[i])), "%s is a blank", values[i]);
    }
}

static const char *describe_numeral(const char *text) {
    numeral_t numeral;
    if (!numeral_parse(slice_of(text), &numeral)) {
        return "none";
    }
    value_t point = numeral_value(&numeral, MARK_POINT);
    value_t comma = numeral_value(&numeral, MARK_COMMA);
    return arena_printf(test_arena(), "%s%s%s%s%s", test_print(&point), numeral.open ? " or " : "",
                        numeral.open ? test_print(&comma) : "", numeral.unit ? " unit" : "",
                        numeral.is_code ? " code" : "")
        .data;
}

static void numbers_are_read(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {" 96 ", "96"},
        {"-9223372036854775808", "-9223372036854775808"},
        {"1,200.75", "1200.75"},
        {"1 200,75", "1200.75"},
        {"1\u00a0200,75", "1200.75"},
        {"1\u202f200", "1200"},
        {"1.200,75", "1200.75"},
        {"1'200.75", "1200.75"},
        {"1\u2019200", "1200"},
        {"1.234.567", "1234567"},
        {"12,34,567.5", "1234567.5"},
        {"0,125", "0.125"},
        {"1234.567", "1234.567"},
        {".5", "0.5"},
        {"\uff19\uff16\uff0e\uff15", "96.5"},
        {"1.5E+03", "1500.0"},
        {"1,5e3", "1500.0"},
        {"\u22125", "-5"},
        {"(1,200.50)", "-1200.5"},
        {"12.50-", "-12.5"},
        {"+1.5", "1.5"},
        {"-$5", "-5 unit"},
        {"$-5", "-5 unit"},
        {"$ (5.25)", "-5.25 unit"},
        {"($5)", "-5 unit"},
        {"R$ 1.200,00", "1200.0 unit"},
        {"12,50\u00a0\u20ac", "12.5 unit"},
        {"12.5 %", "12.5 unit"},
        {"1.234", "1.234 or 1234"},
        {"-1,200", "-1200 or -1.2"},
        {"007", "7 code"},
        {"+33", "33 code"},
        {"12e3", "12000.0 code"},
        {"+33 612 345 678", "33612345678 code"},
    };
    static const char *const others[] = {
        "",
        "-",
        ".",
        "$",
        "(5",
        "5)",
        "- 5",
        "$5%",
        "1.2.3",
        "1,23,4",
        "12 34",
        "1,2,3",
        "1 2.5",
        "0,123,456",
        "1990-",
        "5 kg",
        "0x10",
        "1e999",
        "1e",
        "1.200,300.5",
        "192.168.100.200",
        "12345678901234567890",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(describe_numeral(cases[i][0]), cases[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        require(!numeral_parse(slice_of(others[i]), &(numeral_t){0}), "%s is read", others[i]);
    }
}

static int64_t time_of(const char *iso) {
    date_t date;
    require(date_parse(slice_of(iso), &date), "%s is not ISO 8601", iso);
    return date.time_us;
}

static void dates_are_read(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"Mar 03 1994", "1994-03-03"},
        {"March 3rd, 1994", "1994-03-03"},
        {"Sept. 3, 1994", "1994-09-03"},
        {"3rd of March 1994", "1994-03-03"},
        {"03-MAR-94", "1994-03-03"},
        {"03MAR2024", "2024-03-03"},
        {"Thursday, March 3, 1994", "1994-03-03"},
        {"1994-Mar-03", "1994-03-03"},
        {"2004/05/13", "2004-05-13"},
        {"2004-5-3", "2004-05-03"},
        {"2004.05.03", "2004-05-03"},
        {"18.10.1851", "1851-10-18"},
        {"13/04/2024", "2024-04-13"},
        {"4/13/24", "2024-04-13"},
        {"05-05-2024", "2024-05-05"},
        {"12/31/9999", "9999-12-31"},
        {"4/13/2024 12:05 AM", "2024-04-13T00:05"},
        {"4/13/2024, 12:05:09\u202fPM", "2024-04-13T12:05:09"},
        {"April 13, 2024 at 3 p.m.", "2024-04-13T15:00"},
        {"13.04.24 9:30", "2024-04-13T09:30"},
        {"2024-04-13 09:30:00.25 UTC", "2024-04-13T09:30:00.25"},
        {"2024-04-13 09:30:00 +0530", "2024-04-13T04:00"},
        {"2024-04-13 09:30:00 -0400 EDT", "2024-04-13T13:30"},
        {"Sat, 13 Apr 2024 09:30:00 -0330", "2024-04-13T13:00"},
        {"Sat, 13 Apr 2024 09:30:00 GMT", "2024-04-13T09:30"},
        {"Sunday, 06-Nov-94 08:49:37 GMT", "1994-11-06T08:49:37"},
        {"Sun Nov  6 08:49:37 1994", "1994-11-06T08:49:37"},
        {"Wed Dec 17 07:37:16 1997 PST", "1997-12-17T15:37:16"},
        {"Wed Oct 10 20:19:24 +0000 2018", "2018-10-10T20:19:24"},
        {"Wed Oct 10 20:19:24 CEST 2018", "2018-10-10T18:19:24"},
        {"Sat Apr 13 2024 09:30:00 GMT+0200 (Central European Summer Time)", "2024-04-13T07:30"},
        {"10/Oct/2000:13:55:36 -0700", "2000-10-10T20:55:36"},
    };
    static const char *const others[] = {
        "1.2.3",
        "10.11.12",
        "1.13.24",
        "2024.1.5",
        "5.1.2600",
        "13-04-24",
        "13/04/55",
        "2023-02-29",
        "31/04/2024",
        "13/13/2024",
        "01/02/2024",
        "March 2024",
        "May 5",
        "13/04-2024",
        "2024-00-10",
        "20240413",
        "Marsh 3 1994",
        "2024-04-13 25:00",
        "4/13/2024 13:00 PM",
        "2024-04-13 09:30 IST",
        "2024-04-13 and later",
    };
    date_t date;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        require(written_date_parse_plain(slice_of(cases[i][0]), &date) &&
                    date.time_us == time_of(cases[i][1]) &&
                    date.whole_day == !strchr(cases[i][1], 'T'),
                "%s is not %s", cases[i][0], cases[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        require(!written_date_parse_plain(slice_of(others[i]), &date), "%s is read", others[i]);
    }
}

static void an_order_reads_a_date_or_refuses_it(void **state) {
    (void)state;
    written_date_t written;
    date_t date;
    assert_true(written_date_parse(SLICE("01/02/2024"), &written));
    assert_true(written_date_in_order(&written, ORDER_DAY_FIRST, &date));
    assert_int_equal(date.time_us, time_of("2024-02-01"));
    assert_true(written_date_in_order(&written, ORDER_MONTH_FIRST, &date));
    assert_int_equal(date.time_us, time_of("2024-01-02"));
    assert_true(written_date_parse(SLICE("13/02/2024"), &written));
    assert_false(written_date_in_order(&written, ORDER_MONTH_FIRST, &date));
}

static void the_size_of_a_time_tells_its_unit(void **state) {
    (void)state;
    static const char *const same[] = {"20240301",      "1709251200",       "1709251200.0",
                                       "1709251200000", "1709251200000000", "1709251200000000000"};
    static const char *const others[] = {"0", "2024", "45352", "20241301", "17092512000", "1e300"};
    int64_t time_us;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        value_t number = test_json("%s", same[i]);
        assert_true(date_of_number(&number, EPOCH_UNKNOWN, &time_us));
        assert_int_equal(time_us, time_of("2024-03-01"));
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        value_t number = test_json("%s", others[i]);
        assert_false(date_of_number(&number, EPOCH_UNKNOWN, &time_us));
    }
    value_t number = value_int(-2);
    assert_true(date_of_number(&number, EPOCH_MILLISECONDS, &time_us) && time_us == -2000);
    number = value_float(45352.3958333333);
    assert_true(date_of_number(&number, EPOCH_EXCEL, &time_us));
    assert_int_equal(time_us, time_of("2024-03-01T09:30"));
    number = value_int(1709251200000);
    assert_false(date_of_number(&number, EPOCH_SECONDS, &time_us));
}

static void printed_values_are_read(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"['a', \"O'Neil\", 'b\\'\\xe9\\u20ac\\n']", "['a','O'Neil','b'é€\\n']"},
        {"['a' 'b']", "['a','b']"},
        {"[ 0.1 -2.e-03\n  1. ]", "[0.1,-0.002,1.0]"},
        {"[[1 2]\n [3 4]]", "[[1,2],[3,4]]"},
        {"[np.float32(0.5), np.str_('a')]", "[0.5,'a']"},
        {"array([0.5, 1. ], dtype=float32)", "[0.5,1.0]"},
        {"[True, None, nan]", "[true,null,null]"},
        {"{'lat': 1, 'lon': 2}", "{'lat':1,'lon':2}"},
    };
    static const char *const others[] = {
        "[citation needed]", "[1] Smith", "['a'",   "[...]", "[1,,2]", "[007]",
        "['a''b']",          "['\\",      "[12-15]"};
    value_t value;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(printed_parse(slice_of(cases[i][0]), &value, test_arena()), PRINTED_VALUE);
        assert_string_equal(test_print(&value), cases[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        require(!printed_parse(slice_of(others[i]), &value, test_arena()), "%s is read", others[i]);
    }
    assert_int_equal(printed_parse(SLICE("[0.1 0.2 ... 0.9]"), &value, test_arena()),
                     PRINTED_IN_PART);
}

static void points_are_read(void **state) {
    (void)state;
    enum { SURE = 6 };
    static const char *const same[] = {
        "{'lat':57.64911,'lng':10.40744}",
        "{'Longitude':'10.40744','Latitude':'57,64911'}",
        "{'type':'Point','coordinates':[10.40744,57.64911,12]}",
        "'POINT (10.40744 57.64911)'",
        "'SRID=4326;POINT(10.40744 57.64911)'",
        "'point z (10.40744 57.64911 3)'",
        "'57.64911, 10.40744'",
        "[10.40744,57.64911]",
        "'u4pruydqqvj'",
    };
    static const char *const others[] = {
        "{'lat':91,'lon':0}",
        "{'lat':1,'lon':2,'name':'x'}",
        "{'lat':1,'latitude':2}",
        "'Paris'",
        "'75001'",
        "'POINT (1)'",
        "'POINT EMPTY'",
        "[1]",
    };
    point_t point;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        value_t value = test_json("%s", same[i]);
        assert_int_equal(point_read(&value, &point), i < SURE);
        require(point_read_loosely(&value, &point) && fabs(point.lat - 57.64911) < 1e-5 &&
                    fabs(point.lon - 10.40744) < 1e-5,
                "%s is misread", same[i]);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        value_t value = test_json("%s", others[i]);
        require(!point_read_loosely(&value, &point), "%s is read", others[i]);
    }
}

/* Each text has a block of its own, so that the sanitizer sees a read past its end. */
static void any_text_is_read_within_its_bounds(void **state) {
    (void)state;
    static const char *const pieces[] = {
        "1", "02", "13", "2024", "345", ".", ",",  "/",   "-",   ":",     " ",
        "+", "(",  ")",  "e",    "$",   "€", "%",  "Mar", "Mon", "PM",    "Z",
        "T", "[",  "]",  "{",    "}",   "'", "\\", "x",   "np.", "POINT",
    };
    random_t random = test_random(0);
    arena_t arena = {0};
    unsigned numbers = 0;
    for (int round = 0; round < 30000; round++) {
        buffer_t built = {0};
        while (!built.data || random_below(&random, 5)) {
            buffer_append_slice(&built, slice_of(pieces[random_below(&random, COUNT_OF(pieces))]));
        }
        char *copy = memcpy(zalloc(built.size), built.data, built.size);
        value_t text = value_text((slice_t){copy, built.size});
        bool has_digit = strpbrk(arena_copy(test_arena(), text.text).data, "0123456789");
        assert_true(has_digit || figure_of(text.text) == FIGURE_NONE);
        bool is_number = numeral_parse(text.text, &(numeral_t){0});
        int kinds = is_number + written_date_parse(text.text, &(written_date_t){0}) +
                    text_is_blank(text.text) + point_read(&text, &(point_t){0}) +
                    (printed_parse(text.text, &(value_t){0}, &arena) != PRINTED_NOTHING);
        require(kinds <= 1, "%.*s is of two kinds", SLICE_ARGS(text.text));
        numbers += is_number;
        free(copy);
        buffer_free(&built);
        arena_reset(&arena);
    }
    arena_free(&arena);
    assert_true(numbers > 100);
}

static void figures_are_told_from_other_text(void **state) {
    (void)state;
    static const char *const texts[] = {
        [FIGURE_NONE] = "whale|10B|ISO 9001|12 Main Street|John 3:16|May report "
                        "2024|2024-001|A100|+33 1 23 45 67 89|007|",
        [FIGURE_VERSION] = "1.2.3|10.0.0.1|",
        [FIGURE_ORDERED] = "09:30|23:59:59|2024-01|2024-Q1|",
        [FIGURE_UNORDERED] = "Jan 2024|Jan-24|01/2024|1. Mai 2023|3 maja 2024|März 2024|Q1 "
                             "2024|2024年3月5日|Tue Mar  5 10:00:00 IST 2024|31.02.24|9:30|10:30 "
                             "AM|100 USD|USD 5.00|5,00 kr|$1.2M|250ml|30 km/h|+5|",
    };
    for (figure_t figure = 0; figure < COUNT_OF(texts); figure++) {
        for (const char *text = texts[figure]; *text; text = strchr(text, '|') + 1) {
            slice_t one = {text, strcspn(text, "|")};
            require(figure_of(one) == figure, "%.*s is misjudged", SLICE_ARGS(one));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_are_told_from_other_text),
        cmocka_unit_test(blanks_are_known),
        cmocka_unit_test(numbers_are_read),
        cmocka_unit_test(dates_are_read),
        cmocka_unit_test(an_order_reads_a_date_or_refuses_it),
        cmocka_unit_test(the_size_of_a_time_tells_its_unit),
        cmocka_unit_test(printed_values_are_read),
        cmocka_unit_test(points_are_read),
        cmocka_unit_test(any_text_is_read_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
