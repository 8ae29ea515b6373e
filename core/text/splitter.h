/* Finds the words of a text: the spans between Unicode word breaks that hold a letter or digit,
 * or are an emoji. Each character of Han, kana, Hangul and the scripts written without spaces is a
 * word. The signs of C++ and C# belong to their words.
 *
 * All zeros is a splitter with no text. Broken UTF-8 separates words. */
#pragma once

#include "core/base/buffer.h"

typedef struct {
    slice_t text;
    size_t position;
    size_t ascii_end;   /* the text is plain ASCII from `position` to here, */
    size_t unicode_end; /* and from there to here `breaks` describes it */
    bool is_folded;     /* the last word is known to be ASCII with no capital */
    bool is_plain;      /* it is known to have no parts: letters, as in word or Word, or a number */
    bool skips_signs;   /* set it after the start, to read emoji, ++ and # as punctuation */
    buffer_t breaks;
    buffer_t substituted;
} splitter_t;

void splitter_start(splitter_t *splitter, slice_t text);
/* Gives the same words without the ASCII fast path: the slow twin that tests compare with. */
void splitter_start_slowly(splitter_t *splitter, slice_t text);

/* `word` points into the text. */
bool splitter_next(splitter_t *splitter, slice_t *word);

void splitter_free(splitter_t *splitter);
