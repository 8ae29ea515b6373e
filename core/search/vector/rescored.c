#include "core/search/vector/rescored.h"

ranked_t ranked_rescored(const ranked_t *list, arena_t *arena) {
    ranked_t exact = {arena_array(arena, candidate_t, list->count), list->count};
    for (size_t i = 0; i < list->count; i++) {
        uint32_t bits = (uint32_t)(list->hits[i].match_detail >> 32);
        exact.hits[i] = list->hits[i];
        exact.hits[i].match_detail &= UINT32_MAX;
        memcpy(&exact.hits[i].score, &bits, sizeof bits);
    }
    return ranked_by_score(&exact, arena);
}
