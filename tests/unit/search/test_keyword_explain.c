#include <math.h>

#include "tests/fixture/keywords.h"
#include "tests/unit/search/keyword_harness.h"

static const schema_t *schema(void) {
    return fixture_schema("{'fields': {'body': {'type': 'text'}, 'title': {'type': 'text'}}}");
}

static keyword_plan_t weighed(keyword_request_t request, const view_t *view) {
    keyword_plan_t plan;
    assert_ok(keyword_compile(&plan, &request, schema(), &err));
    keyword_weigh(&plan, view);
    return plan;
}

static void the_dead_do_not_show(void **state) {
    (void)state;
    view_t view = fixture_view_json(schema(), "{'a': {'body': 'red'}, 'b': {'body': 'blue'},"
                                              "'c': {'body': 'red'}, 'd': {'body': 'red'}}");
    view = fixture_delete(view, schema(), (uint32_t[]){2, 3}, 2);
    keyword_plan_t plan = weighed((keyword_request_t){.text = SLICE("red blue")}, &view);
    value_t tree = keyword_explain(&plan, &view, 0, test_arena());
    const char *text = test_print(&tree);
    const char *parts[] = {"0.6931472,", "body:red,", "N = 2,", "df = 1,", "k1 = 1.2,"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        require(strstr(text, parts[i]), "no %s in %s", parts[i], text);
    }
    assert_null(strstr(text, "blue"));
}

static bool says(const value_t *node, const char *words) {
    return strstr(arena_copy(test_arena(), value_get(node, "description")->text).data, words);
}

/* Works a node out as its description says, from its children's values, and returns its own. */
static double recompute(const value_t *node) {
    double value = value_number(value_get(node, "value"));
    const value_t *children = value_get(node, "children");
    double first[5] = {0};
    double expected = 0;
    for (size_t i = 0; i < children->count; i++) {
        expected += first[MINIMUM(i, COUNT_OF(first) - 1)] = recompute(&children->items[i]);
    }
    if (says(node, "the product of")) {
        expected = first[0] * first[1] * first[2];
    } else if (says(node, "ln(1 + (N - df + 0.5) / (df + 0.5))")) {
        expected = log(1 + (first[0] - first[1] + 0.5) / (first[1] + 0.5));
    } else if (says(node, "tf * (k1 + 1) / (tf + k1 * (1 - b + b * dl / avgdl))")) {
        double relative = first[3] / first[4];
        expected = first[0] * (first[1] + 1) /
                   (first[0] + first[1] * (1 - first[2] + first[2] * relative));
    } else if (says(node, " = ")) {
        return value;
    }
    require(fabs(value - expected) <= 1e-7 * expected, "%s is not %g", test_print(node), expected);
    return value;
}

static const char *pick(random_t *random, const char *const *choices, size_t count) {
    return choices[random_below(random, (uint32_t)count)];
}
#define PICK(random, ...) \
    pick(random, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static const char *random_words(random_t *random, size_t count) {
    const char *text = "";
    while (count--) {
        text =
            arena_printf(test_arena(), "%s %s", text, PICK(random, "ab", "ac", "b", "c", "d")).data;
    }
    return text;
}

static void add_random_query(buffer_t *out, random_t *random, unsigned depth) {
    for (size_t left = 1 + random_below(random, 3); left--;) {
        buffer_printf(out, "%s", PICK(random, "", "", "", "", "+", "-"));
        buffer_printf(out, "%s", PICK(random, "", "", "title:"));
        uint64_t form = random_below(random, depth ? 4 : 3);
        if (form == 3) {
            buffer_printf(out, "(");
            add_random_query(out, random, depth - 1);
            buffer_printf(out, ")");
        } else if (form == 2) {
            buffer_printf(out, "\"%s\"", random_words(random, 2));
            buffer_printf(out, "%s", PICK(random, "", "~2"));
        } else {
            buffer_printf(out, "%s", PICK(random, "ab", "b", "c", "d", "a*", "b-a*", "z*"));
        }
        buffer_printf(out, "%s", PICK(random, "", "", "^0.3", "^7"));
        buffer_printf(out, "%s", left ? PICK(random, " ", " AND ", " OR ") : "");
    }
}

static void the_root_is_the_scans_score_and_the_parts_add_up(void **state) {
    (void)state;
    enum { ROWS = 20, ROUNDS = 200 };
    random_t random = test_random(0);
    document_t documents[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) {
        const char *body = random_words(&random, random_below(&random, 9));
        const char *title = random_words(&random, random_below(&random, 3));
        documents[row] = fixture_document(schema(), arena_printf(test_arena(), "%u", row).data,
                                          test_json("{'body': '%s', 'title': '%s'}", body, title));
    }
    span_t span = {fixture_view(schema(), documents, ROWS, NULL), .end_row = ROWS};
    size_t explained = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        buffer_t query = {0};
        add_random_query(&query, &random, 2);
        keyword_plan_t plan = weighed(
            (keyword_request_t){.query = buffer_slice(&query), .match = round % 3}, &span.view);
        keyword_top_t top = keyword_top(ROWS);
        keyword_run(&plan, true, &span, 1, &top.collector);
        value_t trees[ROWS];
        size_t matches = 0;
        for (uint32_t row = 0; row < ROWS; row++) {
            trees[row] = keyword_explain(&plan, &span.view, row, test_arena());
            matches += trees[row].kind != VALUE_NULL;
        }
        require(matches == top.count, "%s explains %zu rows", query.data, matches);
        for (const keyword_hit_t *hit = top.hits; hit < top.hits + top.count; hit++) {
            require(recompute(&trees[hit->row]) == hit->score, "%s, row %u", query.data, hit->row);
        }
        explained += matches;
        free(top.hits);
        buffer_free(&query);
    }
    assert_in_range(explained, ROUNDS * ROWS / 4, ROUNDS * ROWS * 9 / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_dead_do_not_show),
        cmocka_unit_test(the_root_is_the_scans_score_and_the_parts_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
