/* Splits a word that is a joined name, such as logging.getLogger, iPhone15 or l'atelier. */
#pragma once

#include "core/text/token.h"

/* Adds the pieces and parts of a word of `text`, and then its joined form. They have no spelling
 * yet, only their places. An ordinary word has none, nor has one of over LIMIT_WORD_BYTES. */
void parts_find(tokens_t *out, slice_t text, const token_t *word);
