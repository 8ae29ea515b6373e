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
    uint32_t round; /* of ranking; "rrf" and "rescore" may need several, with ever longer lists */
    ranked_t sides[SIDES]; /* the best of each, where there is a pool or a blend */
    source_t blend;
    found_t *words_found; /* for each hit of the words' list, if the vector has a `min_score` */
    fused_t fused;
    ranked_t pool;
    ranked_t listed; /* all hits by score, where they are fused or rescored */
    bool may_deepen; /* another round may find hits after the listed ones */
    stats_response_t summary;
    ranked_t page;
    bool has_more;
    found_t *found; /* for each hit, or NULL if only ids and scores are wanted */
} search_t;

static inline bool search_is_hybrid(const search_t *search) {
    return search->plan.has_side[SIDE_WORDS] && search->plan.has_side[SIDE_VECTOR];
}

/* A hybrid search either blends every document, or fuses two lists. */
static inline bool search_blends(const search_t *search) {
    return search_is_hybrid(search) && search->request.fusion.method == FUSION_BLEND &&
           search->approximation.mode == MODE_EXACT;
}

static inline bool search_fuses(const search_t *search) {
    return search_is_hybrid(search) && !search_blends(search);
}

/* In search_hybrid.c. */

/* This round's length of a list with no end: at least `depth`, and enough for the page. */
uint32_t search_deepened(const search_t *search, uint64_t depth);
/* How many hits of a side this round needs. */
uint32_t search_side_depth(const search_t *search, side_t side);
/* The words' source with the vector. For a blend, once the sides are ranked, it is a SOURCE_BLEND
 * that lacks only its pool. */
source_t search_hybrid_source(const search_t *search);
/* Requests `words_found`, if it is needed. */
step_fn search_score_words_list;
/* Sets `fused`, `pool`, `listed` and `may_deepen`. */
void search_fuse(job_t *job);
/* Whether the page needs a fetch for the scores of its sides. */
bool search_lacks_side_scores(const search_t *search);
side_scores_t search_side_scores(const search_t *search, const candidate_t *hit,
                                 const found_t *found);

step_fn search_measure_boosts;
step_fn search_correct;
step_fn search_respond;
