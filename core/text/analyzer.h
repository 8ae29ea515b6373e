/* Turns text into the words that are indexed and searched. docs/schema.md gives the rules. A word
 * longer than LIMIT_WORD_BYTES is replaced by its prefix and a hash of the whole word. */
#pragma once

#include "core/base/failure.h"
#include "core/base/slice.h"

/* Holds scratch memory and a cache of stems, so it belongs to one thread. */
typedef struct analyzer analyzer_t;

typedef struct {
    slice_t word;   /* folded and stemmed, never empty; lent until the next call */
    uint32_t start; /* its byte range in the original text */
    uint32_t end;
} token_t;

/* `name` must be `standard` or a Snowball language. Otherwise `invalid`, listing the choices. */
MUST_CHECK status_t analyzer_check(slice_t name, failure_t *err);
MUST_CHECK status_t analyzer_new(analyzer_t **out, slice_t name, failure_t *err);
void analyzer_destroy(analyzer_t **analyzer);

/* `text` is lent until the last token is taken. A token's position is its number in the text. */
void analyzer_start(analyzer_t *analyzer, slice_t text);
bool analyzer_next(analyzer_t *analyzer, token_t *token);
