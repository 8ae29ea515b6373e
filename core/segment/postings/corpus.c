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

/* Where the entries of the last so many words start. */
static size_t start_of_last(const corpus_t *corpus, uint32_t words) {
    size_t start = corpus->entries.count;
    while (words) {
        words -= !(corpus->entries.items[--start] & ENTRY_SHARES_POSITION);
    }
    return start;
}

/* Gives a term to the word that is `back` words before the latest, unless that has it. */
static void add_to_word(corpus_t *corpus, uint32_t back, uint32_t term) {
    const uint32_t *entries = corpus->entries.items;
    size_t end = start_of_last(corpus, back);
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

void corpus_start(corpus_t *corpus, slice_t text) {
    corpus->text = text;
    corpus->words = 0;
    analyzer_start(corpus->analyzer, text);
}

bool corpus_read(corpus_t *corpus, size_t most) {
    for (token_t token; analyzer_next_written(corpus->analyzer, &token);) {
        if (token.kind == TOKEN_WORD) {
            add_word(corpus, token.written);
            corpus->words++;
        } else {
            add_other(corpus, corpus->words - 1 - token.position, token.written);
        }
        if (corpus->entries.count >= most) {
            return false;
        }
    }
    corpus->term.size = 0;
    if (corpus->has_names && name_append(&corpus->term, corpus->text)) {
        add_to_word(corpus, 0, intern_add(&corpus->terms, buffer_slice(&corpus->term)));
    }
    return true;
}

corpus_t corpus_split(corpus_t *corpus) {
    corpus_t rest = {.analyzer = corpus->analyzer,
                     .has_written_forms = corpus->has_written_forms,
                     .has_names = corpus->has_names,
                     .text = corpus->text,
                     .words = corpus->words};
    size_t start = start_of_last(corpus, MINIMUM(corpus->words, (uint32_t)TOKEN_MOST_SPAN));
    for (size_t i = start; i < corpus->entries.count; i++) {
        uint32_t entry = corpus->entries.items[i];
        uint32_t term = intern_add(&rest.terms, intern_key(&corpus->terms, entry_term(entry)));
        list_push(&rest.entries, term | (entry & ENTRY_SHARES_POSITION));
    }
    corpus->entries.count = start;
    return rest;
}

void corpus_free(corpus_t *corpus) {
    intern_free(&corpus->terms);
    free(corpus->entries.items);
    intern_free(&corpus->forms);
    free(corpus->form_terms.items);
    buffer_free(&corpus->term);
}
