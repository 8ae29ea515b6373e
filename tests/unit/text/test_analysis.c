#include <inttypes.h>
#include <unistr.h>

#include "core/base/hash.h"
#include "core/text/analysis.h"
#include "core/text/analyzer.h"
#include "tests/support/support.h"

/* The digest's slow twin: a hash of the words that each character makes, alone and inside a word.
 */
static uint64_t hash_every_character(void) {
    analyzer_t *analyzer;
    assert_ok(analyzer_new(&analyzer, SLICE("standard"), &err));
    uint64_t hash = 0;
    buffer_t text = {0};
    for (ucs4_t letter = 0; letter < 0x20000; letter = letter == 0xd7ff ? 0xe000 : letter + 1) {
        uint8_t bytes[4];
        slice_t written = {(const char *)bytes, (size_t)u8_uctomb(bytes, letter, sizeof bytes)};
        text.size = 0;
        buffer_printf(&text, "%.*s a%.*sb", SLICE_ARGS(written), SLICE_ARGS(written));
        analyzer_start(analyzer, buffer_slice(&text));
        for (token_t token; analyzer_next_term(analyzer, &token);) {
            hash = hash_seeded(token.word, hash + token.start);
        }
    }
    buffer_free(&text);
    analyzer_destroy(&analyzer);
    return hash;
}

static void a_digest_always_stands_for_the_same_words(void **state) {
    (void)state;
    /* Never change a row. Add one for each new digest. */
    static const struct {
        uint64_t digest;
        uint64_t words;
    } known[] = {
        {0x9056dc63d75ba0b5, 0xb46038b0f42d4559}, /* revision 1, libunistring 1.0, libstemmer 2.2 */
        {0x2f00f666bcf9a2a9, 0xf428f7c3ba3814e1}, /* revision 3, the same libraries */
    };
    uint64_t words = hash_every_character();
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].digest == analysis_digest()) {
            require(known[i].words == words,
                    "the words have changed, and the digest has not: raise RULES_REVISION");
            return;
        }
    }
    print_message("no row has {0x%016" PRIx64 ", 0x%016" PRIx64 "}\n", analysis_digest(), words);
    skip();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_digest_always_stands_for_the_same_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
