/* What the tree of a query matches and scores, by docs/query-syntax.md and docs/scoring.md. */
#include "core/text/analyzer.h"
#include "tests/sim/reference_words.h"

/* A node, and all that it lies within. */
typedef struct scope {
    const value_t *node;
    const struct scope *outer;
} scope_t;

static bool has_sign(const value_t *node, const char *sign) {
    return slice_is(text_or(node, "sign", ""), sign);
}

/* The leaf, without its words, that the node has in a field. Its boost is negative if it has none.
 */
static reference_leaf_t leaf_in(const word_search_t *search, const scope_t *scope,
                                const reference_field_t *field) {
    reference_leaf_t leaf = {.field = field,
                             .slop = (size_t)number_or(scope->node, "slop", 0),
                             .boost = boost_of(search, field),
                             .marked = true};
    for (const scope_t *around = scope; around; around = around->outer) {
        const value_t *name = value_get(around->node, "field");
        if (name) {
            leaf.boost = slice_equal(name->text, field->name) ? 1 : -1;
        }
        leaf.marked &= !has_sign(around->node, "-");
    }
    for (; scope && leaf.boost >= 0; scope = scope->outer) {
        leaf.boost *= number_or(scope->node, "boost", 1);
    }
    return leaf;
}

static void keep_only(const word_search_t *search, verdict_t *node, const verdict_t *other,
                      bool matching) {
    for (size_t i = 0; i < search->reference->documents.count; i++) {
        node[i].matches &= other[i].matches == matching;
    }
}

static verdict_t *all_match(const word_search_t *search) {
    verdict_t *verdicts = no_matches(search);
    for (size_t i = 0; i < search->reference->documents.count; i++) {
        verdicts[i].matches = true;
    }
    return verdicts;
}

static verdict_t *score_term(const word_search_t *search, const reference_leaf_t *term) {
    const value_t *positions = value_get(term->field->definition, "positions");
    if (!positions || positions->flag) {
        return score_leaf(search, term);
    }
    verdict_t *sum = no_matches(search);
    verdict_t *has_all = all_match(search);
    for (size_t i = 0; i < term->words.count; i++) {
        reference_leaf_t leaf = *term;
        leaf.words = (words_t){&term->words.words[i], 1, 1};
        leaf.prefix &= i + 1 == term->words.count;
        const verdict_t *word = score_leaf(search, &leaf);
        add_child(search, sum, word);
        keep_only(search, has_all, word, true);
    }
    keep_only(search, sum, has_all, true);
    return sum;
}

static verdict_t *score_prefix(const word_search_t *search, const reference_leaf_t *term,
                               slice_t text) {
    reference_leaf_t prefix = *term;
    prefix.prefix = true;
    prefix.words = analyze_text(analyzer_of(term->field), text, search->arena);
    word_t *last = &prefix.words.words[prefix.words.count - 1];
    last->word = written_term(search, term->field, last->written);
    verdict_t *best = score_term(search, &prefix);
    if (analyzer_stems(analyzer_of(term->field))) {
        const verdict_t *whole = score_term(search, term);
        for (size_t i = 0; i < search->reference->documents.count; i++) {
            bool is_better =
                whole[i].matches && (!best[i].matches || whole[i].score > best[i].score);
            best[i] = is_better ? whole[i] : best[i];
        }
    }
    return best;
}

static verdict_t *score_quoted(const word_search_t *search, const reference_leaf_t *term) {
    const verdict_t *stems = score_term(search, term);
    verdict_t *sum = no_matches(search);
    add_child(search, sum, stems);
    bool adds_written = analyzer_stems(analyzer_of(term->field)) &&
                        !slice_is(text_or(search->request, "ranking", ""), "bm25");
    for (size_t i = 0; adds_written && i < term->words.count; i++) {
        word_t word = {.word = written_term(search, term->field, term->words.words[i].written)};
        reference_leaf_t leaf = {term->field, {.words = &word, .count = 1}, .boost = term->boost};
        add_child(search, sum, score_leaf(search, &leaf));
    }
    keep_only(search, sum, stems, true);
    return sum;
}

/* NULL if there is no word in it. */
static verdict_t *score_in_fields(const word_search_t *search, const scope_t *scope) {
    slice_t text = text_or(scope->node, "words", "");
    verdict_t *sum = no_matches(search);
    for (size_t i = 0; i < search->reference->field_count; i++) {
        reference_leaf_t leaf = leaf_in(search, scope, &search->reference->fields[i]);
        if (leaf.boost < 0) {
            continue;
        }
        leaf.words = analyze_text(analyzer_of(leaf.field), text, search->arena);
        if (leaf.words.count == 0) {
            return NULL;
        }
        slice_t kind = text_or(scope->node, "kind", "");
        add_child(search, sum,
                  slice_is(kind, "prefix")   ? score_prefix(search, &leaf, text)
                  : slice_is(kind, "phrase") ? score_quoted(search, &leaf)
                                             : score_term(search, &leaf));
    }
    return sum;
}

static verdict_t *score_group(const word_search_t *search, const scope_t *scope) {
    slice_t kind = text_or(scope->node, "kind", "");
    slice_t match = text_or(search->request, "match", "any");
    bool needs_each = slice_is(kind, "and") || (slice_is(kind, "side") && slice_is(match, "all"));
    bool needs_one = scope->outer || !slice_is(match, "optional");
    bool has_positive = false;
    verdict_t *sum = no_matches(search);
    verdict_t *allowed = all_match(search);
    const value_t *items = value_get(scope->node, "items");
    for (const value_t *item = items->items; item < items->items + items->count; item++) {
        scope_t inner = {item, scope};
        const verdict_t *child = value_get(item, "items") ? score_group(search, &inner)
                                                          : score_in_fields(search, &inner);
        if (!child) {
            continue;
        }
        if (has_sign(item, "-") && !slice_is(kind, "or")) {
            keep_only(search, allowed, child, false);
            continue;
        }
        if (has_sign(item, "-")) {
            verdict_t *others = all_match(search);
            keep_only(search, others, child, false);
            child = others;
        }
        has_positive = true;
        add_child(search, sum, child);
        if (needs_each || has_sign(item, "+")) {
            keep_only(search, allowed, child, true);
        }
    }
    for (size_t i = 0; i < search->reference->documents.count; i++) {
        sum[i].matches = allowed[i].matches && (sum[i].matches || !has_positive || !needs_one);
    }
    return sum;
}

verdict_t *score_query(const word_search_t *search, const value_t *query) {
    return score_group(search, &(scope_t){query, NULL});
}
