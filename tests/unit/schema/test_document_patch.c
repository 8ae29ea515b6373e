#include "core/base/merge_patch.h"
#include "core/schema/document_patch.h"
#include "tests/support/support.h"

static status_t patch(value_t *out, const value_t *document, value_t changes, failure_t *err) {
    field_t price = field_default(SLICE("price"), FIELD_INT);
    schema_t schema = {.fields = &price, .field_count = 1};
    return document_patch(out, document, &changes, &schema, test_arena(), err);
}

static void a_value_replaces_the_one_of_its_name(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"{'a':{'b':1,'c':2}}", "{'a.b':3}", "{'a':{'b':3,'c':2}}"},
        {"{'a.b':1,'a.c':2}", "{'a':{'b':3}}", "{'a.b':3,'a.c':2}"},
        {"{'a.b':1}", "{'a':{'b':3,'d':4}}", "{'a.b':3,'a':{'d':4}}"},
        {"{'a':{'b.c':1}}", "{'a.b':{'c':2}}", "{'a':{'b.c':2}}"},
        {"{'a.b':1,'a':{'b':2}}", "{'a.b':3}", "{'a.b':3,'a':{'b':3}}"},
        {"{'a':{'b':1,'c':2}}", "{'a.b':null}", "{'a':{'c':2}}"},
        {"{'a.b':1,'ab':2}", "{'a':null}", "{'ab':2}"},
        {"{'a.b':1}", "{'a':[{'b':2}]}", "{'a':[{'b':2}]}"},
        {"{'a':[{'b':1}]}", "{'a':{'b':2}}", "{'a':{'b':2}}"},
        {"{'a':{'c':1}}", "{'a.b':2}", "{'a':{'c':1},'a.b':2}"},
        {"{'price':1,'price.unit':'x'}", "{'price':null}", "{'price.unit':'x'}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        value_t document = test_json("%s", cases[i][0]);
        value_t patched;
        assert_ok(patch(&patched, &document, test_json("%s", cases[i][1]), &err));
        assert_string_equal(test_print(&patched), cases[i][2]);
        assert_string_equal(test_print(&document), cases[i][0]);
    }
}

static void what_has_no_one_meaning_is_refused(void **state) {
    (void)state;
    value_t document = test_json("{'a':[{'b':1},{'b':2}]}");
    assert_fails(patch(&document, &document, test_json("{'a.b':3}"), &err), STATUS_INVALID,
                 "\"a.b\" lies in the list \"a\"");
    assert_fails(patch(&document, &document, test_json("{'x.y':1,'x':{'y':2}}"), &err),
                 STATUS_INVALID, "two values for \"x.y\"");
}

static value_t draw(random_t *random, int depth, bool is_object) {
    uint64_t kind = is_object ? 3 : random_below(random, depth ? 5 : 2);
    if (kind < 2) {
        return kind ? value_count(random_below(random, 100)) : (value_t){0};
    }
    value_t value = kind == 2 ? value_array() : value_object();
    for (size_t i = 0, first = random_below(random, 3); i < 3; i++) {
        value_t inner = draw(random, depth - 1, false);
        if (kind == 2) {
            value_append(&value, inner, test_arena());
        } else if (random_below(random, 3)) {
            value_add_member(&value, (slice_t){&"abc"[(first + i) % 3], 1}, inner, test_arena());
        }
    }
    return value;
}

static void without_dots_it_is_a_merge_patch(void **state) {
    (void)state;
    for (uint64_t round = 0; round < 2000; round++) {
        random_t random = test_random(round);
        value_t document = draw(&random, 3, true);
        value_t changes = draw(&random, 3, true);
        value_t expected = merge_patch(&document, &changes, test_arena());
        value_t patched;
        assert_ok(patch(&patched, &document, changes, &err));
        assert_string_equal(test_print(&patched), test_print(&expected));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_replaces_the_one_of_its_name),
        cmocka_unit_test(what_has_no_one_meaning_is_refused),
        cmocka_unit_test(without_dots_it_is_a_merge_patch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
