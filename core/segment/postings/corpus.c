#include "core/segment/postings/corpus.h"

#include "core/text/term.h"

typedef struct form_terms {
    uint32_t stem;
    uint32_t written;
} form_terms_t;

/* A form is stemmed only when it is first met, so a token costs one look-up. */
static form_terms_t terms_of_form(corpus_t *corpus, slice_t written) {
    uint32_t number = intern_add(&corpus->forms, written);
    if (number == corpus->form_terms.count) {
        form_terms_t terms;
        terms.written = intern_add(&corpus->terms, term_mark(&corpus->term, TERM_WRITTEN, written));
        terms.stem = intern_add(&corpus->terms, analyzer_stem(corpus->analyzer, written));
        list_push(&corpus->form_terms, terms);
    }
    return corpus->form_terms.items[number];
}

/* Gives a term to the word that is `back` words before the latest, unless that has it. */
static void add_to_word(corpus_t *corpus, uint32_t back, uint32_t term) {
    const uint32_t *entries = corpus->entries.items;
    size_t end = corpus->entries.count;
    while (back) {
        back -= !(entries[--end] & ENTRY_SHARES_POSITION);
    }
    size_t at = end;
    do {
        if (entry_term(entries[--at]) == term) {
            return;
        }
    } while (entries[at] & ENTRY_SHARES_POSITION);
    size_t later = corpus->entries.count - end;
    list_push(&corpus->entries, 0);
    uint32_t *place = corpus->entries.items + end;
    memmove(place + 1, place, later * sizeof *place);
    *place = term | ENTRY_SHARES_POSITION;
}

static void add_word(corpus_t *corpus, slice_t written) {
    if (corpus->has_written_forms) {
        form_terms_t terms = terms_of_form(corpus, written);
        list_push(&corpus->entries, terms.stem);
        list_push(&corpus->entries, terms.written | ENTRY_SHARES_POSITION);
    } else {
        list_push(&corpus->entries, intern_add(&corpus->terms, written));
    }
}

static void add_other(corpus_t *corpus, uint32_t back, slice_t written) {
    if (corpus->has_written_forms) {
        form_terms_t terms = terms_of_form(corpus, written);
        add_to_word(corpus, back, terms.stem);
        add_to_word(corpus, back, terms.written);
    } else {
        add_to_word(corpus, back, intern_add(&corpus->terms, written));
    }
}

uint32_t corpus_add(corpus_t *corpus, slice_t text) {
    uint32_t words = 0;
    analyzer_start(corpus->analyzer, text);
    for (token_t token; analyzer_next_written(corpus->analyzer, &token);) {
        if (token.kind == TOKEN_WORD) {
            add_word(corpus, token.written);
            words++;
        } else {
            add_other(corpus, words - 1 - token.position, token.written);
        }
    }
    corpus->term.size = 0;
    if (corpus->has_names && name_append(&corpus->term, text)) {
        add_to_word(corpus, 0, intern_add(&corpus->terms, buffer_slice(&corpus->term)));
    }
    return words;
}

void corpus_free(corpus_t *corpus) {
    intern_free(&corpus->terms);
    free(corpus->entries.items);
    intern_free(&corpus->forms);
    free(corpus->form_terms.items);
    buffer_free(&corpus->term);
}
