/* Hybrid search by a pool: one list from the collection-wide lists of the words and of the vector.
 * An exact blend needs no pool, and is in blend.h. */
#pragma once

#include "core/base/value.h"
#include "core/search/collect/candidate.h"

typedef enum {
    FUSION_RRF,
    FUSION_WEIGHTED,
    FUSION_LEXICAL_FIRST,
    FUSION_BLEND,
    FUSION_METHODS
} fusion_method_t;

typedef struct {
    fusion_method_t method;
    double vector_weight;
    /* Unless it is 0, only ranks up to this one are added. A later rank's share counts alone, and
     * only if it is greater than that sum. So longer lists lengthen the result and keep its start.
     */
    uint32_t added_ranks;
} fusion_t;

typedef enum { SIDE_WORDS, SIDE_VECTOR, SIDES } side_t;

/* A document's place in the list of one side. */
typedef struct {
    uint32_t rank; /* from 1; 0 if it was not there */
    float score;
    double share; /* of the fused score */
} side_rank_t;

typedef struct {
    ranked_t ranked;
    struct fused_document *documents; /* by id */
} fused_t;

fused_t fusion_fuse(fusion_t fusion, const ranked_t sides[SIDES], arena_t *arena);

/* A list that is in order of score, without its hits that score below `least`. */
static inline ranked_t ranked_at_least(ranked_t list, float least) {
    while (list.count && list.hits[list.count - 1].score < least) {
        list.count--;
    }
    return list;
}

/* The share of this rank under FUSION_RRF. */
double fusion_rrf_share(fusion_t fusion, side_t side, size_t rank);

/* The ranks, one for each side, of a document of the fused list. */
const side_rank_t *fused_side_ranks(const fused_t *fused, slice_t id);

/* Explains a fused score, given the explanation of each side that ranked the document. */
value_t fusion_explain(fusion_t fusion, float score, const side_rank_t side_ranks[SIDES],
                       const value_t explanations[SIDES], arena_t *arena);
