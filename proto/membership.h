/* Who is in a fleet, and which of them should hold each shard. */
#pragma once

#include "core/base/record.h"

/* `id` is the node in an address. `has_store` is set on every member with an object store, and on
 * exactly one with a directory. A member with a `weight` of 0 holds no shards. */
#define FIELDS_fleet_member(ONE, MANY) \
    ONE(uint32, id)                    \
    ONE(text, name)                    \
    ONE(float64, weight)               \
    ONE(flag, has_store)               \
    ONE(flag, ingests)
RECORD(fleet_member);

/* The same on every node, except while a change is being applied. */
#define FIELDS_membership(ONE, MANY) \
    MANY(fleet_member, members)      \
    ONE(uint32, copies)              \
    ONE(flag, shares_store)
RECORD(membership);

/* The fleet in one process: the member 0, "local". */
const membership_t *membership_standalone(void);

/* NULL if there is none. */
const fleet_member_t *membership_find(const membership_t *membership, uint32_t id);

/* A new collection's shards unless it says otherwise: 1 in one process, or 4 per serving member. */
uint32_t membership_default_shards(const membership_t *membership);

/* Which members should hold each shard of a collection. */
typedef struct {
    uint32_t *nodes; /* `copies` for each shard */
    size_t copies;
} placement_t;

/* Deterministic, so every node computes the same. Members get shards in proportion to their
 * weights, as nearly as whole shards allow, and a change of members moves few. */
placement_t placement_of(const membership_t *membership, slice_t collection, size_t shard_count,
                         arena_t *arena);

bool placement_has(const placement_t *placement, uint32_t shard, uint32_t node);

/* The shards of one collection that a node holds, ascending. */
#define FIELDS_holding(ONE, MANY) \
    ONE(text, collection)         \
    ONE(uint32, shard_count)      \
    MANY(uint32, shards)
RECORD(holding);

/* The holding with this name and shard count, or NULL. One from before a reshard does not match.
 * The holdings are in the order of their names. */
const holding_t *holding_find(const holding_t *holdings, size_t count, slice_t collection,
                              size_t shard_count);
/* `holding` may be NULL. */
bool holding_has(const holding_t *holding, uint32_t shard);
