/* The vectors of one span as a scan meets them: which are admitted, and their exact scores. */
#pragma once

#include <math.h>

#include "core/search/vector/search.h"
#include "core/segment/vectors/vectors.h"

/* `unlisted` is the vectors that vector_span_list has not reached. Copies may divide that range. */
typedef struct {
    span_t *span;
    vectors_t vectors;
    const probe_t *probe; /* NULL if every original is scored */
    vector_codes_t codes;
    vector_range_t unlisted;
    uint64_t *offered; /* a bit for each row of the span, if one can come up twice */
    bool caps;         /* a vector's score counts as no more than its sign_bound */
    bool rescores;
    bool prunes;
} vector_span_t;

/* A bound below this loses to the score cutoff. The span has a probe. */
static inline float vector_span_threshold(const vector_span_t *self, float score_cutoff) {
    return self->prunes ? probe_threshold(self->probe, score_cutoff) : -INFINITY;
}

/* Opens a vector span for each of the search's spans. */
MUST_CHECK status_t vector_spans_open(vector_span_t **out, const vector_search_t *search,
                                      arena_t *arena, failure_t *err);

/* Lists the next vectors before `end` whose rows the mask admits, ascending, and returns how many:
 * at most `most`, which is 64 or more, and 0 only if there are none. */
size_t vector_span_list(vector_span_t *self, uint32_t end, uint32_t *vectors, size_t most);

/* Sets a word of `bits` for each of the next `tiles`, with the vectors whose rows the mask admits,
 * and returns how many those are. `unlisted` starts at a whole tile, and stays as it is. */
size_t vector_span_admit(const vector_span_t *self, size_t tiles, uint64_t *bits);

/* The share of the span's rows that its mask admits. */
double vector_span_density(const vector_span_t *self);

/* Whether the two have the same vectors, under any masks. */
bool vector_span_same_rows(const vector_span_t *self, const vector_span_t *other);

/* Adds one stage of `count` vectors' codes to the span's work. */
void vector_span_count_bytes(const vector_span_t *self, size_t stage, size_t count);

/* Reads one stage of the codes on a list that is not empty, and keeps the vectors whose bound
 * reaches `threshold`. `sums` is scratch space for SIFT_GROUP more than are listed. */
void vector_span_sift(const vector_span_t *self, size_t stage, float threshold, shortlist_t *list,
                      int32_t *sums);

/* Prefetches the originals of the vectors that follow `position` in a list. At position 0, it
 * also asks the disk for all of them. */
void vector_span_prefetch(const vector_span_t *self, const uint32_t *vectors, size_t count,
                          size_t position);

/* Sets the exact score of a row's best vector, and its match detail; false if the row has none. */
bool vector_span_score(const vector_span_t *self, uint32_t row, const similarity_t *similarity,
                       float *score, uint32_t *vector);

/* Offers the row of a listed vector with the score of its best one, unless that has been done. */
void vector_span_offer(vector_span_t *self, uint32_t vector, const similarity_t *similarity,
                       collector_t *collector);
/* As vector_span_offer, but with the row's best estimate. `estimate` is that of `vector`. */
void vector_span_offer_estimate(vector_span_t *self, uint32_t vector, float estimate,
                                const similarity_t *similarity, collector_t *collector);
