/* A Snowball stemmer for words that have been folded. It belongs to one thread. */
#pragma once

#include "core/base/buffer.h"

typedef struct stemmer stemmer_t;

/* The names of the languages, NULL-terminated. */
const char *const *stemmer_languages(void);

/* `language` is one of those names. */
stemmer_t *stemmer_new(const char *language);
void stemmer_destroy(stemmer_t **stemmer);

/* Replaces a folded word with its folded stem, which is never empty. */
void stemmer_apply(stemmer_t *stemmer, buffer_t *word);
