/* Scores given rows exactly: on both sides of a hybrid search, and by the boosts of a blend. */
#pragma once

#include "core/search/plan/source.h"
#include "core/search/score/tree.h"
#include "core/search/vector/span.h"

typedef struct {
    const field_t *field;
    similarity_t similarity;
    score_tree_t words;
    score_tree_t boosts;
    bool words_are_open;   /* while the boosts are being opened */
    vector_span_t vectors; /* of the open span */
} side_scorer_t;

/* The source has words and a vector, and is lent. A malformed one is `corrupt`. */
MUST_CHECK status_t side_scorer_init(side_scorer_t *out, const source_t *source,
                                     const schema_t *schema, arena_t *arena, failure_t *err);

/* Turns to a span, which is lent. Call it until it returns true. Adds to `cost`. */
bool side_scorer_open(side_scorer_t *self, span_t *span, double *cost);

/* Takes 1 to SCORE_BATCH rows of the span, which ascend. A vector that has only its code counts as
 * none. `boosts` has room for SCORE_BATCH sums, or is NULL. Damage is left for view_check. */
void side_scorer_score(side_scorer_t *self, const uint32_t *rows, size_t count, side_scores_t *out,
                       double *boosts);
/* The same, but leaves the vectors to a caller that knows their scores. */
void side_scorer_score_words(side_scorer_t *self, const uint32_t *rows, size_t count,
                             side_scores_t *out, double *boosts);

/* As source_explain, for a hit of a SOURCE_BLEND. */
MUST_CHECK status_t side_scorer_explain(value_t *out, const source_t *source,
                                        const schema_t *schema, const view_t *view, uint32_t row,
                                        arena_t *arena, failure_t *err);
