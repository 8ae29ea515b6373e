/* A `text` as docs/ranking.md reads it, for the reference's scoring and its corrections. */
#pragma once

#include "tests/sim/reference_words.h"

/* Words that stand in for a typed one; or with `is_prefix`, all that start with `text`. */
typedef struct {
    slice_t text;
    double weight;
    bool is_prefix;
} stand_in_t;

typedef struct {
    const word_t *token;
    stand_in_t *stand_ins;
    size_t stand_in_count;
    bool has_synonym;
    bool takes_any_part;
} reference_word_t;

typedef struct {
    const word_search_t *search;
    slice_t text;
    bool is_plain; /* the ranking is bm25 */
    bool is_unfinished;
    const reference_field_t **fields; /* that are searched */
    size_t field_count;
    words_t tokens;
    reference_word_t *words;
    size_t count;

    const reference_field_t *title; /* NULL if no name counts */
    slice_t name;                   /* with its marker, as are the near ones */
    slice_t *near_names;
    size_t near_name_count;
    value_t near_starts; /* of names */
    bool corrects_start;
    bool completes_name;
    bool has_unknown_word;
    value_t corrections;
} reference_text_t;

#define STAND_IN 0.75

void add_stand_in(reference_text_t *self, size_t first, size_t count, stand_in_t stand_in);
/* A field's term for a folded word; and a leaf of one term. */
slice_t stem_in(const reference_text_t *self, const reference_field_t *field, slice_t written);
reference_leaf_t leaf_of(const reference_text_t *self, const reference_field_t *field,
                         slice_t term);

/* A word's joined forms, or else its pieces and parts. */
words_t forms_of(const reference_text_t *self, const reference_word_t *word, bool joined);

/* reference_corrections.c */
void correct_text(reference_text_t *self);
