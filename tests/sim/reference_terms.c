/* The terms that a text field indexes, as docs/schema.md lists them. */
#include "core/text/analyzer.h"
#include "core/text/term.h"
#include "tests/sim/reference_words.h"

slice_t analyzer_of(const reference_field_t *field) {
    return text_or(field->definition, "analyzer", "english");
}

static words_t read_tokens(analyzer_t *analyzer, slice_t text, arena_t *arena) {
    words_t tokens = {0};
    analyzer_start(analyzer, text);
    for (token_t token; analyzer_next_term(analyzer, &token);) {
        word_t word = {.word = arena_copy(arena, token.word),
                       .start = token.start,
                       .end = token.end,
                       .written = arena_copy(arena, token.written),
                       .kind = token.kind,
                       .position = token.position,
                       .span = token.span};
        arena_push(arena, tokens.words, tokens.count, word);
        tokens.length += token.kind == TOKEN_WORD;
    }
    return tokens;
}

words_t analyze_tokens(slice_t analyzer, slice_t text, arena_t *arena) {
    analyzer_t *opened;
    assert_ok(analyzer_new(&opened, analyzer, &err));
    words_t tokens = read_tokens(opened, text, arena);
    analyzer_destroy(&opened);
    return tokens;
}

words_t analyze_text(slice_t analyzer, slice_t text, arena_t *arena) {
    words_t tokens = analyze_tokens(analyzer, text, arena);
    words_t words = {.length = tokens.length};
    for (size_t i = 0; i < tokens.count; i++) {
        if (tokens.words[i].kind == TOKEN_WORD) {
            arena_push(arena, words.words, words.count, tokens.words[i]);
        }
    }
    return words;
}

static void insert_term(words_t *terms, word_t term, arena_t *arena) {
    arena_push(arena, terms->words, terms->count, term);
    for (size_t at = terms->count - 1; at && terms->words[at - 1].position > term.position; at--) {
        terms->words[at] = terms->words[at - 1];
        terms->words[at - 1] = term;
    }
}

static void add_value(words_t *terms, const reference_field_t *field, analyzer_t *analyzer,
                      slice_t text, size_t value, arena_t *arena) {
    buffer_t marked = {0};
    if (field->is_title && name_append(&marked, text)) {
        word_t name = {.word = arena_copy(arena, buffer_slice(&marked)),
                       .value = value,
                       .kind = TOKEN_JOINED,
                       .position = terms->length};
        insert_term(terms, name, arena);
    }
    words_t tokens = read_tokens(analyzer, text, arena);
    bool stems = analyzer_stems(analyzer_of(field));
    for (size_t i = 0; i < tokens.count; i++) {
        word_t term = tokens.words[i];
        term.value = value;
        term.position += terms->length;
        insert_term(terms, term, arena);
        if (stems) {
            term.word = arena_copy(arena, term_mark(&marked, TERM_WRITTEN, term.written));
            insert_term(terms, term, arena);
        }
    }
    terms->length += tokens.length;
    buffer_free(&marked);
}

words_t *analyze_field(const reference_field_t *field, size_t documents, arena_t *arena) {
    words_t *texts = arena_array(arena, words_t, documents);
    analyzer_t *analyzer;
    assert_ok(analyzer_new(&analyzer, analyzer_of(field), &err));
    for (size_t i = 0; i < documents; i++) {
        for (size_t j = 0; j < field->values[i].count; j++) {
            add_value(&texts[i], field, analyzer, field->values[i].items[j].text, j, arena);
        }
    }
    analyzer_destroy(&analyzer);
    return texts;
}
