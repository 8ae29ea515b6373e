/* docs/scoring.md gives the arithmetic. */
#include "core/search/keyword/plan.h"

#include "core/base/portable_math.h"
#include "core/search/keyword/row_bytes.h"
#include "core/text/analyzer.h"

RECORD_DEFINE(clause)
RECORD_DEFINE(keyword_plan)

/* PLAN_MOST_WORDS of these still add up to a finite float32. */
#define GREATEST_WEIGHT 1e34

/* Each pair of brackets, and the whole query, can hold four levels: items side by side, OR, AND and
 * a negation. Under the last come a term's fields, the forms of the term in one, and the words of a
 * form. */
enum { GREATEST_DEPTH = 4 * (LIMIT_NESTING + 1) + 3 };

double keyword_plan_idf(const keyword_plan_t *plan, const clause_t *leaf, uint32_t term) {
    uint64_t documents = plan->documents[leaf->totals];
    uint64_t with_word = plan->documents[term];
    uint64_t without = documents - MINIMUM(with_word, documents);
    return portable_log1p(((double)without + 0.5) / ((double)with_word + 0.5));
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

void keyword_plan_weigh(keyword_plan_t *plan, const term_stats_t *term_stats) {
    plan->weighed = true;
    for (size_t i = 0; i < plan->terms_count; i++) {
        plan->documents[i] = term_stats[i].documents;
        plan->lengths[i] = term_stats[i].length;
    }
    for (size_t i = 0; i < plan->clauses_count; i++) {
        clause_t *leaf = &plan->clauses[i];
        if (leaf->words_count && leaf->prefix) {
            uint64_t *with_prefix = &plan->documents[leaf->words[leaf->words_count - 1]];
            *with_prefix = MINIMUM(*with_prefix, plan->documents[leaf->totals]);
        }
        if (leaf->words_count) {
            leaf->weight = leaf->boost * keyword_plan_leaf_idf(plan, leaf) * (plan->k1 + 1);
            length_norm_t norm = length_norm(plan->k1, plan->b, keyword_plan_avgdl(plan, leaf));
            leaf->base = norm.base;
            leaf->slope = norm.slope;
        }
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
