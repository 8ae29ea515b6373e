/* The scorers of boosts. */
#pragma once

#include "core/search/boost/plan.h"
#include "core/search/score/scorer.h"

/* The scorers live in `arena`, and borrow the schema. Without `prune`, their slow twins run. */
typedef struct boost_context {
    const schema_t *schema;
    bool prune;
    arena_t *arena;
} boost_context_t;

/* It borrows the boost. That came in a message, so a malformed one is `corrupt`. */
MUST_CHECK status_t boost_scorer_new(scorer_t **out, const boost_t *boost, double scale,
                                     const boost_context_t *context, failure_t *err);
