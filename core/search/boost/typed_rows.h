/* The rows that have a typed value: how many they are, and their scorer. */
#pragma once

#include "core/search/boost/scorers.h"
#include "core/search/boost/typed_value.h"
#include "core/search/keyword/plan.h"

/* As view_add_term_stats, for those of the terms that are of a typed value. */
void typed_value_add_stats(const view_t *view, const schema_t *schema, const term_t *terms,
                           size_t count, term_stats_t *term_stats);

/* The scorer of one term, or NULL if no document has it. `words` is the most that the text's
 * words can score. */
MUST_CHECK status_t typed_value_scorer(scorer_t **out, const typed_value_t *typed, size_t term,
                                       const keyword_plan_t *words, const boost_context_t *context,
                                       failure_t *err);
