#include "core/base/limits.h"
#include "tests/unit/search/keyword_harness.h"

static const schema_t *schema(void) {
    return fixture_schema("{'fields': {'body': {'type': 'text'}, 'year': {'type': 'int'},"
                          "'title': {'type': 'text', 'analyzer': 'standard'}}}");
}

static status_t compile(keyword_plan_t *plan, const char *text, const char *fields, match_t match,
                        failure_t *err) {
    keyword_request_t request = {
        .text = slice_of(text), .fields = test_json("%s", fields), .match = match};
    return keyword_compile(plan, &request, schema(), err);
}

static const char *search(view_t view, const char *text, const char *fields, match_t match) {
    keyword_plan_t plan;
    assert_ok(compile(&plan, text, fields, match, &err));
    return keyword_hits(&plan, view);
}

static const char *search_phrase(view_t view, const char *text, uint32_t slop) {
    keyword_plan_t plan;
    keyword_request_t request = {.query = arena_printf(test_arena(), "\"%s\"~%u", text, slop)};
    assert_ok(keyword_compile(&plan, &request, schema(), &err));
    return keyword_hits(&plan, view);
}

static void dead_rows_do_not_count(void **state) {
    (void)state;
    view_t view = fixture_view_json(schema(), "{'a': {'body': 'red'}, 'b': {'body': 'blue'},"
                                              "'c': {'body': 'red'}, 'd': {'body': 'red'}}");
    view = fixture_delete(view, schema(), (uint32_t[]){2, 3}, 2);
    assert_string_equal(search(view, "red blue", "null", MATCH_ANY), "a=0.69315 b=0.69315");
}

static void boosts_and_repeats_multiply(void **state) {
    (void)state;
    view_t view = fixture_view_json(schema(), "{'a': {'body': 'red', 'title': 'blue'},"
                                              "'b': {'body': 'blue', 'title': 'red'}}");
    assert_string_equal(search(view, "red", "['title^2', 'body']", MATCH_ANY),
                        "b=1.38629 a=0.69315");
    assert_string_equal(search(view, "red blue RED red", "['body']", MATCH_ANY),
                        "a=2.07944 b=0.69315");
    assert_string_equal(search(view, "red", "['body^0']", MATCH_ANY), "a=0.00000");
}

static void all_finds_each_word_in_some_field_by_its_own_analyzer(void **state) {
    (void)state;
    view_t view = fixture_view_json(schema(), "{'a': {'body': 'run', 'title': 'dogs'},"
                                              "'b': {'body': 'dog', 'title': 'run'}}");
    assert_string_equal(search(view, "running dogs", "null", MATCH_ALL), "a=1.38629");
    assert_string_equal(search(view, "running dogs", "null", MATCH_ANY), "a=1.38629 b=0.69315");
    assert_string_equal(search(view, "dogs", "['title']", MATCH_OPTIONAL), "a=0.69315 b=0.00000");
}

static void a_plain_question_is_never_syntax(void **state) {
    (void)state;
    view_t view = fixture_view_json(schema(), "{'a': {'body': 'retry policy'}}");
    assert_string_equal(
        search(view, "What's the \"retry policy: (v2) -AND {x}?", "null", MATCH_ANY), "a=0.57536");
    assert_string_equal(search(view, "???", "null", MATCH_ANY), "");
    assert_string_equal(search(view, "???", "null", MATCH_ALL), "");
    assert_string_equal(search(view, "???", "null", MATCH_OPTIONAL), "a=0.00000");
}

static void assert_only(const char *hits, char id) {
    require(hits[0] == id && !strchr(hits, ' '), "the hits are \"%s\", not %c", hits, id);
}

static void phrases_keep_stop_words_and_stay_in_one_value(void **state) {
    (void)state;
    view_t view = fixture_view_json(
        schema(), "{'a': {'body': 'bill of rights'}, 'b': {'body': 'bill for rights'},"
                  "'c': {'body': 'not guilty'}, 'd': {'body': 'guilty'},"
                  "'e': {'body': ['red apple', 'green pear']}}");
    assert_only(search_phrase(view, "bill of rights", 0), 'a');
    assert_only(search_phrase(view, "not guilty", 0), 'c');
    assert_only(search_phrase(view, "green pear", 0), 'e');
    assert_only(search_phrase(view, "guilty not", 2), 'c');
    assert_string_equal(search_phrase(view, "guilty not", 1), "");
    assert_string_equal(search_phrase(view, "red pear", 0), "");
    assert_string_equal(search_phrase(view, "apple green", 0), "");
    assert_string_equal(search_phrase(view, "apple green", LIMIT_SLOP), "");
}

static void bad_fields_are_named(void **state) {
    (void)state;
    static const struct {
        const char *fields;
        status_t status;
        const char *words;
    } cases[] = {
        {"['titel^2']", STATUS_INVALID, "did you mean \"title\""},
        {"['year']", STATUS_INVALID, "\"year\" is int"},
        {"['body^x']", STATUS_INVALID, "boost in \"body^x\""},
        {"['body^-1']", STATUS_INVALID, "from 0 to 1000000"},
        {"['body^1e30']", STATUS_LIMIT, "from 0 to 1000000"},
        {"['body', 'title', 'body^2']", STATUS_INVALID, "\"body\" twice"},
        {"[]", STATUS_INVALID, "at least one"},
        {"[1]", STATUS_INVALID, "not a field's name"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        keyword_plan_t plan;
        assert_fails(compile(&plan, "red", cases[i].fields, MATCH_ANY, &err), cases[i].status,
                     cases[i].words);
    }
}

static void clauses_are_limited(void **state) {
    (void)state;
    view_t view = fixture_view_json(schema(), "{'a': {'body': 'w7'}}");
    buffer_t text = {0};
    for (int i = 0; i < LIMIT_CLAUSES / 2; i++) {
        buffer_printf(&text, "w%d ", i);
    }
    assert_string_equal(search(view, text.data, "null", MATCH_ANY), "a=0.28768");
    buffer_printf(&text, "more");
    keyword_plan_t plan;
    assert_fails(compile(&plan, text.data, "null", MATCH_ANY, &err), STATUS_LIMIT,
                 "reach 8194, and the limit is 8192");
    buffer_free(&text);
}

static void a_plan_that_makes_no_sense_is_corrupt(void **state) {
    (void)state;
    uint32_t word = 0;
    const clause_t leaves[] = {
        {.occur = OCCUR_COUNT},
        {.descendants = 1},
        {.words = (uint32_t[]){2}, .words_count = 1},
        {.words = &word, .words_count = 1, .totals = 2},
        {.words = &word, .words_count = 1, .slop = LIMIT_SLOP + 1},
        {.words = &word, .words_count = 1, .weight = 1e300},
        {.words = &word, .words_count = 1, .weight = -1},
        {.words = &word, .words_count = 1, .base = -1},
        {.words = &word, .words_count = 1, .slope = -1},
    };
    keyword_plan_t plan;
    assert_ok(compile(&plan, "red blue", "['body']", MATCH_ANY, &err));
    plan.terms_count = plan.documents_count = plan.lengths_count = 2;
    plan.clauses[2] = plan.clauses[1];
    assert_ok(keyword_plan_check(&plan, &err));
    plan.lengths_count = 1;
    assert_fails(keyword_plan_check(&plan, &err), STATUS_CORRUPT, "malformed");
    plan.lengths_count = 2;
    for (size_t i = 0; i < COUNT_OF(leaves); i++) {
        plan.clauses[2] = leaves[i];
        assert_fails(keyword_plan_check(&plan, &err), STATUS_CORRUPT, "malformed");
    }
    assert_fails(keyword_plan_check(&(keyword_plan_t){0}, &err), STATUS_CORRUPT, "malformed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dead_rows_do_not_count),
        cmocka_unit_test(boosts_and_repeats_multiply),
        cmocka_unit_test(all_finds_each_word_in_some_field_by_its_own_analyzer),
        cmocka_unit_test(a_plain_question_is_never_syntax),
        cmocka_unit_test(phrases_keep_stop_words_and_stay_in_one_value),
        cmocka_unit_test(bad_fields_are_named),
        cmocka_unit_test(clauses_are_limited),
        cmocka_unit_test(a_plan_that_makes_no_sense_is_corrupt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
