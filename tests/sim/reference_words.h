/* What `text` and `query` share: the leaves of their trees, and the adding of scores. */
#pragma once

#include "tests/sim/reference_parts.h"

/* What the `scale` of the words is made of. */
typedef struct {
    double weight;
    bool *is_searched; /* by field */
} word_totals_t;

typedef struct {
    const reference_t *reference;
    const value_t *request;
    row_t *rows;
    arena_t *arena;
    word_totals_t *totals;
} word_search_t;

/* How one document stands at one node. Each node has an array of them. */
typedef struct {
    bool matches;
    double score;
    double textbook;
} verdict_t;

/* A word or a phrase in one field. */
typedef struct {
    const reference_field_t *field;
    words_t words;
    size_t slop;
    double boost;
    double most_idf; /* 0 for no cap */
    double shared_n; /* with the next, what replaces the field's own N and df; 0 for none */
    double shared_df;
    bool marked;
    bool prefix; /* the last word is one, with any marker */
    bool by_share;
} reference_leaf_t;

/* All the tokens of a text, in the analyzer's order; and its words alone. */
words_t analyze_tokens(slice_t analyzer, slice_t text, arena_t *arena);
words_t analyze_text(slice_t analyzer, slice_t text, arena_t *arena);
slice_t analyzer_of(const reference_field_t *field);
/* Negative if the request's `fields` leave it out, or if it is no text field. */
double boost_of(const word_search_t *search, const reference_field_t *field);

verdict_t *no_matches(const word_search_t *search);
double count_occurrences(const word_search_t *search, const reference_leaf_t *leaf,
                         size_t document);
double documents_in(const word_search_t *search, const reference_field_t *field);
double leaf_df(const word_search_t *search, const reference_leaf_t *leaf, size_t word);
verdict_t leaf_idf(const word_search_t *search, const reference_leaf_t *leaf);
double leaf_weight(const word_search_t *search, const reference_leaf_t *leaf);
verdict_t *score_leaf(const word_search_t *search, const reference_leaf_t *leaf);
/* Adds a child to a node that matches where any child does. */
void add_child(const word_search_t *search, verdict_t *node, const verdict_t *child);

/* reference_prefix.c */
slice_t written_term(const word_search_t *search, const reference_field_t *field, slice_t written);
/* The sum of the df of the prefix's words; and the leaf's tf, or its share. */
double prefix_documents(const word_search_t *search, const reference_leaf_t *leaf);
double prefix_count(const word_search_t *search, const reference_leaf_t *leaf, size_t document);

/* reference_text.c */

/* A node of the tree of a `text`. */
typedef struct {
    verdict_t *verdicts;
    double most; /* that its words can score */
} scored_t;

scored_t score_text(const word_search_t *search);

/* reference_query.c */
verdict_t *score_query(const word_search_t *search, const value_t *query);

/* reference_boosts.c. A boost may leave a score so small that a float32 has too few bits for it. */
#define LEAST_NORMAL_SCORE 0x1p-126
void add_typed_value(const word_search_t *search, double most, double scale, verdict_t *root);
void add_boosts(const word_search_t *search, double scale, verdict_t *root);
