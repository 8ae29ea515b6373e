/* A `text` under the default ranking: its words, each with the other ways to read it.
 * docs/ranking.md gives the rules. */
#pragma once

#include "core/search/keyword/tree.h"

/* Nodes, each a group with a leaf for every field that is searched. */
typedef struct {
    keyword_node_t *items;
    size_t count;
} node_list_t;

typedef struct {
    slice_t typed;
    slice_t written; /* folded */
    keyword_node_t own;
    node_list_t stand_ins; /* synonyms, corrections and completions: only the best of all counts */
    node_list_t parts;     /* of a word such as getLogger; its pieces too */
    slice_t *written_parts;
    node_list_t joined; /* the forms without separators that it is in, such as wifi */
    bool is_joined_on;  /* one of those has the word before it too */
    bool has_synonym;
} text_word_t;

typedef struct typed_text {
    keyword_request_t request;
    const schema_t *schema;
    keyword_targets_t targets;
    text_word_t *words;
    size_t count;
    bool is_unfinished; /* the last word is still being typed */
    size_t room;        /* how many more words its plan may have */
    bool is_full;       /* a stand-in found no room, and so no later one is added */

    const field_t *title; /* NULL unless it is searched, and the text could be a name */
    slice_t name;         /* the text as a name's term */
    bool completes_name;  /* the names that start with it count */
    slice_t *near_names;  /* the terms of those that are one edit away */
    size_t near_name_count;
    slice_t *near_starts; /* the starts of names that are one edit away, as terms */
    size_t near_start_count;
    bool has_unknown_word;
} typed_text_t;

/* The result borrows the request's text. */
MUST_CHECK status_t typed_text_read(typed_text_t *out, keyword_tree_t *tree,
                                    const keyword_request_t *request, failure_t *err);

/* Sets aside room for so many words of the plan, if there is enough. */
bool typed_text_take_room(typed_text_t *self, size_t words);

/* Lets the words of `text`, as a phrase, stand in for `count` typed words from `first` on, unless
 * that leaves `is_full` set. */
MUST_CHECK status_t typed_text_add_stand_in(typed_text_t *self, keyword_tree_t *tree, size_t first,
                                            size_t count, slice_t text, double weight,
                                            failure_t *err);
/* Lets the words that start with a typed word stand in for it. The caller has taken room for a word
 * in each field. */
void typed_text_add_completions(typed_text_t *self, size_t word, arena_t *arena);

/* The same for the words with another start, which is near the typed word. */
void typed_text_add_near_start(typed_text_t *self, size_t word, slice_t start, double weight,
                               arena_t *arena);

/* How many words of the plan the bonus for every word needs. */
size_t typed_text_every_word_room(const typed_text_t *self);

/* In synonyms.c. */
MUST_CHECK status_t typed_text_add_synonyms(typed_text_t *self, keyword_tree_t *tree,
                                            failure_t *err);

/* The whole tree. */
keyword_node_t typed_text_tree(const typed_text_t *self, arena_t *arena);

/* What a word's stand-in counts for, where the word itself counts for 1. */
#define STAND_IN_WEIGHT 0.75
