/* A query as one codec sees it: what the sift kernel needs to bound the scores of coded vectors. */
#pragma once

#include "core/base/arena.h"
#include "core/kernels/kernels.h"
#include "core/vector/codec.h"

typedef struct {
    part_query_t parts[CODEC_MOST_PARTS];
    size_t part_count;
    double base; /* the term of a score that is the same for all vectors, rounded up */
    /* The fraction by which a threshold is lowered, where an estimate becomes a score. */
    double threshold_margin;
    sign_query_t signs; /* all zeros, unless probe_add_signs has set it */
} probe_t;

/* `query` has passed vector_check. */
probe_t probe_of(const codec_t *codec, const float *query, arena_t *arena);

/* Adds the query for sign codes, with an error bar that holds for the share `recall` of them. */
void probe_add_signs(probe_t *probe, const codec_t *codec, const float *query, double recall,
                     arena_t *arena);

/* Makes the score the estimate from all parts, and bounds that estimate. */
void probe_use_estimates(probe_t *probe);
float probe_score(const probe_t *probe, float estimate);

/* A vector whose bound is below this has a float32 score below `score_cutoff`. */
float probe_threshold(const probe_t *probe, float score_cutoff);
