/* Joined forms: what is written with separators, and may be typed without them. */
#pragma once

#include "core/base/buffer.h"
#include "core/text/token.h"

/* Words that are linked, as by the hyphens of WH-1000XM5. Start with zeros. */
typedef struct {
    uint32_t start; /* of the first */
    uint32_t words;
    uint32_t last_start;
    uint32_t next_start; /* where a word would continue the chain; 0 if none can */
} word_chain_t;

/* Takes each word of `text` in turn, and adds the joined forms that end with it: that of it and the
 * word before, and at the end of a longer chain, that of the whole. They have only their places. */
void joins_find(tokens_t *out, word_chain_t *chain, slice_t text, const token_t *word);

/* Adds the joined form of `span` words, from byte `start` to the end of `last`, unless it would be
 * too long or would pass for another number. */
void joins_add(tokens_t *out, slice_t text, uint32_t start, const token_t *last, uint32_t span);

/* Appends folded text without its separators. Numbers stay whole, and signs stay. */
void joins_append(buffer_t *out, slice_t folded);
