/* What was typed, as one segment's titles see it: its words as ordinals of their dictionary. */
#pragma once

#include "core/search/suggest/fit.h"

/* The words of the dictionary that a typed word may stand for. */
typedef struct {
    index_range_t started; /* the ordinals of the words that start with the typed word */
    bool is_word;          /* whether the first of those is the typed word itself */
    near_words_t near;
} word_matches_t;

/* Must not be moved once it is open, since its `titles` must not. */
typedef struct {
    titles_t titles;
    const suggest_reading_t *readings;
    size_t reading_count;     /* how many are in use: one, until typos are allowed */
    word_matches_t **matches; /* of each word of each reading */
} title_lookup_t;

/* Finds the dictionary words that start with each word of the first reading. */
void lookup_open(title_lookup_t *lookup, const file_t *file, uint32_t rows,
                 const suggest_reading_t *readings, arena_t *arena);
/* Also finds the words within a few edits, and the words of the other readings. */
void lookup_allow_typos(title_lookup_t *lookup, size_t reading_count, arena_t *arena);
void lookup_close(title_lookup_t *lookup);

typedef LIST(uint32_t) title_words_t;
/* The best fit of a row's title. */
fit_t lookup_fit(const title_lookup_t *lookup, uint32_t row, title_words_t *scratch);

/* Positions in the sorted list of titles. Those in [first, end) start with the first reading: those
 * before `exact_end` equal it, and those before `whole_end` go on with a new word. */
typedef struct {
    uint64_t first;
    uint64_t exact_end;
    uint64_t whole_end;
    uint64_t end;
} started_titles_t;

started_titles_t lookup_started(const title_lookup_t *lookup);

/* The word of a reading that the fewest titles can match. */
const word_matches_t *lookup_rarest(const title_lookup_t *lookup, size_t reading);
