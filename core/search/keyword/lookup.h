/* Finds the live words of a collection that are near a typed word, or that complete it, or the
 * starts of words that are near it. Each
 * scanner searches its segments, and the aggregator joins their lists into the one that a single
 * segment would give. */
#pragma once

#include "core/search/keyword/word_lookup.h"
#include "core/segment/view.h"

typedef struct word_finder word_finder_t;

/* Borrows the lookups. What they ask beyond the limits of word_lookup.h is ignored. */
word_finder_t *word_finder_new(const word_lookup_t *lookups, size_t count);
void word_finder_destroy(word_finder_t **finder);

/* Does a slice of the search. Call it with the same views until it returns true. Damage is left for
 * view_check. */
bool word_finder_search(word_finder_t *finder, const view_t *views, size_t view_count);
/* Adds what another finder has found for the same lookups. */
void word_finder_join(word_finder_t *finder, const word_list_t *lists);

/* A list for each lookup. */
word_list_t *word_finder_found(const word_finder_t *finder, arena_t *arena);
