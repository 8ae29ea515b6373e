/* Placement is rendezvous hashing with quotas. Hashing alone would be even only over thousands of
 * shards, so each member is first given its quota of copies. Each shard then goes to the members
 * that like it best among those that have room. */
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
    size_t room;       /* for more copies */
    size_t last_shard; /* that it was given, plus one */
} bidder_t;

/* In (0, 1). */
static double draw(const bidder_t *bidder, uint64_t number) {
    return ((double)(hash_seeded((slice_t){(const char *)&number, sizeof number}, bidder->seed) >>
                     12) +
            0.5) *
           0x1p-52;
}

/* Copies are dealt one at a time, each to the member that is then least loaded for its weight. The
 * draw spreads the odd ones of different collections over different members. */
static void deal_quotas(bidder_t *bidders, size_t count, size_t shard_count, size_t copies) {
    for (size_t dealt = 0; dealt < shard_count * copies; dealt++) {
        bidder_t *best = NULL;
        double least = 0;
        for (bidder_t *bidder = bidders; bidder < bidders + count; bidder++) {
            double load = ((double)bidder->room + 0.5 + draw(bidder, UINT64_MAX) / 1024) /
                          bidder->member->weight;
            if (bidder->room < shard_count && (!best || load < least)) {
                best = bidder;
                least = load;
            }
        }
        assert(best);
        best->room++;
    }
}

/* A member with room for all the remaining shards must take each, or its quota could not be met. */
static bidder_t *best_bidder(bidder_t *bidders, size_t count, size_t shard, size_t remaining) {
    bidder_t *best = NULL;
    double highest = 0;
    for (bidder_t *bidder = bidders; bidder < bidders + count; bidder++) {
        if (bidder->room == 0 || bidder->last_shard == shard + 1) {
            continue;
        }
        if (bidder->room == remaining) {
            return bidder;
        }
        double liking = bidder->member->weight / -portable_log(draw(bidder, shard));
        if (!best || liking > highest) {
            best = bidder;
            highest = liking;
        }
    }
    assert(best);
    return best;
}

placement_t placement_of(const membership_t *membership, slice_t collection, size_t shard_count,
                         arena_t *arena) {
    bidder_t *bidders = arena_array(arena, bidder_t, membership->members_count);
    size_t count = 0;
    for (size_t i = 0; i < membership->members_count; i++) {
        const fleet_member_t *member = &membership->members[i];
        if (member->weight > 0) {
            bidders[count++] =
                (bidder_t){.member = member, .seed = hash_seeded(collection, member->id)};
        }
    }
    size_t copies = MINIMUM(membership->copies, count);
    deal_quotas(bidders, count, shard_count, copies);
    placement_t placement = {arena_array(arena, uint32_t, shard_count * copies), copies};
    for (size_t shard = 0; shard < shard_count; shard++) {
        for (size_t copy = 0; copy < copies; copy++) {
            bidder_t *bidder = best_bidder(bidders, count, shard, shard_count - shard);
            bidder->room--;
            bidder->last_shard = shard + 1;
            placement.nodes[shard * copies + copy] = bidder->member->id;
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

const holding_t *holding_find(const holding_t *holdings, size_t count, slice_t collection,
                              size_t shard_count) {
    for (size_t i = 0; i < count; i++) {
        if (holdings[i].shard_count == shard_count &&
            slice_equal(holdings[i].collection, collection)) {
            return &holdings[i];
        }
    }
    return NULL;
}

static int compare_shards(const void *a, const void *b) {
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

bool holding_has(const holding_t *holding, uint32_t shard) {
    return holding && holding->shards_count &&
           bsearch(&shard, holding->shards, holding->shards_count, sizeof shard, compare_shards);
}
