/* The tree that both `text` and `query` become: groups of analysed words. */
#pragma once

#include "core/base/intern.h"
#include "core/search/keyword/query.h"
#include "core/text/analyzer.h"

/* A leaf if it has a field, and otherwise a group, which matches as a clause_t does. */
typedef struct keyword_node {
    occur_t occur;
    bool optional;
    bool takes_best;
    bool shares_idf;
    bool blank; /* holds no word (only punctuation, say), so no group takes it */
    struct keyword_node *children;
    size_t child_count;

    const field_t *field;
    const slice_t *words;
    size_t word_count;
    uint32_t slop;
    bool stands_in; /* as in clause_t, like the next two */
    bool is_near_start;
    bool is_bonus;
    bool prefix;   /* the last word is the start of terms, with any marker that they have */
    bool by_share; /* this and the next are as in clause_t */
    bool unmarked;
    double boost;
} keyword_node_t;

typedef struct {
    const field_t *field;
    double boost;
} keyword_target_t;

/* The fields to search, in the order of their names. */
typedef struct {
    keyword_target_t *items;
    size_t count;
} keyword_targets_t;

/* Set `query`, `arena` and `ranking`, and leave the rest zero. */
typedef struct {
    keyword_query_t *query; /* has its schema */
    arena_t *arena;
    ranking_kind_t ranking;
    LIST(struct analyzer_slot) analyzers;
    size_t texts_read;
    size_t words; /* so far, counted once in each field */
    buffer_t key;
} keyword_tree_t;

void keyword_tree_release(keyword_tree_t *tree);

/* Reads a request's `fields`. */
MUST_CHECK status_t keyword_tree_targets(keyword_tree_t *tree, keyword_targets_t *out,
                                         const value_t *fields, failure_t *err);
/* Looks up the field that a query names, as in title:word. */
MUST_CHECK status_t keyword_tree_target(keyword_tree_t *tree, keyword_target_t *out, slice_t name,
                                        failure_t *err);

/* A token of plain text, and a group with its term in each field. */
typedef struct {
    token_t token;
    keyword_node_t node;
} keyword_token_t;

/* Reads plain text, and takes from `room` the words of a plan that its tokens need: one in each
 * field for each word that a token covers. If there are too few, and under `bm25`, only its words
 * are tokens. */
MUST_CHECK status_t keyword_tree_tokens(keyword_tree_t *tree, keyword_token_t **out, size_t *count,
                                        slice_t text, keyword_targets_t targets, size_t *room,
                                        failure_t *err);

/* A group with all the words of a text that nobody typed, such as a synonym, in each field. It is
 * blank if `words`, which is how many the text has, is 0 or more than `most_words`. */
MUST_CHECK status_t keyword_tree_phrase(keyword_tree_t *tree, keyword_node_t *out, size_t *words,
                                        slice_t text, keyword_targets_t targets, size_t most_words,
                                        failure_t *err);

/* The stem that a field has for a folded word. It is lent until the next call. */
MUST_CHECK status_t keyword_tree_stem(keyword_tree_t *tree, slice_t *out, const field_t *field,
                                      slice_t written, failure_t *err);

/* The term that a field has for a folded word as it was written. */
slice_t keyword_written_term(const field_t *field, slice_t written, arena_t *arena);

typedef struct {
    slice_t text;
    enum { TERM_BARE, TERM_QUOTED, TERM_PREFIX } form;
    uint32_t slop;
} keyword_term_t;

MUST_CHECK status_t keyword_tree_term(keyword_tree_t *tree, keyword_node_t *out,
                                      const keyword_term_t *term, keyword_targets_t targets,
                                      failure_t *err);

/* A term's number among those that `table` has seen. `key` is scratch memory. */
uint32_t keyword_term_number(intern_t *table, term_t term, buffer_t *key);
