/* The distinct live words that start with each of some prefixes. Each scanner finds its own, and
 * the aggregator joins them, so that the limit is judged on the whole collection. */
#pragma once

#include "core/segment/view.h"

typedef struct expansion expansion_t;

/* The prefixes are lent for its lifetime. */
expansion_t *expansion_new(const term_t *prefixes, size_t count);
void expansion_destroy(expansion_t **expansion);

/* Collecting stops once the prefixes have expanded to more than `most_words` in all. */
void expansion_set_bound(expansion_t *expansion, size_t most_words);

/* Damage is left for the caller to find with view_check. */
void expansion_add_view(expansion_t *expansion, const view_t *view);
/* Takes one list for each prefix. */
void expansion_add_lists(expansion_t *expansion, const word_list_t *lists);

/* `limit` if collecting has stopped, since the whole collection must then be over the bound too. */
MUST_CHECK status_t expansion_check_bound(const expansion_t *expansion, failure_t *err);
/* As expansion_check_bound, and also `limit` if any one prefix expands to too many words. */
MUST_CHECK status_t expansion_check(const expansion_t *expansion, failure_t *err);
/* One list for each prefix. They borrow nothing. */
word_list_t *expansion_lists(const expansion_t *expansion, arena_t *arena);
