/* An amount of memory that requests share. A request claims its part before it uses it, and waits
 * its turn if there is no room.
 *
 * One owner (a token) gets at most two thirds, so that it cannot shut out the others. Small claims
 * have some room of their own, and so do not wait behind large ones. A claim that is larger than
 * these shares is granted once it would be alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/base/memory.h"

typedef struct pool pool_t;

/* Give `owner` and `context`, and leave the rest zero. */
typedef struct {
    uint64_t owner;
    void *context;
    pool_t *pool; /* NULL unless it is granted or waits */
    uint64_t bytes;
    bool granted;
} pool_claim_t;

/* Give `capacity_bytes` and `name`, and leave the rest zero. */
struct pool {
    uint64_t capacity_bytes;
    const char *name; /* of what it holds, for messages and metrics */
    LIST(pool_claim_t *) granted;
    LIST(pool_claim_t *) waiting; /* oldest first */
};

/* False if the claim must wait. */
bool pool_claim(pool_t *pool, pool_claim_t *claim, uint64_t bytes);
/* Grants the claim, or changes its size, whether or not there is room. */
void pool_charge(pool_t *pool, pool_claim_t *claim, uint64_t bytes);
/* Gives back or withdraws a claim, if it has been made. */
void pool_release(pool_claim_t *claim);

/* Grants the oldest waiting claim that there is now room for. NULL if there is none. */
pool_claim_t *pool_grant_next(pool_t *pool);
/* Whether a waiting claim needs the room that this granted one has. */
bool pool_claim_is_in_the_way(const pool_claim_t *claim);

uint64_t pool_used_bytes(const pool_t *pool);
void pool_free(pool_t *pool);
