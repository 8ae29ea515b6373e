/* The edit distance from a typed word to a word of a title, or to a prefix of it. Both words are
 * folded. An edit inserts, deletes or replaces a letter, or swaps two neighbours, and no letter is
 * edited twice: the optimal string alignment distance. A word with a digit has no typos. */
#pragma once

#include "core/base/slice.h"

enum {
    TYPO_SHORTEST = 3, /* letters in the shortest word that may have a typo */
    TYPO_LONGEST = 64,
    TYPO_SHORTEST_START = 4, /* letters that a typed prefix needs to have a typo */
    /* A prefix of this many letters may have two typos. variants.h indexes only this many. */
    TYPO_HEAD = 7,
    EDITS_TOO_MANY = UINT8_MAX,
};

typedef struct {
    uint8_t edits;
    bool whole; /* the edits give the whole word, not only a prefix of it */
} closeness_t;

typedef struct {
    uint32_t letters[TYPO_LONGEST + 2]; /* the longest typed word, plus two edits */
    size_t count;                       /* saturates at one more than `letters` holds */
    bool has_digit;
} letters_t;

void letters_of(letters_t *out, slice_t word);

/* How many edits are allowed in a whole word of this many letters. */
static inline unsigned typos_allowed(size_t letters) {
    return letters < TYPO_SHORTEST || letters > TYPO_LONGEST ? 0 : letters < 5 ? 1 : 2;
}

typedef struct {
    slice_t word;
    letters_t letters;
    unsigned allowed;           /* edits, for a whole word */
    uint64_t positions[1 << 7]; /* for each ASCII letter, a bitmask of where it occurs */
} typed_word_t;

/* `out` borrows `word`. */
void typed_word_of(typed_word_t *out, slice_t word);

/* The closest allowed match, or EDITS_TOO_MANY. On a tie, the whole word beats a prefix. */
closeness_t typos_closeness(const typed_word_t *typed, slice_t word);
