#include "actors/gateway/pool.h"

#include <string.h>

enum { SMALL_CLAIM_BYTES = 1 << 20, SMALL_CLAIMS_BYTES = 16 << 20 };

typedef enum { ROOM_FOUND, ROOM_LACKING_FOR_OWNER, ROOM_LACKING } room_t;

static bool is_small(const pool_claim_t *claim) {
    return claim->bytes <= SMALL_CLAIM_BYTES;
}

/* Small and large claims are counted apart. */
static room_t find_room(const pool_t *pool, const pool_claim_t *claim) {
    uint64_t all = 0;
    uint64_t own = 0;
    for (size_t i = 0; i < pool->granted.count; i++) {
        const pool_claim_t *other = pool->granted.items[i];
        if (is_small(other) == is_small(claim)) {
            all += other->bytes;
            own += other->owner == claim->owner ? other->bytes : 0;
        }
    }
    uint64_t capacity = is_small(claim) ? SMALL_CLAIMS_BYTES : pool->capacity_bytes;
    if (own && own + claim->bytes > capacity * 2 / 3) {
        return ROOM_LACKING_FOR_OWNER;
    }
    return all && all + claim->bytes > capacity ? ROOM_LACKING : ROOM_FOUND;
}

/* A claim does not pass an earlier one of its own owner, which would otherwise starve. */
static bool may_go(const pool_t *pool, const pool_claim_t *claim) {
    for (size_t i = 0; i < pool->waiting.count && pool->waiting.items[i] != claim; i++) {
        const pool_claim_t *earlier = pool->waiting.items[i];
        if (earlier->owner == claim->owner && is_small(earlier) == is_small(claim)) {
            return false;
        }
    }
    return find_room(pool, claim) == ROOM_FOUND;
}

static void remove_claim(pool_claim_t **claims, size_t *count, const pool_claim_t *claim) {
    size_t at = 0;
    while (claims[at] != claim) {
        at++;
    }
    memmove(claims + at, claims + at + 1, (--*count - at) * sizeof(pool_claim_t *));
}

void pool_release(pool_claim_t *claim) {
    pool_t *pool = claim->pool;
    if (pool && claim->granted) {
        remove_claim(pool->granted.items, &pool->granted.count, claim);
    } else if (pool) {
        remove_claim(pool->waiting.items, &pool->waiting.count, claim);
    }
    *claim = (pool_claim_t){.owner = claim->owner, .context = claim->context};
}

void pool_charge(pool_t *pool, pool_claim_t *claim, uint64_t bytes) {
    pool_release(claim);
    *claim = (pool_claim_t){claim->owner, claim->context, pool, bytes, true};
    list_push(&pool->granted, claim);
}

bool pool_claim(pool_t *pool, pool_claim_t *claim, uint64_t bytes) {
    pool_release(claim);
    claim->bytes = bytes;
    if (may_go(pool, claim)) {
        pool_charge(pool, claim, bytes);
        return true;
    }
    claim->pool = pool;
    list_push(&pool->waiting, claim);
    return false;
}

pool_claim_t *pool_grant_next(pool_t *pool) {
    for (size_t i = 0; i < pool->waiting.count; i++) {
        pool_claim_t *claim = pool->waiting.items[i];
        if (may_go(pool, claim)) {
            pool_charge(pool, claim, claim->bytes);
            return claim;
        }
    }
    return NULL;
}

bool pool_claim_is_in_the_way(const pool_claim_t *claim) {
    const pool_t *pool = claim->pool;
    for (size_t i = 0; i < pool->waiting.count; i++) {
        const pool_claim_t *waiting = pool->waiting.items[i];
        room_t room = is_small(waiting) == is_small(claim) ? find_room(pool, waiting) : ROOM_FOUND;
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
