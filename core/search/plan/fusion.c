/* Each side gives a document a share, in float64. Its score is the words' share plus the vector's,
 * rounded once. docs/scoring.md gives the shares. */
#include "core/search/plan/fusion.h"

#include "core/search/collect/explain.h"

enum { RRF_OFFSET = 60 };

typedef struct fused_document {
    slice_t id;
    uint64_t match_detail;
    side_rank_t side_ranks[SIDES];
} fused_document_t;

static double side_weight(fusion_t fusion, side_t side) {
    return side == SIDE_VECTOR ? fusion.vector_weight : 1 - fusion.vector_weight;
}

static double scaled(const ranked_t *list, float score) {
    double most = list->hits[0].score;
    double least = list->hits[list->count - 1].score;
    return most == least ? 1 : (score - least) / (most - least);
}

/* As in blend.h, with the list's last hit for a base. */
static double blended(const ranked_t *list, side_t side, float score) {
    double most = list->hits[0].score;
    double least = side == SIDE_VECTOR ? list->hits[list->count - 1].score : 0;
    return most == least ? 0 : (score - least) / (most - least);
}

double fusion_rrf_share(fusion_t fusion, side_t side, size_t rank) {
    return 2 * side_weight(fusion, side) / (double)(RRF_OFFSET + rank);
}

static int compare_ids(const void *a, const void *b) {
    return slice_compare(((const fused_document_t *)a)->id, ((const fused_document_t *)b)->id);
}

static fused_document_t *find(fused_document_t *documents, size_t count, slice_t id) {
    return bsearch(&(fused_document_t){.id = id}, documents, count, sizeof *documents, compare_ids);
}

/* Adds a side to `documents`, which are in id order before and after. Returns their new count. */
static size_t add_side(fused_document_t *documents, size_t count, fusion_t fusion, side_t side,
                       const ranked_t *list) {
    size_t earlier = count;
    for (uint32_t rank = 1; rank <= list->count; rank++) {
        const candidate_t *hit = &list->hits[rank - 1];
        fused_document_t *document = find(documents, earlier, candidate_id(hit));
        bool is_new = !document;
        if (is_new) {
            document = &documents[count++];
            document->id = candidate_id(hit);
        }
        const double shares[] = {
            [FUSION_RRF] = fusion_rrf_share(fusion, side, rank),
            [FUSION_WEIGHTED] = side_weight(fusion, side) * scaled(list, hit->score),
            [FUSION_LEXICAL_FIRST] = is_new ? 1.0 / (double)count : 0,
            [FUSION_BLEND] = side_weight(fusion, side) * blended(list, side, hit->score),
        };
        document->side_ranks[side] = (side_rank_t){rank, hit->score, shares[fusion.method]};
        document->match_detail = hit->match_detail;
    }
    sort_array(documents, count, sizeof *documents, compare_ids);
    return count;
}

/* If either rank is too late to be added, only the greater share stays. */
static void drop_late_share(fusion_t fusion, side_rank_t ranks[SIDES]) {
    if (fusion.added_ranks &&
        MAXIMUM(ranks[SIDE_WORDS].rank, ranks[SIDE_VECTOR].rank) > fusion.added_ranks) {
        bool words_lose =
            !ranks[SIDE_WORDS].rank || ranks[SIDE_WORDS].share < ranks[SIDE_VECTOR].share;
        ranks[words_lose ? SIDE_WORDS : SIDE_VECTOR] = (side_rank_t){0};
    }
}

fused_t fusion_fuse(fusion_t fusion, const ranked_t sides[SIDES], arena_t *arena) {
    fused_document_t *documents =
        arena_array(arena, fused_document_t, sides[SIDE_WORDS].count + sides[SIDE_VECTOR].count);
    size_t count = 0;
    for (side_t side = 0; side < SIDES; side++) {
        count = add_side(documents, count, fusion, side, &sides[side]);
    }
    ranked_t by_id = {zalloc_array(count, sizeof *by_id.hits), count};
    for (size_t i = 0; i < count; i++) {
        side_rank_t *side_ranks = documents[i].side_ranks;
        drop_late_share(fusion, side_ranks);
        float score = (float)(side_ranks[SIDE_WORDS].share + side_ranks[SIDE_VECTOR].share) + 0.0F;
        by_id.hits[i] = (candidate_t){.key = documents[i].id,
                                      .id_size = (uint32_t)documents[i].id.size,
                                      .score = score,
                                      .match_detail = documents[i].match_detail};
    }
    fused_t fused = {ranked_by_score(&by_id, arena), documents};
    free(by_id.hits);
    return fused;
}

const side_rank_t *fused_side_ranks(const fused_t *fused, slice_t id) {
    static const side_rank_t nowhere[SIDES];
    const fused_document_t *document = find(fused->documents, fused->ranked.count, id);
    return document ? document->side_ranks : nowhere;
}

static slice_t describe_share(fusion_t fusion, side_t side, const side_rank_t *side_rank,
                              arena_t *arena) {
    const char *list = side == SIDE_WORDS ? "keyword" : "vector";
    if (fusion.method == FUSION_RRF) {
        return arena_printf(arena, "%g / (%d + rank), at rank %u of the %s list, by:",
                            2 * side_weight(fusion, side), RRF_OFFSET, side_rank->rank, list);
    }
    if (fusion.method != FUSION_LEXICAL_FIRST) {
        return arena_printf(arena,
                            "%g times the score scaled to 0..1 within the %s list, at rank %u, of:",
                            side_weight(fusion, side), list, side_rank->rank);
    }
    return arena_printf(arena, "%s, at rank %u of the %s list, by:",
                        side_rank->share > 0 ? "1 / position" : "already placed", side_rank->rank,
                        list);
}

value_t fusion_explain(fusion_t fusion, float score, const side_rank_t side_ranks[SIDES],
                       const value_t explanations[SIDES], arena_t *arena) {
    static const char *const titles[] = {
        [FUSION_RRF] = "reciprocal rank fusion, the sum of:",
        [FUSION_WEIGHTED] = "weighted fusion, the sum of:",
        [FUSION_LEXICAL_FIRST] = "keyword hits first, the sum of:",
        [FUSION_BLEND] = "a blend of two lists, the sum of:",
    };
    value_t root = explain_node(value_float32(score), slice_of(titles[fusion.method]), arena);
    for (side_t side = 0; side < SIDES; side++) {
        if (side_ranks[side].rank) {
            value_t share =
                explain_node(value_float(side_ranks[side].share),
                             describe_share(fusion, side, &side_ranks[side], arena), arena);
            explain_add(&share, explanations[side], arena);
            explain_add(&root, share, arena);
        }
    }
    return root;
}
