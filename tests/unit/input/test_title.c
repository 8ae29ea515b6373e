#include "tests/unit/input/ingest.h"

/* The title of `rows` documents. In `members`, # is a word of the row's own, and ~ is one of two.
 */
static const char *title_of(const char *members, unsigned rows, const schema_t *stored) {
    buffer_t values = {0};
    for (unsigned row = 0; row < rows; row++) {
        buffer_append_slice(&values, row ? SLICE(",{") : SLICE("[{"));
        for (const char *at = members; *at; at++) {
            unsigned word = *at == '#' ? row : row % 2;
            if (*at == '#' || *at == '~') {
                buffer_printf(&values, "wo%c%c%c", 'a' + word % 26, 'a' + word / 26 % 26,
                              'a' + word / 676);
            } else {
                buffer_append_byte(&values, (uint8_t)*at);
            }
        }
        buffer_append_byte(&values, '}');
    }
    buffer_append_byte(&values, ']');
    slice_t json = arena_copy(test_arena(), buffer_slice(&values));
    buffer_free(&values);
    return arena_copy(test_arena(), ingest(.values = json.data, .stored = stored).schema.title)
        .data;
}

static void usual_names_come_before_values(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"'city':'#','Product Name':'~'", "Product Name"},
        {"'name':'#','TITLE':'#'", "TITLE"},
        {"'title':'~','name':'#'", "name"},
        {"'title':'~','name':'~'", "title"},
        {"'title':7,'subject':'~'", "subject"},
        {"'names':'~','nam':'~','author':{'name':'~'}", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(title_of(cases[i][0], 20, NULL), cases[i][1]);
    }
    assert_string_equal(title_of("'name':'#'", 1, NULL), "name");
    ingested_t got =
        ingest(.values = "[{'title':'a','term':'b'}]", .schema = "{'suggest':{'field':'term'}}");
    assert_true(slice_is(got.schema.title, "term"));
}

static void values_name_rows_if_they_are_short_distinct_words(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"'kind':'~','town':'# #','mayor':'# #'", "town"},
        {"'url':'http://#/','mail':'#@host','code':'#-000000','town':'#'", "town"},
        {"'tags':['#','x#']", ""},
        {"'text':'# #'", ""},
        {"'passage_text':'# # # # # # # # # # # # #'", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(title_of(cases[i][0], 20, NULL), cases[i][1]);
    }
    assert_string_equal(title_of("'kind':'~','town':'#'", 2000, NULL), "town");
    assert_string_equal(title_of("'town':'#'", 9, NULL), "");
}

static void a_later_write_chooses_only_a_new_field_with_a_usual_name(void **state) {
    (void)state;
    schema_t stored = ingest(.values = "[{'town':'Oslo'}]").schema;
    assert_string_equal(title_of("'town':'#','mayor':'#'", 20, &stored), "");
    assert_string_equal(title_of("'town':'#','name':'#'", 20, &stored), "name");
    stored = ingest(.values = "[{'name':'Oslo'}]").schema;
    assert_string_equal(title_of("'title':'#'", 20, &stored), "name");
    stored.title = (slice_t){0};
    assert_string_equal(title_of("'name':'#'", 20, &stored), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_names_come_before_values),
        cmocka_unit_test(values_name_rows_if_they_are_short_distinct_words),
        cmocka_unit_test(a_later_write_chooses_only_a_new_field_with_a_usual_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
