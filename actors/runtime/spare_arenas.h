/* A few empty arenas that still have their memory, so that a role's next small request needs no
 * malloc and finds that memory in the cache. All zeros has none. */
#pragma once

#include "core/base/arena.h"
#include "core/base/memory.h"

enum { SPARE_ARENAS = 3, SPARE_ARENA_BYTES = 128 << 10 };

typedef struct {
    arena_t arenas[SPARE_ARENAS];
    size_t count;
} spare_arenas_t;

/* An empty arena: the one last given, if there is any. */
static inline arena_t spare_arenas_take(spare_arenas_t *spares) {
    return spares->count ? spares->arenas[--spares->count] : (arena_t){0};
}

/* Like arena_free, but may keep the memory of an arena that has used little. */
static inline void spare_arenas_give(spare_arenas_t *spares, arena_t *arena) {
    if (spares->count == SPARE_ARENAS || arena->used_bytes > SPARE_ARENA_BYTES) {
        arena_free(arena);
        return;
    }
    arena_reset(arena);
    spares->arenas[spares->count++] = *arena;
    *arena = (arena_t){0};
}

static inline void spare_arenas_free(spare_arenas_t *spares) {
    while (spares->count) {
        arena_free(&spares->arenas[--spares->count]);
    }
}
