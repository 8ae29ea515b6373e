/* The parser against jansson, and the piecewise printer against the plain one. */
#include <jansson.h>
#include <math.h>

#include "core/base/json_stream.h"
#include "core/base/pack.h"
#include "tests/support/support.h"

enum { ROUNDS = 30000 };

#define PICK(random, list) ((list)[random_below(random, COUNT_OF(list))])

static const char *const SCALARS[] = {
    "\"a text that is longer than two blocks, é\\t and more\x7f than that\"",
    "0",
    "-0",
    "-0.0",
    "17",
    "1.5e3",
    "2E-400",
    "0.1",
    "1e308",
    "1e+309",
    "9223372036854775807",
    "true",
    "false",
    "null",
    "\"\"",
    "-9223372036854775808",
    "\"é😀\"",
    "\"\x7f\"",
    "\"a\\n\\/\\b\\f\\r\\t\\\"\\\\\"",
    "\"\\u0000\\u00e9\\ud83d\\ude00\""};
static const char *const DAMAGE[] = {"{",
                                     "}",
                                     "[",
                                     "]",
                                     ",",
                                     ":",
                                     "\"",
                                     "\\",
                                     "\\u",
                                     "\\ud800",
                                     "\\udc00",
                                     "0",
                                     "9",
                                     "-",
                                     "+",
                                     ".",
                                     "e",
                                     "NaN",
                                     "é",
                                     "\n",
                                     "\t",
                                     "\x01",
                                     " ",
                                     "\f",
                                     "k1",
                                     "\xff",
                                     "\xc3",
                                     "\xc0\x80",
                                     "\xed\xa0\x80",
                                     "",
                                     "\\u0000"};

static void append_random(buffer_t *text, random_t *random, int levels) {
    uint64_t kind = levels ? random_below(random, 3) : 2;
    if (kind == 2) {
        buffer_append_slice(text, slice_of(PICK(random, SCALARS)));
        return;
    }
    buffer_append_byte(text, kind ? '{' : '[');
    for (uint64_t i = 0, count = random_below(random, 5); i < count; i++) {
        buffer_append_slice(text, slice_of(!i ? "" : random_below(random, 8) ? "," : " ,\r\n"));
        if (kind) {
            buffer_printf(text, "\"k%d\":", (int)random_below(random, 40));
        }
        append_random(text, random, levels - 1);
    }
    buffer_append_byte(text, kind ? '}' : ']');
}

/* Half of them have a few bytes replaced, or are cut short. */
static slice_t random_text(random_t *random, arena_t *arena) {
    buffer_t whole = {0};
    append_random(&whole, random, 3);
    slice_t text = arena_copy(arena, buffer_slice(&whole));
    buffer_free(&whole);
    if (random_below(random, 2)) {
        return text;
    }
    size_t at = random_below(random, (uint32_t)text.size);
    size_t dropped = random_below(random, 8) ? random_below(random, 3) : text.size;
    return arena_printf(arena, "%.*s%s%s", (int)at, text.data, PICK(random, DAMAGE),
                        text.data + MINIMUM(text.size, at + dropped));
}

static bool same(const value_t *value, json_t *json) {
    size_t i = 0;
    const char *key;
    json_t *child;
    switch (value->kind) {
    case VALUE_OBJECT:
        json_object_foreach (json, key, child) {
            if (i == value->count || !slice_is(value->members[i].key, key) ||
                !same(&value->members[i++].value, child)) {
                return false;
            }
        }
        return json_is_object(json) && i == value->count;
    case VALUE_ARRAY:
        while (i < value->count && same(&value->items[i], json_array_get(json, i))) {
            i++;
        }
        return json_is_array(json) && i == value->count && i == json_array_size(json);
    case VALUE_TEXT:
        return json_is_string(json) &&
               slice_equal(value->text,
                           (slice_t){json_string_value(json), json_string_length(json)});
    case VALUE_INT:
        return json_is_integer(json) && json_integer_value(json) == value->integer;
    case VALUE_FLOAT:
        return json_is_real(json) && json_real_value(json) == value->real &&
               !signbit(json_real_value(json)) == !signbit(value->real);
    case VALUE_BOOL:
        return json_is_boolean(json) && json_is_true(json) == value->flag;
    default:
        return value->kind == VALUE_NULL && json_is_null(json);
    }
}

/* Where a text has two faults, jansson may name another: it sees a repeated key before the object
 * has ended, and broken UTF-8 one character ahead. It also quotes half of a character. */
static bool names_the_same_fault(const json_error_t *error) {
    enum json_error_code code = json_error_code(error);
    return code != json_error_duplicate_key && code != json_error_invalid_utf8 &&
           !(strstr(error->text, "invalid escape") && strpbrk(error->text, "\xc3\xf0"));
}

static void values_and_errors_are_as_in_jansson(void **state) {
    (void)state;
    random_t random = test_random(0);
    arena_t arena = {0};
    size_t accepted = 0;
    for (int round = 0; round < ROUNDS; round++, arena_reset(&arena)) {
        slice_t text = random_text(&random, &arena);
        json_error_t error;
        json_t *json =
            json_loadb(text.data, text.size,
                       JSON_REJECT_DUPLICATES | JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
        value_t value;
        failure_t failure = {0};
        status_t status = json_parse(&value, text, &arena, &failure);
        require(status == (json ? STATUS_OK : STATUS_INVALID), "%s: %s", text.data,
                failure.message);
        if (json) {
            require(same(&value, json), "%s", text.data);
            json_decref(json);
            accepted++;
        } else if (names_the_same_fault(&error)) {
            slice_t place =
                error.line > 1 ? arena_printf(&arena, "in its line %d,", error.line) : SLICE("at");
            slice_t expected = arena_printf(&arena, "broken JSON %s column %d: %s", place.data,
                                            error.column, error.text);
            require(slice_is(expected, failure.message), "%s\n%s\n%s", text.data, failure.message,
                    expected.data);
        }
    }
    assert_in_range(accepted, ROUNDS / 4, ROUNDS * 3 / 4);
    arena_free(&arena);
}

static void rare_texts_are_read_rightly(void **state) {
    (void)state;
    value_t value;
    assert_fails(
        json_parse(&value, SLICE("{\"b\":1,\"a\":1,\"\\u0062\":2,\"a\":2}"), test_arena(), &err),
        STATUS_INVALID, "column 21: duplicate object key near '\"\\u0062\"'");
    assert_fails(json_parse(&value, SLICE("[\"a\xff\"]"), test_arena(), &err), STATUS_INVALID,
                 "column 3: unable to decode byte 0xff");
    assert_fails(json_parse(&value, SLICE("1\0"), test_arena(), &err), STATUS_INVALID, "column 2");
    assert_true(test_json("0.5%0600d", 0).real == 0.5);
}

static const char *const PACKED_KEYS[] = {"a", "y", NULL};

static void values_have_a_limit(void **state) {
    (void)state;
    slice_t text = SLICE("{\"a\":[1,{\"b\":2},\"c\"]}");
    value_t value;
    assert_ok(json_parse_with(&value, text, (json_options_t){.values = 8}, test_arena(), &err));
    assert_fails(json_parse_with(&value, text, (json_options_t){.values = 7}, test_arena(), &err),
                 STATUS_LIMIT, "limit of 7 values");
    json_options_t packing = {.values = 5, .packed_keys = PACKED_KEYS};
    assert_ok(json_parse_with(&value, text, packing, test_arena(), &err));
    packing.values--;
    assert_fails(json_parse_with(&value, text, packing, test_arena(), &err), STATUS_LIMIT, "of 4");
}

static void check_stream(const value_t *value, slice_t packed, size_t piece) {
    buffer_t whole = {0};
    buffer_t pieces = {0};
    json_stream_t stream = {0};
    json_append(&whole, value);
    json_stream_start(&stream, packed);
    while (!json_stream_append(&stream, &pieces, pieces.size + piece)) {
    }
    assert_true(slice_equal(buffer_slice(&whole), buffer_slice(&pieces)));
    json_stream_free(&stream);
    buffer_free(&whole);
    buffer_free(&pieces);
}

static void packed_arrays_print_as_their_trees_do(void **state) {
    (void)state;
    random_t random = test_random(1);
    arena_t arena = {0};
    for (int round = 0; round < ROUNDS / 10; round++, arena_reset(&arena)) {
        slice_t text = arena_printf(&arena, "{\"z\":{\"y\":[]},\"a\":[%s,%s]}",
                                    random_text(&random, &arena).data, PICK(&random, SCALARS));
        value_t tree;
        value_t packing;
        failure_t failure;
        status_t status = json_parse(&tree, text, &arena, &failure);
        assert_int_equal(status, json_parse_with(&packing, text,
                                                 (json_options_t){.packed_keys = PACKED_KEYS},
                                                 &arena, &failure));
        if (!status) {
            buffer_t packed = {0};
            pack_append(&packed, &tree);
            slice_t array = pack_member(buffer_slice(&packed), "a");
            assert_true(slice_equal(array, value_get(&packing, "a")->text));
            assert_int_equal(pack_member(buffer_slice(&packed), "y").size, 0);
            check_stream(&tree, buffer_slice(&packed), 1 + random_below(&random, 50));
            buffer_free(&packed);
        }
    }
    arena_free(&arena);
}

static void long_strings_and_arrays_print_in_pieces(void **state) {
    (void)state;
    buffer_t text = {0};
    buffer_t packed = {0};
    for (int i = 0; i < 20000; i++) {
        buffer_append_slice(&text, SLICE("😀é\n"));
    }
    value_t array = value_sized(VALUE_ARRAY, 70000, test_arena());
    array.items[1] = value_text(buffer_slice(&text));
    array.items[2] = value_sized(VALUE_ARRAY, 300, test_arena());
    pack_append(&packed, &array);
    check_stream(&array, buffer_slice(&packed), 1000);
    buffer_free(&text);
    buffer_free(&packed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_and_errors_are_as_in_jansson),
        cmocka_unit_test(rare_texts_are_read_rightly),
        cmocka_unit_test(values_have_a_limit),
        cmocka_unit_test(packed_arrays_print_as_their_trees_do),
        cmocka_unit_test(long_strings_and_arrays_print_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
