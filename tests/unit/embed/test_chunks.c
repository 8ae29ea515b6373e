#include <unistr.h>

#include "core/base/buffer.h"
#include "core/embed/chunks.h"
#include "tests/support/support.h"

/* The chunks, each followed by a bar. */
static slice_t cut(const char *text, size_t tokens) {
    slice_t all = SLICE("");
    for (slice_t rest = slice_of(text); rest.size;) {
        slice_t chunk = chunk_take(&rest, tokens);
        all = arena_printf(test_arena(), "%s%.*s|", all.data, (int)chunk.size, chunk.data);
    }
    return all;
}

static void tokens_are_estimated_by_script(void **state) {
    (void)state;
    assert_int_equal(chunk_count_tokens(SLICE("the whale")), 3);
    assert_int_equal(chunk_count_tokens(SLICE("1851, а кит")), 9);
    assert_int_equal(chunk_count_tokens(SLICE("鯨 고래 🐋")), 10);
    assert_int_equal(chunk_count_tokens(SLICE("a       b")), 4);
}

static void the_best_boundary_of_the_second_half_is_taken(void **state) {
    (void)state;
    assert_slice(cut(" a b ", 8), " a b |");
    assert_slice(cut("a b c d\n\ne\nf. g h i", 8), "a b c d|e\nf. g h i|");
    assert_slice(cut("a b c d\ne f. g h i", 8), "a b c d|e f. g h i|");
    assert_slice(cut("a b \"c.\" d e f", 8), "a b \"c.\"|d e f|");
    assert_slice(cut("a\n\nb c d e f g hhhhhh i", 8), "a\n\nb c d e f g|hhhhhh i|");
    assert_slice(cut("a b c 3.14159", 8), "a b c 3.141|59|");
    assert_slice(cut("一二三四。」五六七八", 8), "一二三四。」|五六七八|");
    assert_slice(cut("一二三四五六七e\u0301八", 8), "一二三四五六七|e\u0301八|");
    assert_slice(cut("🐋🐋", 1), "🐋|🐋|");
}

static void append_unspaced(buffer_t *out, slice_t text) {
    for (size_t i = 0; i < text.size; i++) {
        buffer_append(out, &text.data[i], !strchr(" \n\r\t", text.data[i]));
    }
}

static void chunks_fit_and_lose_only_white_space(void **state) {
    (void)state;
    static const char *const parts[] = {"a",  "whale", " ", "      ", "\n", "\r\n\r\n", ". ",
                                        "。", "鯨",    "🐋", "\u0301", "7",  "\"",       "\t"};
    for (uint64_t round = 0; round < 500; round++) {
        random_t random = test_random(round);
        buffer_t text = {0};
        buffer_t expected = {0};
        buffer_t found = {0};
        uint32_t kinds = 1 + random_below(&random, COUNT_OF(parts));
        uint32_t count = random_below(&random, 200);
        for (size_t i = 0, word = random_below(&random, count + 1); i <= count; i++) {
            buffer_append_slice(&text,
                                slice_of(parts[i == word ? 0 : random_below(&random, kinds)]));
        }
        size_t tokens = 3 + random_below(&random, 40);
        for (slice_t rest = buffer_slice(&text); rest.size;) {
            slice_t chunk = chunk_take(&rest, tokens);
            assert_true(slice_trim(chunk).size && chunk_count_tokens(chunk) <= tokens);
            assert_null(u8_check((const uint8_t *)chunk.data, chunk.size));
            append_unspaced(&found, chunk);
        }
        append_unspaced(&expected, buffer_slice(&text));
        assert_true(slice_equal(buffer_slice(&found), buffer_slice(&expected)));
        buffer_free(&text);
        buffer_free(&expected);
        buffer_free(&found);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tokens_are_estimated_by_script),
        cmocka_unit_test(the_best_boundary_of_the_second_half_is_taken),
        cmocka_unit_test(chunks_fit_and_lose_only_white_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
