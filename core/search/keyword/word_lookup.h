/* A question to the dictionaries of a field, and its answer, as messages carry them. */
#pragma once

#include "core/base/record.h"

enum { LOOKUP_MOST_EDITS = 2, LOOKUP_MOST_WORDS = 1024 };

/* marker       the byte that terms must start with; without one, they must be unmarked
 * edits        if not 0, asks for all the words at the least distance from 1 to `edits` that has
 *              any. Distances are those of text/typos.h, but digits count as letters. A word of
 *              more than TYPO_LONGEST letters has none near it
 * starts       with `edits`, asks for starts of words instead: of each word, the shortest start
 *              at that distance
 * completions  without `edits`, asks for so many of the words that start with `word`, which may
 *              be one of them: the shortest in bytes, and then the first
 * exhaustive   runs the slow twin, which reads every word */
#define FIELDS_word_lookup(ONE, MANY) \
    ONE(text, field)                  \
    ONE(bytes, marker)                \
    ONE(bytes, word)                  \
    ONE(uint32, edits)                \
    ONE(flag, starts)                 \
    ONE(uint32, completions)          \
    ONE(flag, exhaustive)
RECORD(word_lookup);

/* words    without the marker. Near words are in byte order, and completions best first
 * edits    how far the near words are; 0 if there is none
 * crowded  more than LOOKUP_MOST_WORDS are that near, so none is listed */
#define FIELDS_word_list(ONE, MANY) \
    MANY(bytes, words)              \
    ONE(uint32, edits)              \
    ONE(flag, crowded)
RECORD(word_list);
