#include <unistr.h>

#include "core/search/highlight/highlight.h"
#include "tests/unit/search/keyword_harness.h"

static value_t highlight(const char *query, value_t document) {
    const schema_t *schema =
        fixture_schema("{'fields': {'body': {'type': 'text'}, 'about.title': {'type': 'text'}}}");
    document_t parsed = fixture_document(schema, "a", document);
    view_t view = fixture_view(schema, &parsed, 1, NULL);
    keyword_plan_t plan;
    keyword_request_t request = {.query = slice_of(query)};
    assert_ok(keyword_compile(&plan, &request, schema, &err));
    keyword_weigh(&plan, &view);
    highlighter_t *highlighter;
    slice_t fields[] = {SLICE("body"), SLICE("about.title"), SLICE("body")};
    assert_ok(highlighter_new(&highlighter, &plan, schema, fields, COUNT_OF(fields), &err));
    value_t first = highlighter_mark(highlighter, &document, test_arena());
    value_t again = highlighter_mark(highlighter, &document, test_arena());
    assert_string_equal(test_print(&first), test_print(&again));
    highlighter_destroy(&highlighter);
    return first;
}

static void assert_highlights(const char *query, const char *document, const char *expected) {
    value_t found = highlight(query, test_json("%s", document));
    value_t wanted = test_json("%s", expected);
    assert_string_equal(test_print(&found), test_print(&wanted));
}

static void ranges_count_code_points_and_snippets_are_escaped(void **state) {
    (void)state;
    assert_highlights("tur", "{'body': '😀 Große Tür'}",
                      "{'body': [{'snippet': '😀 Große <mark>Tür</mark>', 'ranges': [[8, 11]]}]}");
    assert_highlights("b o\\'neil", "{'body': '<b>&\\' O\\u0027Neil'}",
                      "{'body': [{'snippet': '&lt;<mark>b</mark>&gt;&amp;&quot; "
                      "<mark>O&#39;Neil</mark>', 'ranges': [[1, 2], [6, 12]]}]}");
    assert_highlights("北京", "{'body': '東京と北京'}",
                      "{'body': [{'snippet': '東京と<mark>北京</mark>', 'ranges': [[3, 5]]}]}");
}

static void assert_snippet(const char *query, const char *text, const char *expected) {
    value_t found = highlight(query, test_json("{'body': '%s'}", text));
    assert_slice(value_get(value_get(&found, "body")->items, "snippet")->text, expected);
}

static void parts_and_joined_forms_are_marked_by_their_own_bytes(void **state) {
    (void)state;
    assert_snippet("logger", "log.getLoggers()", "log.get<mark>Loggers</mark>()");
    assert_snippet("get getlogger logger", "log.getLogger", "log.<mark>getLogger</mark>");
    assert_snippet("wifi fi", "a Wi-Fi b", "a <mark>Wi-Fi</mark> b");
    assert_snippet("\"x go\"", "x go_go go", "<mark>x</mark> <mark>go</mark>_<mark>go</mark> go");
}

static void a_snippet_shows_a_part_of_a_word_that_is_too_long_for_it(void **state) {
    (void)state;
    const char *text = arena_printf(test_arena(), "%0400d %0120d_cat_%0120d z", 0, 0, 0).data;
    assert_snippet("cat", text, "<mark>cat</mark>");
}

static void only_what_was_sought_in_the_field_is_marked(void **state) {
    (void)state;
    const char *document = "{'body': 'Dogs ran', 'about': {'title': 'dog runway'}}";
    assert_highlights("body:dog OR NOT (ran runway)", document,
                      "{'body': [{'snippet': '<mark>Dogs</mark> ran', 'ranges': [[0, 4]]}]}");
    assert_highlights("ru*", document,
                      "{'about.title': [{'snippet': 'dog <mark>runway</mark>',"
                      "'ranges': [[4, 10]]}]}");
    assert_highlights("cat", document, "{}");
}

static void a_phrase_is_marked_where_it_occurs(void **state) {
    (void)state;
    assert_highlights("\"a b\"", "{'body': ['b a', 'b', 'a x b a b']}",
                      "{'body': [{'snippet': 'a x b <mark>a</mark> <mark>b</mark>',"
                      "'ranges': [[6, 7], [8, 9]], 'index': 2}]}");
    assert_highlights("\"a a\"~1", "{'body': 'a x x a x a'}",
                      "{'body': [{'snippet': 'a x x <mark>a</mark> x <mark>a</mark>',"
                      "'ranges': [[6, 7], [10, 11]]}]}");
}

/* The code points of `text` that a [start, end] names. */
static slice_t cut(slice_t text, const value_t *range) {
    const char *ends[2] = {text.data, text.data};
    for (size_t side = 0; side < 2; side++) {
        for (int64_t i = 0; i < range->items[side].integer; i++) {
            ends[side] += u8_strmblen((const uint8_t *)ends[side]);
        }
    }
    return (slice_t){ends[0], (size_t)(ends[1] - ends[0])};
}

static void a_long_value_gives_its_best_passages_in_whole_words(void **state) {
    (void)state;
    buffer_t body = {0};
    for (unsigned i = 1; i <= 1000; i++) {
        buffer_printf(&body, "%s ", i % 100 == 0 ? "Tür" : i == 902 ? "rare" : "größer");
    }
    value_t found = highlight("tur rare", test_json("{'body': '%s'}", body.data));
    const value_t *snippets = value_get(&found, "body");
    assert_int_equal(snippets->count, 5);
    for (size_t i = 0; i < snippets->count; i++) {
        const value_t *ranges = value_get(&snippets->items[i], "ranges");
        assert_int_equal(ranges->count, i == 4 ? 2 : 1);
        assert_slice(cut(buffer_slice(&body), &ranges->items[0]), "Tür");
        slice_t shown = cut(buffer_slice(&body), value_get(&snippets->items[i], "span"));
        assert_in_range(shown.size, 180, 200);
        assert_true(shown.data[-1] == ' ' && shown.data[shown.size] == ' ');
        assert_int_equal(value_get(&snippets->items[i], "snippet")->text.size,
                         shown.size + ranges->count * strlen("<mark></mark>"));
    }
    buffer_free(&body);
}

static void a_text_of_nothing_but_marks_is_cut_too(void **state) {
    (void)state;
    buffer_t body = {0};
    for (unsigned i = 0; i < 5000; i++) {
        buffer_printf(&body, "猫");
    }
    value_t found = highlight("猫猫", test_json("{'body': '%s'}", body.data));
    const value_t *snippets = value_get(&found, "body");
    assert_int_equal(snippets->count, 5);
    assert_string_equal(test_print(value_get(&snippets->items[1], "ranges")), "[[166,332]]");
    assert_string_equal(test_print(value_get(&snippets->items[1], "span")), "[166,332]");
    buffer_free(&body);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_count_code_points_and_snippets_are_escaped),
        cmocka_unit_test(parts_and_joined_forms_are_marked_by_their_own_bytes),
        cmocka_unit_test(a_snippet_shows_a_part_of_a_word_that_is_too_long_for_it),
        cmocka_unit_test(only_what_was_sought_in_the_field_is_marked),
        cmocka_unit_test(a_phrase_is_marked_where_it_occurs),
        cmocka_unit_test(a_long_value_gives_its_best_passages_in_whole_words),
        cmocka_unit_test(a_text_of_nothing_but_marks_is_cut_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
