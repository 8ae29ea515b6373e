/* How exact a vector search is to be: its mode, its depth, and what is known of its recall. */
#pragma once

#include "core/index/manifest/manifest.h"
#include "core/search/plan/source.h"
#include "proto/api/search.h"

typedef struct {
    vector_mode_t mode;
    uint32_t candidates; /* 0 if the mode has none, or if the list of "rescore" has no length yet */
    /* Of a search for at least as many hits, and no more thorough; or NULL. */
    const recall_row_t *measured;
} approximation_t;

/* Sets the mode of a vector source, of which the best `k` are needed. On entry `out->candidates` is
 * 0, or what an earlier page chose. `out` borrows from the collection. */
MUST_CHECK status_t approximation_plan(approximation_t *out, source_t *source,
                                       const vector_request_t *request, uint32_t k,
                                       const collection_entry_t *collection, failure_t *err);

/* Sets `exact`, and if that is false, the mode, its depth and its measured recall. */
void approximation_describe(const approximation_t *approximation, search_results_t *results,
                            arena_t *arena);
