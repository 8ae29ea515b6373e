/* Terms and their statistics, as plans and messages carry them. */
#pragma once

#include "core/base/record.h"

/* A word of a text field. With no word, the term stands for the field as a whole. */
#define FIELDS_term(ONE, MANY) \
    ONE(text, field)           \
    ONE(bytes, word)
RECORD(term);

/* How many live documents have a term; and for a whole field, how many words they have in it. */
#define FIELDS_term_stats(ONE, MANY) \
    ONE(uint64, documents)           \
    ONE(uint64, length)
RECORD(term_stats);

/* The words that a prefix expands to, ascending. */
#define FIELDS_word_list(ONE, MANY) MANY(bytes, words)
RECORD(word_list);
