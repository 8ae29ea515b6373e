/* Placement is rendezvous hashing with quotas. Hashing alone would be even only over thousands of
 * shards, so each member is first given its quota of copies. Each shard then goes to the members
 * that score highest for it among those that have room. */
#include "proto/membership.h"

#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/base/portable_math.h"

RECORD_DEFINE(fleet_member)
RECORD_DEFINE(membership)
RECORD_DEFINE(holding)

const membership_t *membership_standalone(void) {
    static fleet_member_t member = {
        .name = {"local", 5}, .weight = 1, .has_store = true, .ingests = true};
    static const membership_t membership = {.members = &member, .members_count = 1, .copies = 1};
    return &membership;
}

uint32_t membership_default_shards(const membership_t *membership) {
    enum { SHARDS_PER_MEMBER = 4 };
    uint32_t shards = 0;
    for (size_t i = 0; i < membership->members_count; i++) {
        const fleet_member_t *member = &membership->members[i];
        shards += member->id && member->weight > 0 ? SHARDS_PER_MEMBER : 0;
    }
    return MAXIMUM(1, MINIMUM(shards, (uint32_t)LIMIT_SHARDS));
}

const fleet_member_t *membership_find(const membership_t *membership, uint32_t id) {
    for (size_t i = 0; i < membership->members_count; i++) {
        if (membership->members[i].id == id) {
            return &membership->members[i];
        }
    }
    return NULL;
}

typedef struct {
    const fleet_member_t *member;
    uint64_t seed;
    size_t room;       /* what is left of its quota */
    size_t last_shard; /* that it was given, plus one */
} placement_node_t;

/* In (0, 1). */
static double uniform_hash(const placement_node_t *node, uint64_t number) {
    uint64_t hash = hash_seeded((slice_t){(const char *)&number, sizeof number}, node->seed);
    return ((double)(hash >> 12) + 0.5) * 0x1p-52;
}

/* Assigns the copies one at a time, each to the member that is least loaded for its weight. The
 * hash breaks ties, so that each collection's leftover copies go to different members. */
static void assign_quotas(placement_node_t *nodes, size_t count, size_t shard_count,
                          size_t copies) {
    for (size_t assigned = 0; assigned < shard_count * copies; assigned++) {
        placement_node_t *best = NULL;
        double least = 0;
        for (placement_node_t *node = nodes; node < nodes + count; node++) {
            double load = ((double)node->room + 0.5 + uniform_hash(node, UINT64_MAX) / 1024) /
                          node->member->weight;
            if (node->room < shard_count && (!best || load < least)) {
                best = node;
                least = load;
            }
        }
        assert(best);
        best->room++;
    }
}

/* A member with room for all the remaining shards must take each, or its quota could not be met. */
static placement_node_t *best_node(placement_node_t *nodes, size_t count, size_t shard,
                                   size_t remaining) {
    placement_node_t *best = NULL;
    double highest = 0;
    for (placement_node_t *node = nodes; node < nodes + count; node++) {
        if (node->room == 0 || node->last_shard == shard + 1) {
            continue;
        }
        if (node->room == remaining) {
            return node;
        }
        double score = node->member->weight / -portable_log(uniform_hash(node, shard));
        if (!best || score > highest) {
            best = node;
            highest = score;
        }
    }
    assert(best);
    return best;
}

placement_t placement_of(const membership_t *membership, slice_t collection, size_t shard_count,
                         arena_t *arena) {
    placement_node_t *nodes = arena_array(arena, placement_node_t, membership->members_count);
    size_t count = 0;
    for (size_t i = 0; i < membership->members_count; i++) {
        const fleet_member_t *member = &membership->members[i];
        if (member->weight > 0) {
            nodes[count++] =
                (placement_node_t){.member = member, .seed = hash_seeded(collection, member->id)};
        }
    }
    size_t copies = MINIMUM(membership->copies, count);
    assign_quotas(nodes, count, shard_count, copies);
    placement_t placement = {arena_array(arena, uint32_t, shard_count * copies), copies};
    for (size_t shard = 0; shard < shard_count; shard++) {
        for (size_t copy = 0; copy < copies; copy++) {
            placement_node_t *node = best_node(nodes, count, shard, shard_count - shard);
            node->room--;
            node->last_shard = shard + 1;
            placement.nodes[shard * copies + copy] = node->member->id;
        }
    }
    return placement;
}

bool placement_has(const placement_t *placement, uint32_t shard, uint32_t node) {
    for (size_t copy = 0; copy < placement->copies; copy++) {
        if (placement->nodes[shard * placement->copies + copy] == node) {
            return true;
        }
    }
    return false;
}

static int compare_holdings(const void *a, const void *b) {
    return slice_compare(((const holding_t *)a)->collection, ((const holding_t *)b)->collection);
}

const holding_t *holding_find(const holding_t *holdings, size_t count, slice_t collection,
                              size_t shard_count) {
    holding_t key = {.collection = collection};
    const holding_t *found =
        count ? bsearch(&key, holdings, count, sizeof key, compare_holdings) : NULL;
    return found && found->shard_count == shard_count ? found : NULL;
}

static int compare_shards(const void *a, const void *b) {
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

bool holding_has(const holding_t *holding, uint32_t shard) {
    return holding && holding->shards_count &&
           bsearch(&shard, holding->shards, holding->shards_count, sizeof shard, compare_shards);
}
