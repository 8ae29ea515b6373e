/* Turns text into the words that are indexed and searched. docs/schema.md gives the rules. A word
 * longer than LIMIT_WORD_BYTES is replaced by its prefix and a hash of the whole word. */
#pragma once

#include "core/base/buffer.h"
#include "core/text/token.h"

/* Holds scratch memory and a cache of stems, so it belongs to one thread. */
typedef struct analyzer analyzer_t;

/* `name` must be `standard` or a Snowball language. Otherwise `invalid`, listing the choices. */
MUST_CHECK status_t analyzer_check(slice_t name, failure_t *err);
MUST_CHECK status_t analyzer_new(analyzer_t **out, slice_t name, failure_t *err);
void analyzer_destroy(analyzer_t **analyzer);

/* Whether the analyzer of this name has a stemmer. If not, a token's `word` is its `written`. */
static inline bool analyzer_stems(slice_t name) {
    return !slice_is(name, "standard");
}

/* `text` is lent until the last token is taken, with just one of the next three functions. */
void analyzer_start(analyzer_t *analyzer, slice_t text);
/* The same for suggestions, which read emoji and the signs of C++ and C# as punctuation. */
void analyzer_start_without_signs(analyzer_t *analyzer, slice_t text);
/* The words alone. */
bool analyzer_next(analyzer_t *analyzer, token_t *token);
/* Each word, and after it the other tokens that end with it. Analyzers differ only in `word`. */
bool analyzer_next_term(analyzer_t *analyzer, token_t *token);
/* The same, but sets no `word`, and so saves the stemming. */
bool analyzer_next_written(analyzer_t *analyzer, token_t *token);

/* The `word` of a token with this `written`. It may be `written`, or lent until the next call. */
slice_t analyzer_stem(analyzer_t *analyzer, slice_t written);

/* Appends the term that names a whole text: TERM_NAME, and its written words with no separators.
 * False, with nothing appended, if it has no words or they take more than LIMIT_WORD_BYTES. */
bool name_append(buffer_t *out, slice_t text);
