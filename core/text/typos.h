/* How far a typed word is from a word of a title, or from its start. Both are folded.
 *
 * An edit inserts, deletes or replaces a letter, or swaps two neighbours, and no letter is edited
 * twice: the optimal string alignment distance. A word with a digit has no typos. */
#pragma once

#include "core/base/slice.h"

enum {
    TYPO_SHORTEST = 3, /* letters of a word that may have one */
    TYPO_LONGEST = 64,
    TYPO_SHORTEST_START = 4, /* of a typed word that may be a start with one */
    /* From this many letters on, a start may have two. Variants are made of no more. */
    TYPO_HEAD = 7,
    EDITS_TOO_MANY = UINT8_MAX,
};

typedef struct {
    uint8_t edits;
    bool whole; /* the edits give the whole word, and not only its start */
} closeness_t;

typedef struct {
    uint32_t letters[TYPO_LONGEST + 2]; /* as many as a typed word can be close to */
    size_t count;                       /* which stops at one more than that */
    bool has_digit;
} letters_t;

void letters_of(letters_t *out, slice_t word);

/* How many edits may turn a typed word of so many letters into a whole word. */
static inline unsigned typos_allowed(size_t letters) {
    return letters < TYPO_SHORTEST || letters > TYPO_LONGEST ? 0 : letters < 5 ? 1 : 2;
}

typedef struct {
    slice_t word;
    letters_t letters;
    unsigned allowed;        /* for a whole word */
    uint64_t places[1 << 7]; /* of each ASCII letter in it, as bits */
} typed_word_t;

/* It borrows `word`. */
void typed_word_of(typed_word_t *out, slice_t word);

/* The fewest edits that are allowed, and the whole word among equals. */
closeness_t typos_closeness(const typed_word_t *typed, slice_t word);
