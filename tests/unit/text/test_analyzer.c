#include <stdio.h>
#include <unistr.h>

#include "core/base/limits.h"
#include "core/text/analyzer.h"
#include "core/text/fold.h"
#include "core/text/stemmer.h"
#include "tests/support/support.h"

static analyzer_t *open_analyzer(const char *name) {
    analyzer_t *analyzer = NULL;
    assert_ok(analyzer_new(&analyzer, slice_of(name), &err));
    return analyzer;
}

/* The words, with | between them. */
static const char *words(const char *name, const char *text) {
    analyzer_t *analyzer = open_analyzer(name);
    analyzer_start(analyzer, slice_of(text));
    buffer_t joined = {0};
    for (token_t token; analyzer_next(analyzer, &token);) {
        assert_in_range(token.word.size, 1, LIMIT_WORD_BYTES);
        assert_null(u8_check((const uint8_t *)token.word.data, token.word.size));
        buffer_append(&joined, "|", joined.size != 0);
        buffer_append_slice(&joined, token.word);
    }
    slice_t kept = arena_copy(test_arena(), buffer_slice(&joined));
    buffer_free(&joined);
    analyzer_destroy(&analyzer);
    return kept.data;
}

#define assert_standard(text, expected) assert_string_equal(words("standard", text), expected)

static void words_break_as_unicode_says(void **state) {
    (void)state;
    assert_standard("The bill of e-mail, v1.2 (3,000.5) snake_case U.S.A.",
                    "the|bill|of|e|mail|v1.2|3,000.5|snake_case|u.s.a");
    assert_standard("??? ___ © ™ ++ # — \u0301", "");
    assert_standard("", "");
    assert_standard("quoi\u202f? 10\u202fkm", "quoi|10|km");
    assert_standard("broken\xff"
                    "text\xe4",
                    "broken|text");
}

static void signs_and_emoji_make_words(void **state) {
    (void)state;
    assert_standard("C C++ C#, F#. g++-12 C#.NET lang:c# libsigc++",
                    "c|c++|c#|f#|g++|12|c#|net|lang:c#|libsigc++");
    assert_standard("a+b 1++ a+++ a#b c## page#top issue#12 é C++",
                    "a|b|1|a|a|b|c|page|top|issue|12|e|c++");
    assert_standard("Launch🚀🚀 now Acme®", "launch|🚀|🚀|now|acme");
    assert_standard("❤\ufe0f ❤ 👍🏽 🏽 👩\u200d🚀 🇫🇷🇯🇵",
                    "❤|❤|👍|👩🚀|🇫🇷|🇯🇵");
}

static void unspaced_scripts_give_single_characters(void **state) {
    (void)state;
    assert_standard("我喜欢北京烤鸭", "我|喜|欢|北|京|烤|鸭");
    assert_standard("東京で猫を見た", "東|京|で|猫|を|見|た");
    assert_standard("新しいiPhone15を買う", "新|し|い|iphone15|を|買|う");
    assert_standard("コーヒーcup人々go", "コ|ー|ヒ|ー|cup|人|々|go");
    assert_standard("서울에서 \u1112\u1161\u11ab\u1100\u1173\u11af", "서|울|에|서|한|글");
    assert_standard("ที่นี่", "ที่|นี่");
}

static void case_and_accents_fold(void **state) {
    (void)state;
    assert_standard("İzmir Işık ışık Fußweg FUSSWEG ẞ", "izmir|isik|isik|fussweg|fussweg|ss");
    assert_standard("cœur Æsir Søren Łódź Đặng Þór", "coeur|aesir|soren|lodz|dang|thor");
    assert_standard("O’Neil o'neil café cafe\u0301", "o'neil|o'neil|cafe|cafe");
    assert_standard("ＡＢＣ１２ ﬁne soft\u00adware 𝐁𝐨𝐥𝐝", "abc12|fine|software|bold");
    assert_standard("ΟΔΌΣ οδός Ёлка за\u0301мок", "οδοσ|οδοσ|елка|замок");
    assert_standard("كِتَاب שָׁלוֹם", "كتاب|שלום");
}

static void marks_that_make_letters_stay(void **state) {
    (void)state;
    assert_standard("किताब काम कम", "किताब|काम|कम");
    assert_standard("か が か\u3099 ｶﾞ パ", "か|が|が|ガ|パ");
    assert_standard("мой мои\u0306 мои Київ", "мой|мой|мои|київ");
}

static void ascii_folds_as_unicode_says(void **state) {
    (void)state;
    buffer_t folded = {0};
    for (int code = 0; code < 128; code++) {
        char byte = (char)code;
        folded.size = 0;
        fold_append(&folded, (slice_t){&byte, 1});
        require(folded.size == 1 && folded.data[0] == ascii_lower(byte), "byte %d", code);
    }
    buffer_free(&folded);
}

static void tokens_point_at_their_bytes(void **state) {
    (void)state;
    analyzer_t *analyzer = open_analyzer("german");
    analyzer_start(analyzer, SLICE("—- Große Tür"));
    token_t token;
    assert_true(analyzer_next(analyzer, &token) && analyzer_next(analyzer, &token));
    assert_slice(token.word, "tur");
    assert_int_equal(token.start, 12);
    assert_int_equal(token.end, 16);
    assert_false(analyzer_next(analyzer, &token));
    analyzer_destroy(&analyzer);
}

static void forms_of_a_word_share_a_stem(void **state) {
    (void)state;
    static const char *const families[][8] = {
        {"english", "runner", "Runners", "runner's", "RUNNER’S", "runners'"},
        {"french", "aimer", "aimé", "aimée", "aimees", "aimèrent"},
        {"french", "national", "nationalité", "nationalites", "nationaux"},
        {"french", "premier", "première", "premieres"},
        {"spanish", "información", "informacion", "informaciones", "informar"},
        {"spanish", "comer", "comía", "comian", "comerá"},
        {"portuguese", "informação", "informacoes", "informar"},
        {"italian", "parlare", "parlerà", "parlera"},
        {"german", "Haus", "Häuser", "hauser"},
        {"russian", "новый", "новая", "новой"},
    };
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const char *const *family = families[i];
        for (size_t form = 2; family[form]; form++) {
            assert_string_equal(words(family[0], family[form]), words(family[0], family[1]));
        }
    }
    assert_string_equal(words("english", "The running of flies"), "the|run|of|fli");
}

static void no_language_needs_accents_in_the_query(void **state) {
    (void)state;
    for (const char *const *name = stemmer_languages(); *name; name++) {
        assert_string_equal(words(*name, "Élèves niños gözlüğü kävelyä házát ação ёлки ώρα s 猫"),
                            words(*name, "eleves ninos gozlugu kavelya hazat acao елки ωρα s 猫"));
    }
}

static const char *repeated(const char *piece, size_t times, const char *end) {
    buffer_t text = {0};
    for (size_t i = 0; i < times; i++) {
        buffer_append_slice(&text, slice_of(piece));
    }
    buffer_append_slice(&text, slice_of(end));
    slice_t kept = arena_copy(test_arena(), buffer_slice(&text));
    buffer_free(&text);
    return kept.data;
}

static void long_words_are_abridged_and_stay_distinct(void **state) {
    (void)state;
    const char *longest = repeated("x", LIMIT_WORD_BYTES, "");
    assert_standard(longest, longest);
    const char *abridged = words("english", repeated("ж", 100000, "a"));
    assert_memory_equal(abridged, repeated("ж", 100, ""), 200);
    assert_string_equal(abridged, words("english", repeated("Ж", 100000, "A")));
    assert_string_not_equal(abridged, words("english", repeated("ж", 100000, "b")));
    assert_string_equal(words("english", repeated("x", 300, "e")),
                        words("english", repeated("x", 300, "É")));
}

static void the_cache_changes_nothing_when_it_overflows(void **state) {
    (void)state;
    analyzer_t *analyzer = open_analyzer("english");
    for (int number = 0; number < 140000; number++) {
        char text[40];
        char stem[40];
        snprintf(text, sizeof text, "Cats a%ddogs", number);
        snprintf(stem, sizeof stem, "a%ddog", number);
        analyzer_start(analyzer, slice_of(text));
        token_t token;
        assert_true(analyzer_next(analyzer, &token));
        assert_slice(token.word, "cat");
        assert_true(analyzer_next(analyzer, &token));
        assert_slice(token.word, stem);
    }
    analyzer_destroy(&analyzer);
}

static void an_unknown_name_lists_the_choices(void **state) {
    (void)state;
    analyzer_t *analyzer = NULL;
    assert_fails(analyzer_new(&analyzer, SLICE("en"), &err), STATUS_INVALID, "standard, arabic");
    assert_fails(analyzer_check(SLICE(""), &err), STATUS_INVALID, "turkish");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_break_as_unicode_says),
        cmocka_unit_test(signs_and_emoji_make_words),
        cmocka_unit_test(unspaced_scripts_give_single_characters),
        cmocka_unit_test(case_and_accents_fold),
        cmocka_unit_test(marks_that_make_letters_stay),
        cmocka_unit_test(ascii_folds_as_unicode_says),
        cmocka_unit_test(tokens_point_at_their_bytes),
        cmocka_unit_test(forms_of_a_word_share_a_stem),
        cmocka_unit_test(no_language_needs_accents_in_the_query),
        cmocka_unit_test(long_words_are_abridged_and_stay_distinct),
        cmocka_unit_test(the_cache_changes_nothing_when_it_overflows),
        cmocka_unit_test(an_unknown_name_lists_the_choices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
