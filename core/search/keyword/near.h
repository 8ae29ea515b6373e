/* The edit distances from one typed word to the words of a sorted dictionary, and which of those
 * words can be skipped unread. */
#pragma once

#include "core/base/buffer.h"
#include "core/text/typos.h"

/* A word of this many letters is too far from any typed word. */
enum { NEAR_DEEPEST = TYPO_LONGEST + 3 };

typedef struct {
    letters_t typed;
    unsigned most_edits;

    /* The first `depth` letters of the latest word: all of them, or as many as rule it out. */
    size_t depth;
    uint32_t letters[NEAR_DEEPEST];
    size_t ends[NEAR_DEEPEST + 1]; /* the bytes in each number of them */
    /* distances[i][j] is from the first i of those letters to the first j typed ones, and least[i]
     * is the least in that row. Any number above `most_edits` means "too many". */
    uint8_t distances[NEAR_DEEPEST + 1][TYPO_LONGEST + 1];
    uint8_t least[NEAR_DEEPEST + 1];
} near_walk_t;

/* `most_edits` is 1 or 2. False if the word has more than TYPO_LONGEST letters. */
bool near_walk_start(near_walk_t *walk, slice_t typed, unsigned most_edits);

/* The distance to `word`, or some number above `most_edits`. */
unsigned near_walk_distance(near_walk_t *walk, slice_t word);

/* For the word that was last measured: the bytes of its shortest start that is `most_edits` away,
 * or 0 if it has none. */
size_t near_walk_start_size(const near_walk_t *walk);

/* For the word that was last measured, may append to `bound` a text such that no word between the
 * two is near enough, nor has a near start that this word lacks. */
void near_walk_skip(const near_walk_t *walk, slice_t word, buffer_t *bound);
