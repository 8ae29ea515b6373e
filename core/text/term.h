/* Terms and their statistics, as plans and messages carry them. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/record.h"

/* The first byte of a term that is a word as it was written, before stemming, or the name of a
 * whole value. No other term starts with these. Such *marked* terms have no positions. */
enum { TERM_WRITTEN = 1, TERM_NAME = 2 };

static inline bool term_is_marked(slice_t term) {
    return term.size && (term.data[0] == TERM_WRITTEN || term.data[0] == TERM_NAME);
}

/* Makes a marked term in `scratch`, in place of what that held. */
static inline slice_t term_mark(buffer_t *scratch, uint8_t marker, slice_t form) {
    scratch->size = 0;
    buffer_append_byte(scratch, marker);
    buffer_append_slice(scratch, form);
    return buffer_slice(scratch);
}

/* A word of a text field. With no word, the term stands for the field as a whole. With `prefix`, it
 * stands for all the terms that start with `word`, and its statistic is the sum of theirs. */
#define FIELDS_term(ONE, MANY) \
    ONE(text, field)           \
    ONE(bytes, word)           \
    ONE(flag, prefix)
RECORD(term);

/* How many live documents have a term; and for a whole field, how many words they have in it. */
#define FIELDS_term_stats(ONE, MANY) \
    ONE(uint64, documents)           \
    ONE(uint64, length)
RECORD(term_stats);
