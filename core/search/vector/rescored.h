/* Hits that were chosen by an estimate or a bound, and carry their exact scores with them. */
#pragma once

#include "core/search/collect/candidate.h"

static inline uint64_t rescored_match_detail(float exact, uint32_t vector) {
    return (uint64_t)load_u32(&exact) << 32 | vector;
}

/* A copy of the list with the exact scores and plain match details, sorted by those scores. */
ranked_t ranked_rescored(const ranked_t *list, arena_t *arena);
