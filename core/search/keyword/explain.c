/* Why a word or a phrase adds what it does to a row's score. */
#include <inttypes.h>

#include "core/search/collect/explain.h"
#include "core/search/keyword/leaf.h"

typedef struct {
    uint32_t count;
    uint32_t length;
} leaf_match_t;

typedef struct {
    const keyword_plan_t *plan;
    arena_t *arena;
} explainer_t;

static void add_number(value_t *node, const char *name, value_t number, const char *meaning,
                       arena_t *arena) {
    slice_t text = number.kind == VALUE_INT
                       ? arena_printf(arena, "%s = %" PRId64 ", %s", name, number.integer, meaning)
                       : arena_printf(arena, "%s = %g, %s", name, number.real, meaning);
    explain_add(node, explain_node(number, text, arena), arena);
}

/* A term as one would write it: without its marker, and with a star if it is a prefix. */
static slice_t spell_term(const explainer_t *self, uint32_t number) {
    term_t term = self->plan->terms[number];
    slice_t word = slice_from(term.word, term_is_marked(term.word));
    return arena_printf(self->arena, "%.*s%s", (int)word.size, word.data, term.prefix ? "*" : "");
}

static value_t explain_word(const explainer_t *self, const clause_t *leaf, uint32_t term) {
    const keyword_plan_t *plan = self->plan;
    arena_t *arena = self->arena;
    slice_t word = spell_term(self, term);
    slice_t text = arena_printf(arena, "idf of \"%.*s\": ln(1 + (N - df + 0.5) / (df + 0.5))",
                                (int)word.size, word.data);
    value_t node = explain_node(value_float(keyword_plan_idf(plan, leaf, term)), text, arena);
    rarity_t rarity = keyword_plan_rarity(plan, leaf, term);
    add_number(&node, "N", value_count(rarity.documents),
               leaf->shared.documents ? "the live documents with any word in the fullest field"
                                      : "the live documents with any word in the field",
               arena);
    add_number(&node, "df", value_count(rarity.with_word),
               plan->terms[term].prefix
                   ? "the sum of the df of the words that start so, or N if that is less"
               : leaf->shared.documents
                   ? "those with this word, in the field where they are the most"
                   : "those with this word",
               arena);
    return node;
}

static value_t explain_idf(const explainer_t *self, const clause_t *leaf) {
    if (leaf->words_count == 1) {
        return explain_word(self, leaf, leaf->words[0]);
    }
    value_t node = explain_node(value_float(keyword_plan_leaf_idf(self->plan, leaf)),
                                SLICE("idf of the phrase, the sum of"), self->arena);
    for (size_t i = 0; i < leaf->words_count; i++) {
        explain_add(&node, explain_word(self, leaf, leaf->words[i]), self->arena);
    }
    return node;
}

static value_t explain_frequency(const explainer_t *self, const clause_t *leaf, leaf_match_t seen) {
    const keyword_plan_t *plan = self->plan;
    arena_t *arena = self->arena;
    clause_t unweighted = {.weight = plan->k1 + 1, .base = leaf->base, .slope = leaf->slope};
    value_t node =
        explain_node(value_float(keyword_contribution(&unweighted, seen.count, seen.length)),
                     SLICE("tf * (k1 + 1) / (tf + k1 * (1 - b + b * dl / avgdl))"), arena);
    add_number(&node, "tf", value_count(seen.count),
               leaf->prefix ? "the occurrences of its most frequent word in the field, up to 255"
                            : "its occurrences in the field",
               arena);
    add_number(&node, "k1", value_float(plan->k1), "how slowly repeats lose worth", arena);
    add_number(&node, "b", value_float(plan->b), "how much length counts", arena);
    add_number(&node, "dl", value_count(seen.length), "the words in the field", arena);
    add_number(&node, "avgdl", value_float(keyword_plan_avgdl(plan, leaf)), "the average of dl",
               arena);
    return node;
}

/* Such as `body:"due process"~2, the product of`. */
static slice_t describe_leaf(const explainer_t *self, const clause_t *leaf) {
    const term_t *terms = self->plan->terms;
    const char *quote = leaf->words_count > 1 ? "\"" : "";
    buffer_t text = {0};
    buffer_append_slice(&text, terms[leaf->totals].field);
    buffer_printf(&text, ":%s", quote);
    for (size_t i = 0; i < leaf->words_count; i++) {
        buffer_append_slice(&text, spell_term(self, leaf->words[i]));
        buffer_printf(&text, "%s", i + 1 < leaf->words_count ? " " : quote);
    }
    if (leaf->slop && leaf->words_count > 1) {
        buffer_printf(&text, "~%u", leaf->slop);
    }
    slice_t first = terms[leaf->words[0]].word;
    int marker = term_is_marked(first) ? first.data[0] : 0;
    if (marker == TERM_NAME || (marker == TERM_WRITTEN && !leaf->prefix)) {
        buffer_printf(&text, marker == TERM_NAME ? " as a name" : " as written");
    }
    buffer_printf(&text, ", the product of");
    slice_t description = arena_copy(self->arena, buffer_slice(&text));
    buffer_free(&text);
    return description;
}

static value_t explain_capped_idf(const explainer_t *self, const clause_t *leaf) {
    if (leaf->idf == keyword_plan_leaf_idf(self->plan, leaf)) {
        return explain_idf(self, leaf);
    }
    slice_t text =
        SLICE("idf of the commonest word for the one that was typed, which is less than");
    value_t node = explain_node(value_float(leaf->idf), text, self->arena);
    explain_add(&node, explain_idf(self, leaf), self->arena);
    return node;
}

/* `count` is the share, if the leaf scores by one. */
static value_t explain_bonus(const explainer_t *self, const clause_t *leaf, uint32_t count) {
    arena_t *arena = self->arena;
    double value = leaf->by_share ? keyword_share_contribution(leaf, count) : leaf->weight;
    value_t node = explain_node(value_float(value), describe_leaf(self, leaf), arena);
    bool is_name = term_is_marked(self->plan->terms[leaf->words[0]].word);
    add_number(&node, "bonus", value_float(leaf->by_share ? count / 255.0 : leaf->boost),
               is_name ? "4 for the very name, or else how much of it was typed right"
                       : "its share of the 2 for having every word",
               arena);
    add_number(&node, "most", value_float(keyword_plan_most(self->plan)),
               "that the words can score", arena);
    return node;
}

value_t keyword_leaf_explain_count(const keyword_leaf_t *leaf, uint32_t row, uint32_t count,
                                   arena_t *arena) {
    const clause_t *clause = leaf->clause;
    explainer_t self = {leaf->plan, arena};
    if (clause->is_bonus) {
        return explain_bonus(&self, clause, count);
    }
    leaf_match_t seen = {count, keyword_leaf_length(leaf, row)};
    value_t node = explain_node(value_float(keyword_contribution(clause, count, seen.length)),
                                describe_leaf(&self, clause), arena);
    add_number(&node, "boost", value_float(clause->boost), "from the field and the query", arena);
    explain_add(&node, explain_capped_idf(&self, clause), arena);
    explain_add(&node, explain_frequency(&self, clause, seen), arena);
    return node;
}
