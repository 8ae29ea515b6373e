/* The tokens other than words, and names. */
#include <unistr.h>

#include "core/base/limits.h"
#include "core/text/analyzer.h"
#include "core/text/joins.h"
#include "core/text/parts.h"
#include "core/text/term.h"
#include "tests/support/support.h"

static tokens_t tokens_of(analyzer_t *analyzer, slice_t text) {
    tokens_t tokens = {0};
    analyzer_start(analyzer, text);
    for (token_t token; analyzer_next_term(analyzer, &token);) {
        token.word = arena_copy(test_arena(), token.word);
        token.written = arena_copy(test_arena(), token.written);
        arena_push(test_arena(), tokens.items, tokens.count, token);
    }
    return tokens;
}

/* A word is shown bare, a piece as (piece), a part as .part, and a joined form as +form. */
static const char *shown(const char *text) {
    static const char *const before[] = {
        [TOKEN_WORD] = "", [TOKEN_PIECE] = "(", [TOKEN_PART] = ".", [TOKEN_JOINED] = "+"};
    analyzer_t *analyzer;
    assert_ok(analyzer_new(&analyzer, SLICE("standard"), &err));
    tokens_t tokens = tokens_of(analyzer, slice_of(text));
    analyzer_destroy(&analyzer);
    const char *all = "";
    for (size_t i = 0; i < tokens.count; i++) {
        token_t token = tokens.items[i];
        all = arena_printf(test_arena(), "%s%s%s%s%s", all, i ? " " : "", before[token.kind],
                           token.word.data, token.kind == TOKEN_PIECE ? ")" : "")
                  .data;
    }
    return all;
}

#define assert_tokens(text, expected) assert_string_equal(shown(text), expected)

static void ordinary_words_have_no_other_token(void **state) {
    (void)state;
    assert_tokens("The NASA café, Ёлка; 3.14 3,000 192.168.0.1 URLs - don't WE’LL C++ 🚀-go",
                  "the nasa cafe елка 3.14 3,000 192.168.0.1 urls don't we'll c++ 🚀 go");
    assert_tokens("1/2 10-20 ที่นี่ 北，京", "1 2 10 20 ที่ นี่ 北 京");
}

static void names_have_pieces_and_parts(void **state) {
    (void)state;
    assert_tokens("logging.getLogger(__name__)", "logging.getlogger .logging (getlogger) .get "
                                                 ".logger +logginggetlogger __name__ .name");
    assert_tokens("orla.venn@quillmark.com", "orla.venn .orla .venn +orlavenn quillmark.com "
                                             ".quillmark .com +quillmarkcom");
    assert_tokens("status:overheated", "status:overheated .status .overheated +statusoverheated");
    assert_tokens("HTTPServer IPv6 256GB v1.2",
                  "httpserver .http .server ipv6 .ipv .6 256gb .256 .gb v1.2 .v .1.2");
    assert_tokens("ÉtéÀLyon e\u0301Te\u0301", "etealyon .ete .a .lyon ete .e .te");
    assert_tokens("Notepad++ lang:C++", "notepad++ .notepad lang:c++ .lang .c++ +langc++");
}

static void a_lone_letter_beside_an_apostrophe_is_no_part(void **state) {
    (void)state;
    assert_tokens("l'atelier d’Ivoire l'or",
                  "l'atelier .atelier +latelier d'ivoire .ivoire +divoire l'or .or +lor");
    assert_tokens("Macy's dell'anno", "macy's .macy +macys dell'anno .dell .anno +dellanno");
}

static void linked_words_are_joined(void **state) {
    (void)state;
    assert_tokens("Wi-Fi T‑shirt AT&T", "wi fi +wifi t shirt +tshirt at t +att");
    assert_tokens("WH-1000XM5", "wh 1000xm5 .1000 .xm .5 +wh1000xm5");
    assert_tokens("a-b/c d- e--f", "a b +ab c +bc +abc d e f");
    assert_tokens("555-0123 C++11 lib-2.0", "555 0123 +5550123 c++ 11 +c++11 lib 2.0 +lib2.0");
    assert_tokens("手机壳x-手 서울", "手 机 +手机 壳 +机壳 x 手 서 울 +서울");
    assert_null(strstr(shown("a-b-c-d-e-f-g-h-i"), "+abc"));
    assert_non_null(strstr(shown("a-b-c-d-e-f-g-h"), "+abcdefgh"));
}

static const char *name_of(const char *text) {
    buffer_t name = {0};
    buffer_append_byte(&name, '>');
    bool is_name = name_append(&name, slice_of(text));
    assert_true(is_name ? name.data[1] == TERM_NAME : name.size == 1);
    slice_t kept = arena_copy(test_arena(), slice_from(buffer_slice(&name), is_name ? 2 : 1));
    buffer_free(&name);
    return kept.data;
}

static void a_name_keeps_letters_numbers_and_signs(void **state) {
    (void)state;
    assert_string_equal(name_of("Côte d’Ivoire (Node.js)"), "cotedivoirenodejs");
    assert_string_equal(name_of("libsigc++-2.0"), "libsigc++2.0");
    assert_string_equal(name_of("g++ C# 🚀 手机"), "g++c#🚀手机");
    assert_string_equal(name_of("?!"), "");
    const char *longest = arena_printf(test_arena(), "a %0*d", LIMIT_WORD_BYTES - 1, 0).data;
    assert_int_equal(strlen(name_of(longest)), LIMIT_WORD_BYTES);
    assert_string_equal(name_of(arena_printf(test_arena(), "%s b", longest).data), "");
}

/* The slow twin of the analyzer's shortcuts: every word is searched for parts and links. */
static tokens_t places_slowly(analyzer_t *analyzer, slice_t text) {
    tokens_t places = {0};
    word_chain_t chain = {0};
    analyzer_start(analyzer, text);
    for (token_t word; analyzer_next(analyzer, &word);) {
        list_push(&places, word);
        parts_find(&places, text, &word);
        joins_find(&places, &chain, text, &word);
    }
    return places;
}

static bool have_one_place(const token_t *a, const token_t *b) {
    return a->kind == b->kind && a->start == b->start && a->end == b->end &&
           a->position == b->position && a->span == b->span;
}

static void analyzers_agree_with_each_other_and_with_their_twin(void **state) {
    (void)state;
    static const char *const pieces[] = {
        "a",  "s", "Runs", "HTTP", "7", "42", " ",  " ",  "-", ".", "_", "'",    ":",      ",",
        "++", "#", "/",    "é",    "É", "’",  "京", "カ", "ก", "😀", "٣", "\xff", "a\u0301"};
    analyzer_t *standard;
    analyzer_t *english;
    assert_ok(analyzer_new(&standard, SLICE("standard"), &err));
    assert_ok(analyzer_new(&english, SLICE("english"), &err));
    random_t random = test_random(0);
    buffer_t text = {0};
    size_t others = 0;
    for (int round = 0; round < 4000; round++) {
        uint32_t choices = 9 + random_below(&random, COUNT_OF(pieces) - 8);
        text.size = 0;
        for (uint32_t left = random_below(&random, 24); left; left--) {
            buffer_append_slice(&text, slice_of(pieces[random_below(&random, choices)]));
        }
        tokens_t plain = tokens_of(standard, buffer_slice(&text));
        tokens_t stemmed = tokens_of(english, buffer_slice(&text));
        tokens_t twin = places_slowly(standard, buffer_slice(&text));
        require(plain.count == twin.count && stemmed.count == twin.count &&
                    twin.count <= 2 * text.size,
                "in \"%.*s\"", SLICE_ARGS(buffer_slice(&text)));
        for (size_t i = 0; i < twin.count; i++) {
            const token_t *token = &stemmed.items[i];
            assert_true(have_one_place(token, &twin.items[i]) &&
                        have_one_place(token, &plain.items[i]));
            assert_true(slice_equal(token->written, plain.items[i].word));
            assert_true(slice_equal(token->word, analyzer_stem(english, token->written)));
            assert_true(token->word.size && !term_is_marked(token->word));
            assert_null(u8_check((const uint8_t *)token->word.data, token->word.size));
            others += token->kind != TOKEN_WORD;
        }
        free(twin.items);
    }
    assert_true(others > 10000);
    buffer_free(&text);
    analyzer_destroy(&standard);
    analyzer_destroy(&english);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_words_have_no_other_token),
        cmocka_unit_test(names_have_pieces_and_parts),
        cmocka_unit_test(a_lone_letter_beside_an_apostrophe_is_no_part),
        cmocka_unit_test(linked_words_are_joined),
        cmocka_unit_test(a_name_keeps_letters_numbers_and_signs),
        cmocka_unit_test(analyzers_agree_with_each_other_and_with_their_twin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
