/* Cuts a long text into chunks that a model can take whole. The cut depends only on the text and
 * the size, and never falls inside a character. */
#pragma once

#include "core/base/slice.h"

/* An estimate that is above the count of most tokenizers, in any script: a token for up to three
 * ASCII letters in a row or for three spaces, three for a Hangul syllable or an emoji, and one for
 * any other character. */
size_t chunk_count_tokens(slice_t text);

/* Removes the next chunk from `rest`, with the white space after it. It has at least one character,
 * and otherwise at most `tokens`. It ends at the best boundary in its second half: that of a
 * paragraph, a line, a sentence or a word, in this order. A text that fits is taken as it is. */
slice_t chunk_take(slice_t *rest, size_t tokens);
