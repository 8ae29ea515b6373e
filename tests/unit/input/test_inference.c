#include <unistd.h>

#include "tests/unit/input/ingest.h"

#define SEVEN "0.5,1,1,1,1,1,1"
#define EIGHT SEVEN ",1"

static void types_follow_from_all_the_values_in_any_order(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"1", "null", "a:int"},
        {"1", "2.5", "a:float"},
        {"[1,2]", "3", "a:int"},
        {"true", "[false]", "a:bool"},
        {"'2024-02-29'", "'2024-03-01T00:30:00+02:00'", "a:date"},
        {"'2024-02-29'", "'2023-02-29'", "a:text+"},
        {"'03/04/2024'", "'01/02/2024'", "a:text+"},
        {"1", "'x'", "a:text+"},
        {"1", "true", "a:text+"},
        {"{'lat':1,'lon':2}", "[{'lon':3.5,'lat':4}]", "a:geo"},
        {"{'b':1}", "[{'c':'x'}]", "a.b:int a.c:text+"},
        {"[" SEVEN "]", "[" SEVEN "]", "a:float"},
        {"[" EIGHT "]", "[[" EIGHT "],[" EIGHT "]]", "a:vector8"},
        {"[" EIGHT "]", "[]", "a:vector8"},
        {"[" EIGHT "]", "[1,2]", "a:float"},
        {"null", "[]", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t first = 0; first < 2; first++) {
            slice_t values = arena_printf(test_arena(), "[{'a':%s},{'a':%s}]", cases[i][first],
                                          cases[i][1 - first]);
            assert_string_equal(ingest(.values = values.data).fields, cases[i][2]);
        }
    }
}

static void cells_that_a_number_would_alter_stay_text(void **state) {
    (void)state;
    static const char *const cells[] = {
        "007",  "+33",   "12345678901234567890", "12e34", "00.5", "5.", "1e999",
        "0x10", "1.2.3", "10.100.200.100",       "1990-"};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        slice_t file = arena_printf(test_arena(), "id,a\n1,%s\n2,1.50\n", cells[i]);
        slice_t expected =
            arena_printf(test_arena(), "{'id':'1','a':'%s'} {'id':'2','a':'1.50'}", cells[i]);
        assert_string_equal(ingest(.files = {file_of_bytes("a.csv", file)}).documents,
                            expected.data);
    }
}

static void cells_take_their_fields_type(void **state) {
    (void)state;
    ingested_t got =
        ingest(CSV("id,b,d,f,i\n1,TRUE,2024-02-29,1e-05,-3\n2,False,1969-12-31 23:59,.5,0\n"));
    assert_string_equal(got.fields, "b:bool d:date f:float i:int");
    assert_string_equal(got.documents, "{'id':'1','b':true,'d':'2024-02-29','f':1e-05,'i':-3} "
                                       "{'id':'2','b':false,'d':'1969-12-31 23:59','f':0.5,'i':0}");
    got = ingest(CSV("id,b,i,k\n1,1,007,12\n"),
                 .schema = "{'fields':{'b':{'type':'bool'},'i':{'type':'int'},"
                           "'k':{'type':'keyword'}}}");
    assert_string_equal(got.documents, "{'id':'1','b':true,'i':7,'k':'12'}");
}

static void strings_of_any_length_filter(void **state) {
    (void)state;
    const char *longer = arena_printf(test_arena(), "[{'a':'%0257d'}]", 1).data;
    ingested_t got = ingest(.values = arena_printf(test_arena(), "[{'a':'%0256d'}]", 1).data);
    assert_string_equal(got.fields, "a:text+");
    assert_string_equal(ingest(.values = longer).fields, "a:text+");
    assert_string_equal(ingest(.values = longer, .stored = &got.schema).fields, "a:text+");
}

static void an_int_widens_only_where_nothing_is_lost(void **state) {
    (void)state;
    schema_t narrow = ingest(.values = "[{'n':1}]").schema;
    assert_string_equal(ingest(CSV("n\n1.5\n"), .stored = &narrow).fields, "n:float");
    assert_string_equal(ingest(CSV("n\n007\n"), .stored = &narrow).fields, "n:text+");
    assert_refused(STATUS_INVALID, "field \"n\" is of type int", CSV("n\n1.5\n"),
                   .schema = "{'fields':{'n':{'type':'int'}}}");

    schema_t wide = ingest(.values = "[{'n':9007199254740993}]", .stored = &narrow).schema;
    wide = ingest(.values = "[{'n':2}]", .stored = &wide).schema;
    assert_string_equal(ingest(CSV("n\n1\n1.5\n"), .stored = &wide).fields, "n:text+");
    assert_string_equal(ingest(.values = "[{'n':0.5},{'n':9007199254740993}]").fields, "n:text+");
}

static void dates_are_never_guessed(void **state) {
    (void)state;
    ingested_t got = ingest(CSV("id,d\na,2024-03-01T00:30:00+02:00\nb,2024-02-29T12:00:00Z\n"
                                "c,1969-12-31T23:59:59Z\n"));
    assert_string_equal(got.fields, "d:date");
    assert_string_equal(ingest(CSV("id,d\nx,2023-02-29\n"), .stored = &got.schema).fields,
                        "d:text+");
    got = ingest(CSV("id,d\nx,03/04/2024\n"), .stored = &got.schema);
    assert_string_equal(got.fields, "d:text+");
    got = ingest(CSV("id,d\nx,04/13/2024\n"), .stored = &got.schema);
    assert_slice(field_describe(got.schema.fields, test_arena()), "date (mdy)");

    const char *declared = "{'fields':{'d':{'type':'date'}}}";
    assert_refused(STATUS_INVALID, "a.csv line 2, id \"x\": field \"d\" is of type date",
                   CSV("id,d\nx,2023-02-29\n"), .schema = declared);
    assert_refused(STATUS_INVALID, "--date-order", CSV("id,d\nx,03/04/2024\n"), .schema = declared);
    got = ingest(CSV("id,d\nx,03/04/2024\ny,13/04/2024\n"), .schema = declared);
    assert_refused(STATUS_INVALID, "takes dates with the day first, not \"04/13/2024\"",
                   CSV("id,d\nx,04/13/2024\n"), .stored = &got.schema);
}

static void a_wrong_dimension_names_the_row_and_both_lengths(void **state) {
    (void)state;
    assert_refused(STATUS_INVALID,
                   "batch document 2, id \"b\": field \"v\": expected a vector of 4 dimensions, "
                   "found 3",
                   .values = "[{'id':'a','v':[1,0,0,0]},{'id':'b','v':[1,0,0]}]",
                   .schema = "{'fields':{'v':{'type':'vector','dimensions':4}}}");
    assert_refused(
        STATUS_INVALID, "document 1: field \"v\" has a vector of length 7, but other rows have 8",
        .values = "[{'v':[" SEVEN "]},{'v':[" EIGHT "]},{'v':[" EIGHT "]},{'v':[" EIGHT "]}]");
#define FIFTY_SIX EIGHT "," EIGHT "," EIGHT "," EIGHT "," EIGHT "," EIGHT "," EIGHT
    assert_refused(STATUS_INVALID,
                   "document 2: field \"v\" has a vector of length 63, but other rows have 64",
                   .values = "[{'v':[" FIFTY_SIX "," EIGHT "]},{'v':[" FIFTY_SIX "," SEVEN "]}]");
    assert_refused(STATUS_INVALID, "document 2: field \"v\"",
                   .values =
                       "[{'v':[" FIFTY_SIX "," EIGHT "]},{'v':[" FIFTY_SIX "," SEVEN ",null]}]");
}

static const char *shared_file(const char *name) {
    int root = (int)(strlen(__FILE__) - strlen("tests/unit/input/test_inference.c"));
    const char *path =
        arena_printf(test_arena(), "%.*s../shared/data/%s", root, __FILE__, name).data;
    if (access(path, R_OK)) {
        print_message("skipped without %s\n", path);
        skip();
    }
    return path;
}

static void cities_load_with_no_schema(void **state) {
    (void)state;
    ingested_t got = ingest(.files = {shared_file("cities/cities.csv")});
    assert_int_equal(got.rows, 23461);
    assert_string_equal(got.fields,
                        "alternate_names:text+ ascii_name:text+ country:text+ lat:float "
                        "location:geo lon:float modified:date name:text+ "
                        "population:int timezone:text+");
    assert_non_null(strstr(got.documents, "'country':'NA'"));
}

static void the_factbook_loads_with_no_schema(void **state) {
    (void)state;
    ingested_t got = ingest(.files = {shared_file("factbook/factbook.jsonl")});
    assert_int_equal(got.rows, 260);
    assert_non_null(
        strstr(got.fields, " kind:text+ location:geo name_origin:text+ population:int "));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_follow_from_all_the_values_in_any_order),
        cmocka_unit_test(cells_that_a_number_would_alter_stay_text),
        cmocka_unit_test(cells_take_their_fields_type),
        cmocka_unit_test(strings_of_any_length_filter),
        cmocka_unit_test(an_int_widens_only_where_nothing_is_lost),
        cmocka_unit_test(dates_are_never_guessed),
        cmocka_unit_test(a_wrong_dimension_names_the_row_and_both_lengths),
        cmocka_unit_test(cities_load_with_no_schema),
        cmocka_unit_test(the_factbook_loads_with_no_schema),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
