/* A word or a phrase in one field, as a scorer. */
#pragma once

#include "core/search/keyword/plan.h"
#include "core/search/score/tree.h"
#include "core/segment/postings/text_index.h"

/* The tree of a plan that is weighed and has passed keyword_plan_check. It borrows the plan. */
score_tree_t keyword_plan_tree(const keyword_plan_t *plan, arena_t *arena);

/* The rest is for the files that make up the scorer. */

/* What the leaves of one field share, in the open segment. */
typedef struct {
    text_index_t index;
    const uint8_t *lengths;
} keyword_field_t;

typedef struct keyword_word {
    postings_t postings;
    uint32_t ordinals[SCORE_BATCH];     /* of the rows that are being scored */
    const struct keyword_word *repeats; /* the same word, earlier in the phrase; or NULL */
    positions_t positions;
} keyword_word_t;

typedef struct {
    scorer_t scorer;
    const keyword_plan_t *plan;
    const clause_t *clause;
    keyword_field_t *field;
    keyword_word_t *words;
    keyword_word_t **by_rarity;

    double unit; /* that `bounds` is in, or 0 */
    uint8_t bounds[IMPACT_CODES];
} keyword_leaf_t;

/* Turns to a segment, and opens the postings of the leaf's first `count` words. */
void keyword_leaf_open_words(keyword_leaf_t *leaf, const view_t *view, size_t count);
/* Opens the postings of `word` as those of the leaf's word number `index`. */
void keyword_leaf_open_word(keyword_leaf_t *leaf, size_t index, slice_t word);

/* Those of a batch of rows in which a leaf occurs. */
typedef struct {
    size_t count;
    uint8_t indexes[SCORE_BATCH]; /* in the batch */
    uint32_t counts[SCORE_BATCH]; /* how often it occurs in each */
} leaf_matches_t;

void keyword_leaf_match(keyword_leaf_t *leaf, const uint32_t *rows, size_t count,
                        leaf_matches_t *out);
uint64_t keyword_leaf_bytes_read(const scorer_t *scorer);

static inline uint32_t keyword_leaf_length(const keyword_leaf_t *leaf, uint32_t row) {
    return bitpack_get(leaf->field->lengths, row, leaf->field->index.length_width);
}

/* In bounds.c. */
void keyword_leaf_list_bounds(scorer_t *scorer, const window_t *window, uint8_t least,
                              bounded_rows_t *out);
void keyword_leaf_probe_bounds(scorer_t *scorer, const window_t *window, const uint32_t *rows,
                               size_t count, uint8_t *bounds);
void keyword_leaf_add_bounds(scorer_t *scorer, const window_t *window, uint8_t *sums);

/* In prefix.c. Sets only the leaf's `scorer`. */
keyword_leaf_t *prefix_leaf_new(const clause_t *clause, arena_t *arena);

/* In explain.c. `count` is the leaf's tf in the row, or its share. */
value_t keyword_leaf_explain_count(const keyword_leaf_t *leaf, uint32_t row, uint32_t count,
                                   arena_t *arena);
