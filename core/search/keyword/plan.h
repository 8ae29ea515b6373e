/* The words of a query, analysed once on the coordinator, and weighed by global term statistics. */
#pragma once

#include "core/base/limits.h"
#include "core/search/score/occur.h"
#include "core/segment/postings/impacts.h"
#include "core/text/term.h"

/* A plan has more words than its query: their written forms, parts, synonyms and corrections. */
enum { PLAN_MOST_WORDS = 2 * LIMIT_CLAUSES };

/* BM25's N and df. */
#define FIELDS_rarity(ONE, MANY) \
    ONE(uint64, documents)       \
    ONE(uint64, with_word)
RECORD(rarity);

/* A node of the query's tree: a leaf if it has words, and otherwise a group, as in score/tree.h.
 *
 *   occur        an occur_t: what the clause is to its group
 *   descendants  of a group: how many of the clauses that follow it are under it
 *   takes_best   of a group: it scores its best child
 *   shares_idf   of a group: its children of one word take the greatest N and df among them, which
 *                keyword_plan_weigh leaves in their `shared`
 *   words        of a leaf: its word, or the words of its phrase, as indexes of the plan's terms
 *   totals       the index of the term that stands for the field of those words
 *   slop         how far a phrase's words may stray
 *   stands_in    its idf is at most that of any single word of its field in its `takes_best` group
 *   is_near_start  of a prefix that stands in: it counts as such a word
 *   is_bonus     it scores a constant: its boost times the most that the other leaves can score
 *   prefix       the leaf's last term is a prefix
 *   by_share     of a lone prefix: it scores by keyword_share_contribution
 *   unmarked     of a leaf: highlights leave it out
 *   analyzer     of a phrase that ends in a prefix of written forms: what stems those
 *   idf, weight, base, slope    set by keyword_plan_weigh, for keyword_contribution */
#define FIELDS_clause(ONE, MANY) \
    ONE(uint32, occur)           \
    ONE(uint32, descendants)     \
    MANY(uint32, words)          \
    ONE(uint32, totals)          \
    ONE(uint32, slop)            \
    ONE(flag, optional)          \
    ONE(flag, takes_best)        \
    ONE(flag, shares_idf)        \
    ONE(flag, stands_in)         \
    ONE(flag, is_near_start)     \
    ONE(flag, is_bonus)          \
    ONE(flag, prefix)            \
    ONE(flag, by_share)          \
    ONE(flag, unmarked)          \
    ONE(text, analyzer)          \
    ONE(float64, boost)          \
    ONE(rarity, shared)          \
    ONE(float64, idf)            \
    ONE(float64, weight)         \
    ONE(float64, base)           \
    ONE(float64, slope)
RECORD(clause);

/* terms               the terms whose statistics keyword_plan_weigh needs, none twice
 * documents, lengths  each term's statistics, kept for explanations (bare numbers pack smaller)
 * clauses             the tree: the root first, and each group before its children
 * weighed             if false, the scanner has the whole collection, and weighs the plan itself */
#define FIELDS_keyword_plan(ONE, MANY) \
    MANY(term, terms)                  \
    MANY(uint64, documents)            \
    MANY(uint64, lengths)              \
    MANY(clause, clauses)              \
    ONE(float64, k1)                   \
    ONE(float64, b)                    \
    ONE(flag, weighed)
RECORD(keyword_plan);

/* Sets each leaf's BM25 weights. `term_stats` has an entry for each of the plan's terms. */
void keyword_plan_weigh(keyword_plan_t *plan, const term_stats_t *term_stats);

/* For a weighed plan: the N and df of one of a leaf's terms, its idf, the sum of those idfs, and
 * the avgdl. */
rarity_t keyword_plan_rarity(const keyword_plan_t *plan, const clause_t *leaf, uint32_t term);
double keyword_plan_idf(const keyword_plan_t *plan, const clause_t *leaf, uint32_t term);
double keyword_plan_leaf_idf(const keyword_plan_t *plan, const clause_t *leaf);
double keyword_plan_avgdl(const keyword_plan_t *plan, const clause_t *leaf);

/* For a weighed plan. The most that its words can score, which leaves bonuses out; and what a
 * document of average length scores if it has each word once, in one field. */
double keyword_plan_most(const keyword_plan_t *plan);
double keyword_plan_scale(const keyword_plan_t *plan);

/* Of all its leaves, so that a phrase counts as its length. */
size_t keyword_plan_words(const keyword_plan_t *plan);

/* About how much memory the plan's prefixes take while so many documents are scanned. Until the
 * plan is weighed, each prefix is taken to be in all of them. */
uint64_t keyword_plan_prefix_bytes(const keyword_plan_t *plan, uint64_t documents);

/* For a plan that came in a message: `corrupt` unless it is a tree within the limits. */
MUST_CHECK status_t keyword_plan_check(const keyword_plan_t *plan, failure_t *err);

/* The index of the clause that follows this one and all that is under it. */
static inline size_t keyword_plan_after(const keyword_plan_t *plan, size_t clause) {
    return clause + 1 + plan->clauses[clause].descendants;
}

#define FOR_EACH_CHILD_CLAUSE(child, plan, group)                                   \
    for (size_t child = (group) + 1, child##_end = keyword_plan_after(plan, group); \
         child < child##_end; child = keyword_plan_after(plan, child))

static inline length_norm_t keyword_norm(const clause_t *leaf) {
    return (length_norm_t){leaf->base, leaf->slope};
}

/* What a leaf scores in a row of `length` words that has it `count` times. */
static inline double keyword_contribution(const clause_t *leaf, double count, double length) {
    return leaf->weight * impact_of(keyword_norm(leaf), count, length);
}

/* What a leaf with `by_share` scores, where its prefix is `share` 255ths of the row's shortest
 * term. */
static inline double keyword_share_contribution(const clause_t *leaf, double share) {
    return leaf->weight * (share / 255);
}
