#include "core/base/limits.h"
#include "tests/unit/search/keyword_harness.h"

static const schema_t *schema(void) {
    return fixture_schema("{'fields': {'body': {'type': 'text'}, 'year': {'type': 'int'},"
                          "'title': {'type': 'text', 'analyzer': 'standard'},"
                          "'the tags': {'type': 'text', 'positions': false}}}");
}

static status_t compile(keyword_plan_t *plan, const char *query, match_t match, failure_t *err) {
    keyword_request_t request = {
        .query = slice_of(query), .fields = test_json("['body']"), .match = match};
    return keyword_compile(plan, &request, schema(), err);
}

/* An optional group starts with ?, a written form with =, and the body goes unnamed. */
static void print_clause(buffer_t *out, const keyword_plan_t *plan, size_t index) {
    const clause_t *clause = &plan->clauses[index];
    buffer_printf(out, "%s", (const char *[]){"", "+", "-"}[clause->occur]);
    if (!clause->words_count) {
        buffer_printf(out, "%s(", clause->optional ? "?" : "");
        size_t after = keyword_plan_after(plan, index);
        for (size_t child = index + 1; child < after; child = keyword_plan_after(plan, child)) {
            buffer_printf(out, "%s", child > index + 1 ? " " : "");
            print_clause(out, plan, child);
        }
        buffer_printf(out, ")");
        return;
    }
    slice_t field = plan->terms[clause->totals].field;
    if (!slice_is(field, "body")) {
        buffer_printf(out, "%.*s:", SLICE_ARGS(field));
    }
    for (size_t i = 0; i < clause->words_count; i++) {
        term_t term = plan->terms[clause->words[i]];
        bool is_written = term_is_marked(term.word);
        buffer_printf(out, "%s%s%.*s%s", i ? "_" : "", is_written ? "=" : "",
                      SLICE_ARGS(slice_from(term.word, is_written)), term.prefix ? "*" : "");
    }
    if (clause->slop) {
        buffer_printf(out, "~%u", clause->slop);
    }
    if (clause->boost != 1) {
        buffer_printf(out, "^%g", clause->boost);
    }
}

static void assert_plan(const keyword_plan_t *plan, const char *expected) {
    assert_ok(keyword_plan_check(plan, &err));
    buffer_t text = {0};
    print_clause(&text, plan, 0);
    assert_string_equal(text.data, expected);
    buffer_free(&text);
}

static void queries_become_trees(void **state) {
    (void)state;
    static const struct {
        const char *query;
        const char *tree;
        match_t match;
    } cases[] = {
        {"", "()", MATCH_ANY},
        {"a +b -c !d NOT e", "(a +b -c -d -e)", MATCH_ANY},
        {"a b -c", "(+a +b -c)", MATCH_ALL},
        {"a (b c) +d", "?(a (b c) +d)", MATCH_OPTIONAL},
        {"a OR b AND c OR d", "((a (+b +c) d))", MATCH_ANY},
        {"a || b && c", "((a (+b +c)))", MATCH_ANY},
        {"a b OR c (d e)", "(+a +(b c) +(+d +e))", MATCH_ALL},
        {"(a OR b) AND NOT c", "((+(a b) -c))", MATCH_ANY},
        {"NOT(a)AND(b)", "((-a +b))", MATCH_ANY},
        {"a and b ANDY \\AND", "(a and b andi and)", MATCH_ANY},
        {"-a -b", "?(-a -b)", MATCH_ALL},
        {"a OR NOT b", "((a ?(-b)))", MATCH_ANY},
        {"a (-b) (+c)", "(a ?(-b) c)", MATCH_ANY},
        {"NOT NOT a", "?(-?(-a))", MATCH_ANY},
        {"-a AND -b", "(?(-a -b))", MATCH_ANY},
        {"a - b + ??? AND c -\"\" (!)", "(a b c)", MATCH_ANY},
        {"-???", "()", MATCH_ANY},
        {"wi-fi C++ 北京\xe3\x80\x80猫", "(wi_fi c++ 北_京 猫)", MATCH_ANY},
        {"\"Running \\\"dogs\" \"a b\"~2^3", "(((+run_dog =running =dogs)) ((+a_b~2^3 =a^3 =b^3)))",
         MATCH_ANY},
        {"title:\"a b\" title:a-b* RÜNS*^2", "(title:a_b title:a_b* ((=runs*^2 run^2)))",
         MATCH_ANY},
        {"the\\ tags:a-b*", "((((+the tags:a +the tags:=b*) (+the tags:a +the tags:b))))",
         MATCH_ANY},
        {"near \\NEAR w/o why? a\\?b [a b] title:\"a * b\\*\"",
         "(near near w_o whi a_b a b title:a_b)", MATCH_ANY},
        {"title:dogs dogs title: (dogs body:dogs)", "(title:dogs dog (title:dogs dog))", MATCH_ANY},
        {"(a^2 b)^1.5 c^0", "((a^3 b^1.5) c^0)", MATCH_ANY},
        {"12\\:30 \\-a \\(b\\*", "(12_30 a b)", MATCH_ANY},
        {"the\\ tags:wi-fi the\\ tags:\"a\"",
         "((+the tags:wi +the tags:fi) ((+the tags:a the tags:=a)))", MATCH_ANY},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        keyword_plan_t plan;
        assert_ok(compile(&plan, cases[i].query, cases[i].match, &err));
        assert_plan(&plan, cases[i].tree);
    }
}

static void a_term_is_sought_in_each_field_and_listed_once(void **state) {
    (void)state;
    keyword_plan_t plan;
    keyword_request_t request = {.query = SLICE("-dogs^2 title:dogs dog"),
                                 .fields = test_json("['title^3', 'body']")};
    assert_ok(keyword_compile(&plan, &request, schema(), &err));
    assert_plan(&plan, "(-(dog^2 title:dogs^6) title:dogs (dog title:dog^3))");
    assert_int_equal(plan.terms_count, 5);

    request = (keyword_request_t){.query = SLICE("\"a b\"")};
    assert_fails(keyword_compile(&plan, &request, schema(), &err), STATUS_INVALID,
                 "column 1: a phrase needs positions, and field \"the tags\" keeps none");
}

static void errors_give_the_column(void **state) {
    (void)state;
    static const struct {
        const char *query;
        status_t status;
        const char *words;
    } cases[] = {
        {"é (a (b)", STATUS_INVALID, "column 3: this ( is never closed"},
        {"a b)", STATUS_INVALID, "column 4: this ) closes nothing"},
        {"a \"b\\\"", STATUS_INVALID, "column 3: this \" is never closed"},
        {"a\\", STATUS_INVALID, "column 2: nothing follows"},
        {"a AND", STATUS_INVALID, "column 6: expected a word"},
        {"a OR AND b", STATUS_INVALID, "column 6: expected a word"},
        {"OR a", STATUS_INVALID, "column 1: expected a word"},
        {"(NOT)", STATUS_INVALID, "column 5: expected a word"},
        {"title:-a", STATUS_INVALID, "column 7: expected a word"},
        {"a ^2", STATUS_INVALID, "column 3: expected a word"},
        {"a titel:b", STATUS_INVALID, "column 3: "},
        {"a titel:b", STATUS_INVALID, "did you mean \"title\""},
        {"year:1990", STATUS_INVALID, "\"year\" is int"},
        {"title:body:a", STATUS_INVALID, "column 11: a term has one field"},
        {"a*b", STATUS_INVALID, "column 2: * may only end a word"},
        {"a *", STATUS_INVALID, "column 3: a prefix needs a letter"},
        {"a~2", STATUS_INVALID, "column 2: ~ may only follow a phrase"},
        {"\"neg* defendant\"~5", STATUS_INVALID, "column 5: a phrase takes no wildcard"},
        {"\"a *ant\"", STATUS_INVALID, "column 4: a phrase takes no wildcard"},
        {"wom??n", STATUS_INVALID, "column 4: ? is no wildcard"},
        {"\"a té?t\"", STATUS_INVALID, "column 6: ? is no wildcard"},
        {"title:[a TO b]", STATUS_INVALID, "column 7: a query takes no range"},
        {"a {* TO 5}", STATUS_INVALID, "column 3: a query takes no range"},
        {"price >=10", STATUS_INVALID, "column 7: a query takes no range"},
        {"negligence NEAR/5 zebra", STATUS_INVALID,
         "column 12: this is no operator; write \"a b\"~5"},
        {"NEAR(a b)", STATUS_INVALID, "column 1: this is no operator"},
        {"a w/10 b", STATUS_INVALID, "column 3: this is no operator"},
        {"a /p b", STATUS_INVALID, "column 3: this is no operator"},
        {"a ADJ3 b", STATUS_INVALID, "column 3: this is no operator"},
        {"a AROUND(3) b", STATUS_INVALID, "column 3: this is no operator"},
        {"a <-> b", STATUS_INVALID, "column 3: this is no operator"},
        {"\"a b\"~", STATUS_INVALID, "column 6: the slop"},
        {"\"a b\"~101", STATUS_LIMIT, "from 0 to 100"},
        {"a^-1", STATUS_INVALID, "column 2: the boost"},
        {"(a^2000 b)^1000", STATUS_LIMIT, "column 11: boosts multiply to 2000000, and the limit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        keyword_plan_t plan;
        assert_fails(compile(&plan, cases[i].query, MATCH_ANY, &err), cases[i].status,
                     cases[i].words);
    }
}

static const char *wrapped(const char *before, const char *core, const char *after, size_t times) {
    buffer_t text = {0};
    for (size_t i = 0; i <= 2 * times; i++) {
        buffer_printf(&text, "%s", i < times ? before : i == times ? core : after);
    }
    const char *copy = arena_copy(test_arena(), buffer_slice(&text)).data;
    buffer_free(&text);
    return copy;
}

static void size_and_nesting_are_limited(void **state) {
    (void)state;
    keyword_plan_t plan;
    const char *deepest =
        wrapped("a b OR c AND (", "a b OR c AND the\\ tags:d-es*", ")", LIMIT_NESTING);
    assert_ok(compile(&plan, deepest, MATCH_ANY, &err));
    assert_ok(keyword_plan_check(&plan, &err));
    assert_fails(compile(&plan, wrapped("(", "a", ")", 100000), MATCH_ANY, &err), STATUS_LIMIT,
                 "column 129: brackets and marks nest 129 deep, and the limit is 128");
    assert_fails(compile(&plan, wrapped("-", "a", "", 100000), MATCH_ANY, &err), STATUS_LIMIT,
                 "nest 129 deep");
    assert_ok(compile(&plan, wrapped("a ", "", "", LIMIT_CLAUSES), MATCH_ANY, &err));
    assert_fails(compile(&plan, wrapped("a ", "", "", 100000), MATCH_ANY, &err), STATUS_LIMIT,
                 "reach 8193, and the limit is 8192");
    assert_fails(compile(&plan, wrapped("----a ", "", "", 4000), MATCH_ANY, &err), STATUS_LIMIT,
                 "the groups reach 8193");
}

/* The ids of the hits, best first. */
static const char *search(view_t view, const char *query) {
    keyword_plan_t plan;
    assert_ok(compile(&plan, query, MATCH_ANY, &err));
    const char *ids = "";
    for (const char *hit = keyword_hits(&plan, view); (hit = strchr(hit, '=')); hit++) {
        ids = arena_printf(test_arena(), "%s%c", ids, hit[-1]).data;
    }
    return ids;
}

static void negation_alone_finds_the_rest(void **state) {
    (void)state;
    view_t view = fixture_view_json(
        schema(), "{'a': {'body': 'red'}, 'b': {'body': 'red blue'}, 'c': {'year': 1}}");
    keyword_plan_t plan;
    assert_ok(compile(&plan, "-blue", MATCH_ANY, &err));
    assert_string_equal(keyword_hits(&plan, view), "a=0.00000 c=0.00000");
    assert_string_equal(search(view, "blue OR NOT red"), "bc");
    assert_string_equal(search(view, "red NOT blue"), "a");
}

static void chinese_and_japanese_words_are_found(void **state) {
    (void)state;
    view_t view = fixture_view_json(schema(), "{'a': {'body': '我喜欢北京烤鸭'},"
                                              "'b': {'body': '東京で猫を見た'},"
                                              "'c': {'body': '新しいiPhone15を買う'}}");
    assert_string_equal(search(view, "北京"), "a");
    assert_string_equal(search(view, "\"北京\""), "a");
    assert_string_equal(search(view, "北京*"), "a");
    assert_string_equal(search(view, "京北"), "");
    assert_string_equal(search(view, "猫"), "b");
    assert_string_equal(search(view, "iphone15"), "c");
}

static void a_prefix_finds_written_forms_and_its_stem(void **state) {
    (void)state;
    view_t view =
        fixture_view_json(schema(), "{'a': {'body': 'a running'}, 'b': {'body': 'a runway'},"
                                    "'c': {'body': 'maintenance'}, 'd': {'body': 'a runs'}}");
    assert_string_equal(search(view, "maintena*"), "c");
    assert_string_equal(search(view, "runni*"), "a");
    assert_string_equal(search(view, "running*"), "ad");
    assert_string_equal(search(view, "a-runni*"), "a");
    assert_string_equal(search(view, "a-ru*"), "abd");
    assert_string_equal(search(view, "ru* -runw*"), "ad");
    assert_string_equal(search(view, "ru* AND x*"), "");
}

static void quotes_prefer_the_written_form(void **state) {
    (void)state;
    view_t view = fixture_view_json(
        schema(), "{'a': {'body': 'organ donation'}, 'b': {'body': 'an organization'}}");
    assert_string_equal(search(view, "\"organization\""), "ba");
    assert_string_equal(search(view, "\"organ\""), "ab");
    assert_string_equal(search(view, "organization"), "ab");

    keyword_plan_t plan;
    keyword_request_t request = {.query = SLICE("body:\"organization\""), .ranking = RANKING_BM25};
    assert_ok(keyword_compile(&plan, &request, schema(), &err));
    assert_plan(&plan, "(organ)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_become_trees),
        cmocka_unit_test(a_term_is_sought_in_each_field_and_listed_once),
        cmocka_unit_test(errors_give_the_column),
        cmocka_unit_test(size_and_nesting_are_limited),
        cmocka_unit_test(negation_alone_finds_the_rest),
        cmocka_unit_test(chinese_and_japanese_words_are_found),
        cmocka_unit_test(a_prefix_finds_written_forms_and_its_stem),
        cmocka_unit_test(quotes_prefer_the_written_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
