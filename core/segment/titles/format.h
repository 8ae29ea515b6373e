/* The sections of titles.h, which belong to no field. */
#pragma once

#include "core/segment/titles/titles.h"

typedef struct {
    const char *rows;
    const char *tree;
    const char *keys;
    const char *starts;
} list_kinds_t;

static const list_kinds_t TITLES_SORTED = {"titles.sorted", "titles.sorted_tree", NULL,
                                           "titles.sorted_starts"};
static const list_kinds_t TITLES_WORDS = {"titles.word_rows", "titles.word_tree", "titles.words",
                                          "titles.word_starts"};
static const list_kinds_t TITLES_ALIASES = {"titles.alias_rows", "titles.alias_tree",
                                            "titles.aliases", "titles.alias_starts"};
static const blob_kinds_t TITLES_SPELLINGS = {"titles.spellings", "titles.spelling_ends"};

#define TITLES_WORD_ENDS "titles.ends"
#define TITLES_ORDINALS "titles.ordinals"
#define TITLES_LENGTHS "titles.lengths"
#define TITLES_LOG_POPULARITIES "titles.fames"

/* A title's text is stored as its *spelling*: varints that say how to write its words, which are in
 * the dictionary already. Most take one byte a word. */
enum {
    SPELL_AS_IT_IS,
    SPELL_CAPITAL, /* these two change ASCII letters alone */
    SPELL_UPPER,
    SPELL_LITERAL, /* raw bytes follow; their count is code >> SPELL_SIZE_SHIFT */
    SPELL_MODE_MASK = 3,
    /* On a word: a space precedes it. On a literal: it replaces the next word. */
    SPELL_FLAG = 4,
    SPELL_SIZE_SHIFT = 3,
};

static inline char spell_letter(char letter, size_t position, unsigned mode) {
    bool is_raised = mode == SPELL_UPPER || (mode == SPELL_CAPITAL && position == 0);
    return (char)(is_raised && letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
}

/* How many nodes a level has, in the tree over `count` rows. */
static inline uint64_t tree_nodes(uint64_t count, unsigned level) {
    return count ? ((count - 1) >> RUN_BITS * (level + 1)) + 1 : 0;
}
