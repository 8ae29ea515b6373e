/* A blend: hybrid search as one weighted sum over every document. docs/scoring.md defines it. */
#pragma once

#include "core/base/record.h"
#include "core/search/plan/fusion.h"

enum { BLEND_BASE_RANK = 30 }; /* of the vector whose spread is 0 */

/* The numbers that put both sides on one scale.
 *
 *   base          the vector's score at BLEND_BASE_RANK
 *   range         by how much a vector's score rises for a spread of 1
 *   ceiling       the most that a vector scores if it is not among the source's `pool`
 *   min_vector    with `has_min_vector`, a document needs a vector that scores at least this */
#define FIELDS_blend_plan(ONE, MANY) \
    ONE(float64, vector_weight)      \
    ONE(float32, best_words)         \
    ONE(float32, base)               \
    ONE(float64, range)              \
    ONE(float32, ceiling)            \
    ONE(flag, has_min_vector)        \
    ONE(float32, min_vector)
RECORD(blend_plan);

/* What a document scores on each side alone. `match_detail` is as from a vector scan. */
#define FIELDS_side_scores(ONE, MANY) \
    ONE(float32, words)               \
    ONE(float32, vector)              \
    ONE(uint32, match_detail)         \
    ONE(flag, has_words)              \
    ONE(flag, has_vector)
RECORD(side_scores);

/* A row's two scores as its `match_detail`, which spares a second reading of its vector. It is 0 if
 * they must be fetched after all, as for a row with several vectors. `has_words` is not kept. */
uint64_t side_scores_pack(const side_scores_t *scores);
side_scores_t side_scores_unpack(uint64_t packed);

/* From the best hit by the words, and at least the best BLEND_BASE_RANK by the vector, if there
 * are so many. `min_vector` may be -INFINITY. */
blend_plan_t blend_plan_of(double vector_weight, float min_vector, const ranked_t sides[SIDES]);

/* For a plan that came in a message: `corrupt` unless its numbers are finite and in order. */
MUST_CHECK status_t blend_plan_check(const blend_plan_t *plan, failure_t *err);

double blend_words_share(const blend_plan_t *plan, float words);
double blend_vector_share(const blend_plan_t *plan, float vector);

/* Whether a document with these scores is a hit. */
bool blend_admits(const blend_plan_t *plan, const side_scores_t *scores);
float blend_score(const blend_plan_t *plan, const side_scores_t *scores, double boosts);

/* Explains blend_score, given the explanation of each side that the document has. The caller adds
 * a child for each boost. */
value_t blend_explain(const blend_plan_t *plan, float score, const side_scores_t *scores,
                      const value_t explanations[SIDES], arena_t *arena);
