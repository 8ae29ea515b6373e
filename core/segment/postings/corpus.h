/* The terms that a text field indexes for some values, as numbers. This is the one place that
 * decides what those terms are: the tokens, their written forms, and names. */
#pragma once

#include "core/base/intern.h"
#include "core/text/analyzer.h"

/* An entry is a term's number. With this bit, it is at the position of the entry before it. */
#define ENTRY_SHARES_POSITION (UINT32_C(1) << 31)

/* Set the first three members, and leave the rest zero. */
typedef struct {
    analyzer_t *analyzer; /* lent */
    bool has_written_forms;
    bool has_names;

    intern_t terms;
    LIST(uint32_t) entries; /* by position, and no term twice at one */
    slice_t text;           /* the latest value, */
    uint32_t words;         /* and how many words, and so positions, it has had so far */

    intern_t forms; /* with written forms: each, and its two terms */
    LIST(struct form_terms) form_terms;
    buffer_t term;
} corpus_t;

/* Begins a value. `text` is lent until it has been read. */
void corpus_start(corpus_t *corpus, slice_t text);
/* Adds the value's entries. False if it stopped early, because the corpus has `most` or more. */
bool corpus_read(corpus_t *corpus, size_t most);
/* After reading has stopped early: returns a new corpus, with which to go on. The entries of the
 * last few words move there, since later tokens may add to them. */
corpus_t corpus_split(corpus_t *corpus);

static inline uint32_t entry_term(uint32_t entry) {
    return entry & ~ENTRY_SHARES_POSITION;
}

void corpus_free(corpus_t *corpus);
