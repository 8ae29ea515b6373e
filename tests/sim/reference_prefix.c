/* The counts of a leaf whose last word is a prefix, as docs/scoring.md defines them. */
#include "core/text/analyzer.h"
#include "core/text/term.h"
#include "tests/sim/reference_words.h"

slice_t written_term(const word_search_t *search, const reference_field_t *field, slice_t written) {
    return analyzer_stems(analyzer_of(field)) ? arena_printf(search->arena, "%c%.*s", TERM_WRITTEN,
                                                             (int)written.size, written.data)
                                              : written;
}

static slice_t prefix_of(const reference_leaf_t *leaf) {
    return leaf->words.words[leaf->words.count - 1].word;
}

/* Whether the text's term at `index` starts with the prefix, and is not one that came before. */
static bool is_new_word(const reference_leaf_t *leaf, const words_t *text, size_t index) {
    bool is_new = slice_starts_with(text->words[index].word, prefix_of(leaf));
    for (size_t i = 0; is_new && i < index; i++) {
        is_new = !slice_equal(text->words[i].word, text->words[index].word);
    }
    return is_new;
}

double prefix_documents(const word_search_t *search, const reference_leaf_t *leaf) {
    double sum = 0;
    for (size_t document = 0; document < search->reference->documents.count; document++) {
        const words_t *text = &leaf->field->texts[document];
        for (size_t i = 0; i < text->count; i++) {
            sum += is_new_word(leaf, text, i);
        }
    }
    return sum;
}

static reference_leaf_t ending_in(const word_search_t *search, const reference_leaf_t *leaf,
                                  slice_t word) {
    reference_leaf_t whole = *leaf;
    whole.prefix = false;
    whole.words.words = arena_array(search->arena, word_t, leaf->words.count);
    memcpy(whole.words.words, leaf->words.words, leaf->words.count * sizeof(word_t));
    whole.words.words[leaf->words.count - 1].word = word;
    return whole;
}

/* The stem that is listed with a written form. */
static slice_t stem_of(const words_t *text, const word_t *written) {
    const word_t *token = text->words;
    while (term_is_marked(token->word) || !slice_equal(token->written, written->written)) {
        token++;
    }
    return token->word;
}

double prefix_count(const word_search_t *search, const reference_leaf_t *leaf, size_t document) {
    const words_t *text = &leaf->field->texts[document];
    double best = 0;
    for (size_t i = 0; i < text->count; i++) {
        if (!is_new_word(leaf, text, i)) {
            continue;
        }
        const word_t *term = &text->words[i];
        reference_leaf_t whole = ending_in(search, leaf, term->word);
        double count = count_occurrences(search, &whole, document); /* which also marks them */
        if (leaf->by_share) {
            size_t share = 255 * prefix_of(leaf).size / term->word.size;
            count = (double)MAXIMUM(share, 1);
        } else if (leaf->words.count > 1) {
            whole = ending_in(search, leaf, stem_of(text, term));
            whole.marked = false;
            count = count_occurrences(search, &whole, document);
        }
        best = MAXIMUM(best, count);
    }
    return MINIMUM(best, 255);
}
