/* What was typed, as one segment's titles see it: its words as ordinals of their dictionary. */
#pragma once

#include "core/search/suggest/fit.h"

/* The words of the dictionary that a typed word may stand for. */
typedef struct {
    index_range_t started; /* the ordinals of those that start with it */
    bool is_word;          /* the first of which is itself */
    near_words_t near;
} word_matches_t;

/* Stays where it is, as its titles must. */
typedef struct {
    titles_t titles;
    const suggest_reading_t *readings;
    size_t reading_count;     /* that are in use: one, until typos are allowed */
    word_matches_t **matches; /* of each word of each reading */
} title_lookup_t;

/* Finds what the words of the first reading start. */
void lookup_open(title_lookup_t *lookup, const file_t *file, uint32_t rows,
                 const suggest_reading_t *readings, arena_t *arena);
/* Goes on to their typos, and to the other readings. */
void lookup_allow_typos(title_lookup_t *lookup, size_t reading_count, arena_t *arena);
void lookup_close(title_lookup_t *lookup);

/* The best fit of a row's title. */
typedef LIST(uint32_t) title_words_t;
fit_t lookup_fit(const title_lookup_t *lookup, uint32_t row, title_words_t *scratch);

/* Positions in the sorted list. The titles that start with the first reading are from `first` to
 * `end`. Those before `exact_end` are just that, and those before `whole_end` go on with a new
 * word. */
typedef struct {
    uint64_t first;
    uint64_t exact_end;
    uint64_t whole_end;
    uint64_t end;
} started_titles_t;

started_titles_t lookup_started(const title_lookup_t *lookup);

/* Of a reading's words, the one that the fewest titles can match. */
const word_matches_t *lookup_rarest(const title_lookup_t *lookup, size_t reading);
