#include "core/base/json_stream.h"
#include "core/base/limits.h"
#include "core/base/pack.h"
#include "tests/support/support.h"

static const char *reprinted(const char *json) {
    value_t value = test_json("%s", json);
    return test_print(&value);
}

static void printing_undoes_parsing(void **state) {
    (void)state;
    const char *texts[] = {"{'z':[1,-2.5,0.1,1.0,null,true,false],'a':{},'':[]}",
                           "[9007199254740993,-9223372036854775808,9223372036854775807]",
                           "'Größe 😀 \\\\ \\n\\r\\t \\u0000 \\u001b \\u007f \\u009b'"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_string_equal(reprinted(texts[i]), texts[i]);
    }
    assert_string_equal(reprinted(" [ '\\ud83d\\ude00' , 1e2 ] "), "['😀',100.0]");
}

static void bytes_and_broken_text_print_as_json(void **state) {
    (void)state;
    value_t bytes = value_bytes(SLICE("\x00\xff"));
    value_t broken = value_text(SLICE("a\xff\"\xe2\x82"));
    assert_string_equal(test_print(&bytes), "'00ff'");
    assert_string_equal(test_print(&broken), "'a\\ufffd\\'\\ufffd'");
}

static void a_packed_value_prints_as_the_value_does(void **state) {
    (void)state;
    random_t random = test_random(0);
    value_t list = value_array();
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        slice_t text = arena_printf(test_arena(), "%*c", byte % 40, byte);
        value_t member = value_object();
        value_add_member(&member, text, value_float32((float)(random_unit(&random) * byte)),
                         test_arena());
        value_add(&member, "n", value_int(byte - 64), test_arena());
        value_append(&list, member, test_arena());
    }
    buffer_t packed = {0};
    buffer_t fast = {0};
    buffer_t slow = {0};
    pack_append(&packed, &list);
    value_t wrapped = value_packed(buffer_slice(&packed));
    json_append_any(&fast, &wrapped);
    json_append(&slow, &list);
    assert_true(slice_equal(buffer_slice(&fast), buffer_slice(&slow)));
    assert_int_equal(pack_take(&wrapped.text).size, packed.size);
    buffer_free(&packed);
    buffer_free(&fast);
    buffer_free(&slow);
}

static void broken_json_names_the_place(void **state) {
    (void)state;
    const char *texts[] = {"",      "{\"a\":1,\"a\":2}",   "[1,]",        "1 2",  "\"\xff\"",
                           "1e999", "9223372036854775808", "\"\\ud800\"", "[NaN]"};
    value_t value;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_fails(json_parse(&value, slice_of(texts[i]), test_arena(), &err), STATUS_INVALID,
                     "broken JSON at column");
    }
    assert_fails(json_parse(&value, SLICE("[1,\n?]"), test_arena(), &err), STATUS_INVALID,
                 "line 2, column 1");
}

static slice_t nested(size_t levels) {
    char *text = arena_array(test_arena(), char, 2 * levels + 1);
    memset(text, '[', levels);
    text[levels] = '1';
    memset(text + levels + 1, ']', levels);
    return (slice_t){text, 2 * levels + 1};
}

static void nesting_has_a_limit(void **state) {
    (void)state;
    value_t value;
    assert_ok(json_parse(&value, nested(LIMIT_NESTING), test_arena(), &err));
    assert_fails(json_parse(&value, nested(LIMIT_NESTING + 1), test_arena(), &err), STATUS_LIMIT,
                 "128");
    assert_fails(json_parse(&value, nested(100000), test_arena(), &err), STATUS_LIMIT, "128");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printing_undoes_parsing),
        cmocka_unit_test(bytes_and_broken_text_print_as_json),
        cmocka_unit_test(a_packed_value_prints_as_the_value_does),
        cmocka_unit_test(broken_json_names_the_place),
        cmocka_unit_test(nesting_has_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
