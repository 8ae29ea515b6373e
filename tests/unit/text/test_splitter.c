#include "core/text/splitter.h"
#include "tests/support/support.h"

/* Returns how many words there were. */
static size_t compare_with_twin(splitter_t *fast, splitter_t *slow, slice_t text) {
    splitter_start(fast, text);
    splitter_start_slowly(slow, text);
    for (size_t count = 0;; count++) {
        slice_t found = {0};
        slice_t expected = {0};
        bool more = splitter_next(slow, &expected);
        require(splitter_next(fast, &found) == more &&
                    (!more || (found.data == expected.data && found.size == expected.size)),
                "in \"%.*s\": \"%.*s\" is not \"%.*s\"", SLICE_ARGS(text), SLICE_ARGS(found),
                SLICE_ARGS(expected));
        if (!more) {
            return count;
        }
    }
}

static void every_ascii_byte_splits_as_unicode_says(void **state) {
    (void)state;
    splitter_t fast = {0};
    splitter_t slow = {0};
    static const char neighbours[] = "aZ7_.':, ";
    size_t words = 0;
    for (int byte = 0; byte < 128; byte++) {
        for (const char *before = neighbours; *before; before++) {
            for (const char *after = neighbours; *after; after++) {
                char text[] = {'b', *before, (char)byte, *after, '1'};
                words += compare_with_twin(&fast, &slow, (slice_t){text, 5});
                words += compare_with_twin(&fast, &slow, (slice_t){text + 1, 3});
            }
        }
    }
    assert_true(words > 20000);
    splitter_free(&fast);
    splitter_free(&slow);
}

static void mixed_text_splits_as_its_twin_does(void **state) {
    (void)state;
    static const char *const pieces[] = {
        "a",      "Word",   "7",      "42", "_",    ".",        "'",  ":", ",",      ";",  "\"",
        "-",      " ",      " ",      " ",  "\n",   "\r",       "\t", "é", "\u0301", "’",  "\u00ad",
        "\u200d", "\u00a0", "\u202f", "א",  "٣",    "京",       "カ", "ﾞ", "の",     "한", "\u1161",
        "ก",      "\u0e34", "😀",      "🇫",  "\xff", "\xe4\xba", "++", "#", "🏽",
    };
    splitter_t fast = {0};
    splitter_t slow = {0};
    buffer_t text = {0};
    random_t random = test_random(0);
    size_t words = 0;
    for (int round = 0; round < 30000; round++) {
        uint32_t choices = 10 + random_below(&random, COUNT_OF(pieces) - 9);
        text.size = 0;
        for (uint32_t left = random_below(&random, 24); left; left--) {
            buffer_append_slice(&text, slice_of(pieces[random_below(&random, choices)]));
        }
        words += compare_with_twin(&fast, &slow, buffer_slice(&text));
    }
    assert_true(words > 30000);
    buffer_free(&text);
    splitter_free(&fast);
    splitter_free(&slow);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_ascii_byte_splits_as_unicode_says),
        cmocka_unit_test(mixed_text_splits_as_its_twin_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
