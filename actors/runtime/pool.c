#include "actors/runtime/pool.h"

#include <string.h>

enum { SMALL_CLAIM_BYTES = 1 << 20, SMALL_CLAIMS_BYTES = 16 << 20 };

typedef enum { ROOM_FOUND, ROOM_LACKING_FOR_OWNER, ROOM_LACKING } room_t;

typedef struct {
    uint64_t all_bytes;
    uint64_t own_bytes;
} usage_t;

static bool is_small(const pool_claim_t *claim) {
    return claim->pool->is_held_by_clients && claim->bytes <= SMALL_CLAIM_BYTES;
}

/* Small and large claims are counted apart. */
static bool compete(const pool_claim_t *a, const pool_claim_t *b) {
    return is_small(a) == is_small(b);
}

static usage_t usage_beside(const pool_claim_t *claim) {
    usage_t usage = {0};
    for (size_t i = 0; i < claim->pool->granted.count; i++) {
        const pool_claim_t *other = claim->pool->granted.items[i];
        if (compete(other, claim)) {
            usage.all_bytes += other->bytes;
            usage.own_bytes += other->owner == claim->owner ? other->bytes : 0;
        }
    }
    return usage;
}

static room_t find_room(const pool_claim_t *claim) {
    const pool_t *pool = claim->pool;
    usage_t used = usage_beside(claim);
    uint64_t capacity = is_small(claim) ? SMALL_CLAIMS_BYTES : pool->capacity_bytes;
    if (pool->is_held_by_clients && used.own_bytes &&
        used.own_bytes + claim->bytes > capacity * 2 / 3) {
        return ROOM_LACKING_FOR_OWNER;
    }
    return used.all_bytes && used.all_bytes + claim->bytes > capacity ? ROOM_LACKING : ROOM_FOUND;
}

/* Whether the waiting claim at this position may be granted. */
static bool may_go(const pool_t *pool, size_t position) {
    pool_claim_t *const *waiting = pool->waiting.items;
    const pool_claim_t *claim = waiting[position];
    for (size_t i = 0; i < position; i++) {
        if (!pool->is_held_by_clients ||
            (waiting[i]->owner == claim->owner && compete(waiting[i], claim))) {
            return false;
        }
    }
    if (find_room(claim) != ROOM_FOUND) {
        return false;
    }
    bool holds_some = position && usage_beside(claim).own_bytes;
    for (size_t i = 0; holds_some && i < position; i++) {
        if (compete(waiting[i], claim) && find_room(waiting[i]) == ROOM_LACKING) {
            return false;
        }
    }
    return true;
}

/* Returns the position that the claim had. */
static size_t remove_claim(pool_claim_t **claims, size_t *count, const pool_claim_t *claim) {
    size_t position = 0;
    while (claims[position] != claim) {
        position++;
    }
    memmove(claims + position, claims + position + 1,
            (--*count - position) * sizeof(pool_claim_t *));
    return position;
}

/* Returns the claim's position in the queue. */
static size_t join_queue(pool_t *pool, pool_claim_t *claim) {
    for (size_t i = 0; i < pool->waiting.count; i++) {
        claim->own_ahead += pool->waiting.items[i]->owner == claim->owner;
    }
    list_push(&pool->waiting, claim);
    pool_claim_t **waiting = pool->waiting.items;
    size_t position = pool->waiting.count - 1;
    for (; position && waiting[position - 1]->own_ahead > claim->own_ahead; position--) {
        waiting[position] = waiting[position - 1];
    }
    waiting[position] = claim;
    return position;
}

static void leave_queue(pool_t *pool, const pool_claim_t *claim) {
    size_t position = remove_claim(pool->waiting.items, &pool->waiting.count, claim);
    for (size_t i = position; i < pool->waiting.count; i++) {
        pool->waiting.items[i]->own_ahead -= pool->waiting.items[i]->owner == claim->owner;
    }
}

void pool_release(pool_claim_t *claim) {
    pool_t *pool = claim->pool;
    if (pool && claim->granted) {
        remove_claim(pool->granted.items, &pool->granted.count, claim);
    } else if (pool) {
        leave_queue(pool, claim);
    }
    *claim = (pool_claim_t){.owner = claim->owner, .context = claim->context};
}

void pool_charge(pool_t *pool, pool_claim_t *claim, uint64_t bytes) {
    pool_release(claim);
    claim->pool = pool;
    claim->bytes = bytes;
    claim->granted = true;
    list_push(&pool->granted, claim);
}

bool pool_claim(pool_t *pool, pool_claim_t *claim, uint64_t bytes) {
    pool_release(claim);
    claim->pool = pool;
    claim->bytes = bytes;
    if (may_go(pool, join_queue(pool, claim))) {
        pool_charge(pool, claim, bytes);
    }
    return claim->granted;
}

pool_claim_t *pool_grant_next(pool_t *pool) {
    for (size_t i = 0; i < pool->waiting.count; i++) {
        pool_claim_t *claim = pool->waiting.items[i];
        if (may_go(pool, i)) {
            pool_charge(pool, claim, claim->bytes);
            return claim;
        }
    }
    return NULL;
}

bool pool_claim_blocks_others(const pool_claim_t *claim) {
    const pool_t *pool = claim->pool;
    for (size_t i = 0; i < pool->waiting.count; i++) {
        const pool_claim_t *waiting = pool->waiting.items[i];
        room_t room = compete(waiting, claim) ? find_room(waiting) : ROOM_FOUND;
        if (room == ROOM_LACKING ||
            (room == ROOM_LACKING_FOR_OWNER && waiting->owner == claim->owner)) {
            return true;
        }
    }
    return false;
}

uint64_t pool_used_bytes(const pool_t *pool) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < pool->granted.count; i++) {
        bytes += pool->granted.items[i]->bytes;
    }
    return bytes;
}

void pool_free(pool_t *pool) {
    free(pool->granted.items);
    free(pool->waiting.items);
}
