/* Finds the words of a dictionary that may be a typo away from a typed one, after SymSpell: two
 * words are within n edits only if deleting up to n letters from each makes them equal. */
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

/* Fills the empty list `near`, by ordinal, with the words that match with one or more typos. */
void variants_find(const variants_t *variants, const dictionary_t *words, const typed_word_t *typed,
                   near_words_t *near);
