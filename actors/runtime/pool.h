/* A budget of memory that requests share. A request claims the most that it may need, and waits if
 * there is no room. A claim that exceeds the whole budget is granted once it would be alone.
 *
 * The queue is fair among owners, which are API tokens: an owner's n-th waiting claim goes before
 * any other owner's n+1-th. Each owner's claims are granted in order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/base/memory.h"

typedef struct pool pool_t;

/* Set `owner` and `context`, and leave the rest zero. It must not move until it is released. */
typedef struct {
    uint64_t owner;
    void *context;
    pool_t *pool; /* NULL unless it is granted or waits */
    uint64_t bytes;
    bool granted;
    uint32_t own_ahead; /* how many claims of its owner wait before it */
} pool_claim_t;

/* Set the first three members, and leave the rest zero. */
struct pool {
    uint64_t capacity_bytes;
    const char *name; /* of what it holds, for messages and metrics */
    /* Whether a slow client can keep a claim for long. Then one owner gets at most two thirds,
     * small claims have some room of their own, and an owner that holds nothing may pass a claim
     * that finds no room. Otherwise no claim passes another. */
    bool is_held_by_clients;
    LIST(pool_claim_t *) granted;
    LIST(pool_claim_t *) waiting; /* in the order of their turns */
};

/* False if the claim must wait. */
bool pool_claim(pool_t *pool, pool_claim_t *claim, uint64_t bytes);
/* Grants the claim, or changes its size, whether or not there is room. */
void pool_charge(pool_t *pool, pool_claim_t *claim, uint64_t bytes);
/* Gives back or withdraws a claim, if it has been made. pool_grant_next hands the room on. */
void pool_release(pool_claim_t *claim);

static inline bool pool_claim_waits(const pool_claim_t *claim) {
    return claim->pool && !claim->granted;
}

/* Grants the first waiting claim that may now go. NULL if there is none. */
pool_claim_t *pool_grant_next(pool_t *pool);
/* Whether a waiting claim needs the room that this granted claim holds. */
bool pool_claim_blocks_others(const pool_claim_t *claim);

uint64_t pool_used_bytes(const pool_t *pool);
void pool_free(pool_t *pool);
