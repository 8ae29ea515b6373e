/* BM25 as docs/scoring.md defines it, by counting words in every document. */
#include "tests/sim/reference_words.h"

#include <math.h>

#include "core/base/portable_math.h"

enum { MOST_PHRASE_WORDS = 8 };

double boost_of(const word_search_t *search, const reference_field_t *field) {
    const value_t *listed = value_get(search->request, "fields");
    for (size_t i = 0; listed && i < listed->count; i++) {
        const char *entry = arena_copy(search->arena, listed->items[i].text).data;
        size_t size = strcspn(entry, "^");
        if (slice_equal((slice_t){entry, size}, field->name)) {
            return entry[size] ? strtod(entry + size + 1, NULL) : 1;
        }
    }
    return listed || !field->texts ? -1 : 1;
}

/* Whether the phrase's word number `last` may stand at `at[last]`, given those before it. */
static bool fits(const reference_leaf_t *leaf, const words_t *text, const size_t *at, size_t last) {
    const word_t *word = &text->words[at[last]];
    bool fitting = slice_equal(word->word, leaf->words.words[last].word);
    for (size_t i = 0; fitting && i < last; i++) {
        const word_t *earlier = &text->words[at[i]];
        long stray = ((long)word->position - (long)last) - ((long)earlier->position - (long)i);
        fitting = earlier->value == word->value && (size_t)labs(stray) <= leaf->slop &&
                  (earlier->position < word->position || !slice_equal(earlier->word, word->word));
    }
    return fitting;
}

/* Tries every position for the words from `next` on, none before its place in `from`. */
static bool find_occurrence(const reference_leaf_t *leaf, const words_t *text, const size_t *from,
                            size_t *at, size_t next) {
    if (next == leaf->words.count) {
        return true;
    }
    for (at[next] = from[next]; at[next] < text->count; at[next]++) {
        if (fits(leaf, text, at, next) && find_occurrence(leaf, text, from, at, next + 1)) {
            return true;
        }
    }
    return false;
}

double count_occurrences(const word_search_t *search, const reference_leaf_t *leaf,
                         size_t document) {
    const words_t *text = &leaf->field->texts[document];
    marks_t *marks = &search->rows[document].marks;
    size_t from[MOST_PHRASE_WORDS] = {0};
    size_t at[MOST_PHRASE_WORDS];
    size_t count = 0;
    for (; find_occurrence(leaf, text, from, at, 0); count++) {
        for (size_t i = 0; i < leaf->words.count; i++) {
            const word_t *found = &text->words[at[i]];
            for (from[i] = at[i];
                 from[i] < text->count && text->words[from[i]].position == found->position;
                 from[i]++) {
                if (leaf->marked && slice_equal(text->words[from[i]].word, found->word)) {
                    arena_push(search->arena, marks->words, marks->count, &text->words[from[i]]);
                }
            }
        }
    }
    return (double)count;
}

static double documents_with(const words_t *texts, size_t documents, slice_t word) {
    size_t count = 0;
    for (size_t i = 0; i < documents; i++) {
        size_t j = 0;
        while (j < texts[i].count && !slice_equal(texts[i].words[j].word, word)) {
            j++;
        }
        count += j < texts[i].count;
    }
    return (double)count;
}

verdict_t *no_matches(const word_search_t *search) {
    return arena_array(search->arena, verdict_t, search->reference->documents.count);
}

verdict_t *score_leaf(const word_search_t *search, const reference_leaf_t *leaf) {
    require(leaf->words.count && leaf->words.count <= MOST_PHRASE_WORDS, "a phrase does not fit");
    size_t documents = search->reference->documents.count;
    const words_t *texts = leaf->field->texts;
    double n = 0;
    double length = 0;
    for (size_t i = 0; i < documents; i++) {
        n += texts[i].length > 0;
        length += (double)texts[i].length;
    }
    double idf = 0;
    double textbook_idf = 0;
    for (size_t i = 0; i < leaf->words.count; i++) {
        double df = leaf->prefix && i + 1 == leaf->words.count
                        ? fmin(prefix_documents(search, leaf), n)
                        : documents_with(texts, documents, leaf->words.words[i].word);
        idf += portable_log1p(((n - df) + 0.5) / (df + 0.5));
        textbook_idf += log(1 + (n - df + 0.5) / (df + 0.5));
    }
    const value_t *bm25 = value_get(search->reference->schema, "bm25");
    double k1 = number_or(bm25, "k1", 1.2);
    double b = number_or(bm25, "b", 0.75);
    double weight = (leaf->boost * idf) * (k1 + 1);
    search->totals->scale += idf;
    search->totals->most += weight;
    verdict_t *verdicts = no_matches(search);
    for (size_t i = 0; i < documents; i++) {
        double tf =
            leaf->prefix ? prefix_count(search, leaf, i) : count_occurrences(search, leaf, i);
        if (tf > 0 && leaf->by_share) {
            verdicts[i] = (verdict_t){true, weight * (tf / 255),
                                      leaf->boost * textbook_idf * (k1 + 1) * tf / 255};
        } else if (tf > 0) {
            double dl = (double)texts[i].length;
            double avgdl = length / n;
            verdicts[i] = (verdict_t){
                true, weight * (tf / (tf + (k1 * (1 - b) + (k1 * b) / avgdl * dl))),
                leaf->boost * textbook_idf * tf * (k1 + 1) / (tf + k1 * (1 - b + b * dl / avgdl))};
        }
    }
    return verdicts;
}

void add_child(const word_search_t *search, verdict_t *node, const verdict_t *child) {
    for (size_t i = 0; i < search->reference->documents.count; i++) {
        if (child[i].matches) {
            node[i] = (verdict_t){true, node[i].score + child[i].score,
                                  node[i].textbook + child[i].textbook};
        }
    }
}

/* All the words of `text`, as each searched field reads them. */
typedef struct {
    reference_leaf_t *fields;
    size_t count;
} readings_t;

/* How many of the text's first `end` words every field reads as it does the one at `position`. */
static size_t repeats_of(readings_t readings, size_t position, size_t end) {
    size_t repeats = 0;
    for (size_t other = 0; other < end; other++) {
        bool same = true;
        for (size_t i = 0; i < readings.count; i++) {
            const word_t *words = readings.fields[i].words.words;
            same &= slice_equal(words[position].word, words[other].word);
        }
        repeats += same;
    }
    return repeats;
}

static verdict_t *score_word(const word_search_t *search, readings_t readings, size_t position) {
    verdict_t *word = no_matches(search);
    for (size_t i = 0; i < readings.count; i++) {
        reference_leaf_t leaf = readings.fields[i];
        leaf.boost *= (double)repeats_of(readings, position, leaf.words.count);
        leaf.words = (words_t){&leaf.words.words[position], 1, 1};
        add_child(search, word, score_leaf(search, &leaf));
    }
    return word;
}

static verdict_t *score_text(const word_search_t *search, slice_t text) {
    const reference_t *reference = search->reference;
    readings_t readings = {0};
    for (size_t i = 0; i < reference->field_count; i++) {
        reference_leaf_t reading = {.field = &reference->fields[i], .marked = true};
        reading.boost = boost_of(search, reading.field);
        if (reading.boost >= 0) {
            reading.words = analyze_text(analyzer_of(reading.field), text, search->arena);
            arena_push(search->arena, readings.fields, readings.count, reading);
        }
    }
    verdict_t *root = no_matches(search);
    bool *lacks_a_word = arena_array(search->arena, bool, reference->documents.count);
    for (size_t position = 0; readings.count && position < readings.fields->words.count;
         position++) {
        if (repeats_of(readings, position, position) == 0) {
            const verdict_t *word = score_word(search, readings, position);
            add_child(search, root, word);
            for (size_t i = 0; i < reference->documents.count; i++) {
                lacks_a_word[i] |= !word[i].matches;
            }
        }
    }
    slice_t match = text_or(search->request, "match", "any");
    for (size_t i = 0; i < reference->documents.count; i++) {
        root[i].matches = slice_is(match, "optional") ||
                          (root[i].matches && !(slice_is(match, "all") && lacks_a_word[i]));
    }
    return root;
}

void score_words(const reference_t *reference, const value_t *request, row_t *rows,
                 arena_t *arena) {
    word_totals_t totals = {0};
    word_search_t search = {reference, request, rows, arena, &totals};
    const value_t *query = value_get(request, "query");
    verdict_t *root =
        query ? score_query(&search, query) : score_text(&search, text_or(request, "text", ""));
    add_typed_value(&search, totals.most, root);
    add_boosts(&search, totals.scale, root);
    for (size_t i = 0; i < reference->documents.count; i++) {
        rows[i].matches = root[i].matches;
        rows[i].score = settle_score(root[i].score, root[i].textbook, LEAST_NORMAL_SCORE);
    }
}
