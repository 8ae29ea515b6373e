/* docs/scoring.md gives the arithmetic. */
#include "core/search/keyword/plan.h"

#include <math.h>

#include "core/base/portable_math.h"
#include "core/search/keyword/row_bytes.h"
#include "core/text/analyzer.h"

RECORD_DEFINE(rarity)
RECORD_DEFINE(clause)
RECORD_DEFINE(keyword_plan)

/* PLAN_MOST_WORDS of these still add up to a finite float32. */
#define GREATEST_WEIGHT 1e34

/* Each pair of brackets, and the whole query, can hold four levels: items side by side, OR, AND and
 * a negation. Under the last come a term's fields, the forms of the term in one, and the words of a
 * form. */
enum { GREATEST_DEPTH = 4 * (LIMIT_NESTING + 1) + 3 };

rarity_t keyword_plan_rarity(const keyword_plan_t *plan, const clause_t *leaf, uint32_t term) {
    return leaf->shared.documents
               ? leaf->shared
               : (rarity_t){plan->documents[leaf->totals], plan->documents[term]};
}

double keyword_plan_idf(const keyword_plan_t *plan, const clause_t *leaf, uint32_t term) {
    rarity_t rarity = keyword_plan_rarity(plan, leaf, term);
    uint64_t without = rarity.documents - MINIMUM(rarity.with_word, rarity.documents);
    return portable_log1p(((double)without + 0.5) / ((double)rarity.with_word + 0.5));
}

double keyword_plan_leaf_idf(const keyword_plan_t *plan, const clause_t *leaf) {
    double sum = 0;
    for (size_t i = 0; i < leaf->words_count; i++) {
        sum += keyword_plan_idf(plan, leaf, leaf->words[i]);
    }
    return sum;
}

/* A field that no live document has will score no row, whatever its average. */
double keyword_plan_avgdl(const keyword_plan_t *plan, const clause_t *leaf) {
    uint64_t length = plan->lengths[leaf->totals];
    uint64_t documents = plan->documents[leaf->totals];
    return length && documents ? (double)length / (double)documents : 1;
}

static double most_of(const keyword_plan_t *plan, size_t index) {
    const clause_t *clause = &plan->clauses[index];
    double most = clause->words_count && !clause->is_bonus ? clause->weight : 0;
    FOR_EACH_CHILD_CLAUSE (child, plan, index) {
        double own = plan->clauses[child].occur == OCCUR_MUST_NOT ? 0 : most_of(plan, child);
        most = clause->takes_best ? MAXIMUM(most, own) : most + own;
    }
    return most;
}

double keyword_plan_most(const keyword_plan_t *plan) {
    return plan->clauses_count ? most_of(plan, 0) : 0;
}

double keyword_plan_scale(const keyword_plan_t *plan) {
    size_t fields = 0;
    for (size_t i = 0; i < plan->terms_count; i++) {
        fields += !plan->terms[i].word.size;
    }
    double weight = 0;
    for (size_t i = 0; i < plan->clauses_count; i++) {
        const clause_t *clause = &plan->clauses[i];
        if (clause->occur == OCCUR_MUST_NOT) {
            i += clause->descendants;
        } else if (clause->words_count && !clause->stands_in && !clause->unmarked) {
            weight += clause->weight;
        }
    }
    return weight > 0 ? weight / ((plan->k1 + 1) * (double)fields) : 1;
}

/* Otherwise a rare synonym would outscore the typed word, and a rare misspelling the right one.
 * `least` is by field, and all infinite between calls. */
static void cap_stand_ins(keyword_plan_t *plan, size_t group, double *least) {
    clause_t *first = &plan->clauses[group];
    clause_t *end = &plan->clauses[keyword_plan_after(plan, group)];
    for (const clause_t *leaf = first; leaf < end; leaf++) {
        if (leaf->words_count == 1 && (!leaf->prefix || leaf->is_near_start)) {
            least[leaf->totals] = MINIMUM(least[leaf->totals], leaf->idf);
        }
    }
    for (clause_t *leaf = first; leaf < end; leaf++) {
        if (leaf->words_count && leaf->stands_in) {
            leaf->idf = MINIMUM(leaf->idf, least[leaf->totals]);
        }
    }
    for (const clause_t *leaf = first; leaf < end; leaf++) {
        least[leaf->words_count ? leaf->totals : 0] = INFINITY;
    }
}

/* Otherwise a common word would count as rare in a short field, such as "of" among the authors. */
static void share_idf(keyword_plan_t *plan, size_t group) {
    rarity_t most = {0};
    FOR_EACH_CHILD_CLAUSE (child, plan, group) {
        const clause_t *leaf = &plan->clauses[child];
        if (leaf->words_count == 1) {
            most.documents = MAXIMUM(most.documents, plan->documents[leaf->totals]);
            most.with_word = MAXIMUM(most.with_word, plan->documents[leaf->words[0]]);
        }
    }
    FOR_EACH_CHILD_CLAUSE (child, plan, group) {
        plan->clauses[child].shared = plan->clauses[child].words_count == 1 ? most : (rarity_t){0};
    }
}

static void set_idfs(keyword_plan_t *plan) {
    for (clause_t *leaf = plan->clauses; leaf < plan->clauses + plan->clauses_count; leaf++) {
        if (leaf->words_count && leaf->prefix) {
            uint64_t *with_prefix = &plan->documents[leaf->words[leaf->words_count - 1]];
            *with_prefix = MINIMUM(*with_prefix, plan->documents[leaf->totals]);
        }
    }
    for (size_t i = 0; i < plan->clauses_count; i++) {
        if (plan->clauses[i].shares_idf) {
            share_idf(plan, i);
        }
        plan->clauses[i].idf = keyword_plan_leaf_idf(plan, &plan->clauses[i]);
    }
    double *least = zalloc_array(plan->terms_count + 1, sizeof *least);
    for (size_t i = 0; i < plan->terms_count; i++) {
        least[i] = INFINITY;
    }
    for (size_t i = 0; i < plan->clauses_count; i++) {
        if (plan->clauses[i].takes_best) {
            cap_stand_ins(plan, i, least);
        }
    }
    free(least);
}

void keyword_plan_weigh(keyword_plan_t *plan, const term_stats_t *term_stats) {
    plan->weighed = true;
    for (size_t i = 0; i < plan->terms_count; i++) {
        plan->documents[i] = term_stats[i].documents;
        plan->lengths[i] = term_stats[i].length;
    }
    set_idfs(plan);
    clause_t *end = plan->clauses + plan->clauses_count;
    for (clause_t *leaf = plan->clauses; leaf < end; leaf++) {
        if (leaf->words_count && !leaf->is_bonus) {
            length_norm_t norm = length_norm(plan->k1, plan->b, keyword_plan_avgdl(plan, leaf));
            leaf->weight = leaf->boost * leaf->idf * (plan->k1 + 1);
            leaf->base = norm.base;
            leaf->slope = norm.slope;
        }
    }
    /* With no base and no slope, a leaf scores its whole weight. */
    double most = keyword_plan_most(plan);
    for (clause_t *leaf = plan->clauses; leaf < end; leaf++) {
        leaf->weight = leaf->is_bonus ? leaf->boost * most : leaf->weight;
    }
}

static bool leaf_is_valid(const keyword_plan_t *plan, const clause_t *leaf) {
    for (size_t i = 0; i < leaf->words_count; i++) {
        bool is_prefix = leaf->prefix && i + 1 == leaf->words_count;
        if (leaf->words[i] >= plan->terms_count ||
            plan->terms[leaf->words[i]].prefix != is_prefix ||
            (is_prefix && !plan->terms[leaf->words[i]].word.size)) {
            return false;
        }
    }
    failure_t err;
    if ((leaf->by_share && !(leaf->prefix && leaf->words_count == 1)) ||
        (leaf->analyzer.size && analyzer_check(leaf->analyzer, &err))) {
        return false;
    }
    return !leaf->descendants && leaf->totals < plan->terms_count && leaf->slop <= LIMIT_SLOP &&
           leaf->weight >= 0 && leaf->weight <= GREATEST_WEIGHT && leaf->base >= 0 &&
           leaf->slope >= 0;
}

static bool clause_is_valid(const keyword_plan_t *plan, size_t index, size_t end, unsigned depth) {
    const clause_t *clause = &plan->clauses[index];
    size_t after = keyword_plan_after(plan, index);
    if (clause->occur >= OCCUR_COUNT || after > end || depth > GREATEST_DEPTH) {
        return false;
    }
    FOR_EACH_CHILD_CLAUSE (child, plan, index) {
        if (!clause_is_valid(plan, child, after, depth + 1)) {
            return false;
        }
    }
    return !clause->words_count || leaf_is_valid(plan, clause);
}

size_t keyword_plan_words(const keyword_plan_t *plan) {
    size_t words = 0;
    for (size_t i = 0; i < plan->clauses_count; i++) {
        words += plan->clauses[i].words_count;
    }
    return words;
}

uint64_t keyword_plan_prefix_bytes(const keyword_plan_t *plan, uint64_t documents) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < plan->clauses_count; i++) {
        const clause_t *leaf = &plan->clauses[i];
        if (leaf->words_count && leaf->prefix) {
            uint32_t prefix = leaf->words[leaf->words_count - 1];
            bytes +=
                row_bytes_memory(documents, plan->weighed ? plan->documents[prefix] : documents);
        }
    }
    return bytes;
}

status_t keyword_plan_check(const keyword_plan_t *plan, failure_t *err) {
    size_t words = keyword_plan_words(plan);
    if (!plan->clauses_count || plan->clauses->words_count ||
        keyword_plan_after(plan, 0) != plan->clauses_count || words > PLAN_MOST_WORDS ||
        plan->terms_count > 2 * words || plan->documents_count != plan->terms_count ||
        plan->lengths_count != plan->terms_count ||
        !clause_is_valid(plan, 0, plan->clauses_count, 0)) {
        return failure_set(err, STATUS_CORRUPT, "the plan of a keyword search is malformed");
    }
    return STATUS_OK;
}
