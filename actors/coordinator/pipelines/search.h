/* The state of a search job, which its steps fill in from top to bottom. */
#pragma once

#include "actors/coordinator/rpc/rpc.h"
#include "core/search/keyword/corrector.h"
#include "proto/plan/approximation.h"
#include "proto/plan/cursor.h"
#include "proto/plan/plan.h"

typedef struct {
    search_request_t request;
    cursor_t cursor; /* of this page; on the first page, `passed` is 0 */
    search_plan_t plan;
    approximation_t approximation;
    found_t *liked;
    stats_response_t measured; /* the ranges of boosted fields */
    corrector_t *corrector;
    stats_response_t corrector_response;
    stats_response_t counted;

    effort_t *efforts;
    ranked_t sides[SIDES]; /* the best `depth` of each, where there is a pool */
    ranked_t rescored;     /* in the rescore mode: all candidates, in their final order */
    fused_t fused;
    stats_response_t summary;
    ranked_t page;
    bool has_more;
    found_t *found; /* for each hit, or NULL if only ids and scores are wanted */
} search_t;

static inline bool search_is_hybrid(const search_t *search) {
    return search->plan.has_side[SIDE_WORDS] && search->plan.has_side[SIDE_VECTOR];
}

step_fn search_measure_boosts;
step_fn search_correct;
step_fn search_respond;
