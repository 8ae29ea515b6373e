/* Finds the words of a dictionary that may be a typo away from a typed one, after SymSpell: two
 * words are that close only if deleting as many letters from each can make them equal. */
#pragma once

#include "core/base/intern.h"
#include "core/segment/file/dictionary.h"
#include "core/segment/file/packed.h"
#include "core/text/typos.h"

/* `sorted` has the numbers of the dictionary's words, in its order. */
void variants_write(file_writer_t *writer, const intern_t *words, const uint32_t *sorted);

typedef struct {
    section_t buckets;
    packed_t samples;
    packed_t ordinals;
} variants_t;

variants_t variants_open(const file_t *file);

typedef struct {
    uint32_t ordinal;
    closeness_t closeness;
} near_word_t;

typedef LIST(near_word_t) near_words_t;

/* Fills a list that starts empty with every word that is one or more edits away, ascending. */
void variants_find(const variants_t *variants, const dictionary_t *words, const typed_word_t *typed,
                   near_words_t *near);
