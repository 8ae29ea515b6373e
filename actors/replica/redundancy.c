/* With a directory store, a write is acknowledged only once it is on a second disk.
 *
 * Usually the nodes on which its shards are placed provide that disk. When no live peer has a
 * shard, the store's node asks some peer to keep *spares*: the files of that shard that are newer
 * than the version `protected`, the last one that was on a second disk in full. The older files are
 * on the absent node's disk, so the two together can rebuild the store, and no write waits for a
 * whole shard to be copied. Dynamo calls this a hinted handoff.
 *
 * There are two exceptions. With one copy of each shard, those that are placed on the store's own
 * node get no spares. And in a fleet of two, the store's node goes on alone while the other is
 * down; the versions up to `single_copy_version` may be on one disk until that has caught up. */
#include "actors/replica/replica.h"

/* What the live nodes have of one collection. Disks count only at exactly the current version,
 * since shards of different versions do not add up to one that could be recovered. */
typedef struct {
    const holding_t *own;
    placement_t placement;
    uint32_t *disks;     /* for each shard: the other disks that have it whole, or its spares */
    bool *has_full_copy; /* for each shard: a peer has it whole, or will by the end of this round */
} coverage_t;

static const placement_t *placement_for(const replica_t *replica, coverage_t *coverage,
                                        arena_t *arena) {
    if (!coverage->placement.nodes) {
        coverage->placement = placement_of(&replica->peers.membership, coverage->own->collection,
                                           coverage->own->shard_count, arena);
    }
    return &coverage->placement;
}

static coverage_t find_coverage(const replica_t *replica, size_t index, int64_t now_ns,
                                arena_t *arena) {
    const holding_t *own = &replica->state.holdings[index];
    coverage_t coverage = {.own = own,
                           .disks = arena_array(arena, uint32_t, own->shard_count),
                           .has_full_copy = arena_array(arena, bool, own->shard_count)};
    FOR_EACH_PEER (peer, &replica->peers) {
        const node_state_t *theirs = &peer->status.state;
        if (!peer_keeps_up(peer, now_ns) || theirs->synced < replica->state.current) {
            continue;
        }
        const holding_t *whole = holding_find(theirs->holdings, theirs->holdings_count,
                                              own->collection, own->shard_count);
        const holding_t *spared =
            theirs->spares.since <= replica->protected
                ? holding_find(theirs->spares.shards, theirs->spares.shards_count, own->collection,
                               own->shard_count)
                : NULL;
        for (uint32_t shard = 0; shard < own->shard_count; shard++) {
            coverage.disks[shard] += theirs->synced == replica->state.current &&
                                     (holding_has(whole, shard) || holding_has(spared, shard));
            coverage.has_full_copy[shard] |=
                whole ? holding_has(whole, shard)
                      : placement_has(placement_for(replica, &coverage, arena), shard, peer->id);
        }
    }
    return coverage;
}

static bool is_exempt(const replica_t *replica, coverage_t *coverage, uint32_t shard,
                      arena_t *arena) {
    const placement_t *placement = placement_for(replica, coverage, arena);
    return placement->copies <= 1 &&
           (placement->copies == 0 || placement_has(placement, shard, replica->peers.self));
}

/* Prefers, in this order: a peer that is not stuck, the peer that already has the spares, and a
 * peer with a weight above 0. Returns 0 if no peer is up. */
static uint32_t choose_spares_node(const replica_t *replica, int64_t now_ns) {
    uint32_t chosen = 0;
    int best = 0;
    FOR_EACH_PEER (peer, &replica->peers) {
        int rank = 1 + (membership_find(&replica->peers.membership, peer->id)->weight > 0) +
                   2 * (peer->id == replica->state.spares.node) + 4 * peer_keeps_up(peer, now_ns);
        if (peer_is_usable(peer) && rank > best) {
            chosen = peer->id;
            best = rank;
        }
    }
    return chosen;
}

/* Fills in the spares that are needed, and returns how many disks hold all that is new in the
 * current version; 0 if a second one is still to come. */
static uint32_t assess(const replica_t *replica, spares_t *spares, int64_t now_ns, arena_t *arena) {
    uint32_t fewest = 1; /* the manifest is new in any case */
    FOR_EACH_PEER (peer, &replica->peers) {
        fewest +=
            peer_keeps_up(peer, now_ns) && peer->status.state.synced == replica->state.current;
    }
    fewest = fewest > 1 ? fewest : 0;
    for (size_t i = 0; i < replica->state.holdings_count; i++) {
        coverage_t coverage = find_coverage(replica, i, now_ns, arena);
        holding_t needed = {coverage.own->collection, coverage.own->shard_count, NULL, 0};
        for (uint32_t shard = 0; shard < needed.shard_count; shard++) {
            bool is_whole = coverage.disks[shard] && coverage.has_full_copy[shard];
            bool is_spared = !is_whole && !is_exempt(replica, &coverage, shard, arena);
            if (is_spared && !coverage.has_full_copy[shard]) {
                arena_push(arena, needed.shards, needed.shards_count, shard);
            }
            uint32_t disks = coverage.disks[shard] || !is_spared ? 1 + coverage.disks[shard] : 0;
            fewest = MINIMUM(fewest, disks);
        }
        if (needed.shards_count) {
            arena_push(arena, spares->shards, spares->shards_count, needed);
        }
    }
    return fewest;
}

static bool is_worth_assessing(const replica_t *replica) {
    bool has_changed = replica->state_changed || replica->peers.changed;
    FOR_EACH_PEER (peer, &replica->peers) {
        has_changed |= peer->status.state.stuck; /* it may just have passed STUCK_NS */
    }
    return has_changed && replica->state.synced && replica->state.synced >= replica->state.current;
}

void redundancy_advance(replica_t *replica, int64_t now_ns) {
    node_state_t *state = &replica->state;
    if (replica_is_standalone(replica) || !replica_holds_store(replica) ||
        !is_worth_assessing(replica)) {
        return;
    }
    arena_t arena = {0};
    spares_t spares = {.node = choose_spares_node(replica, now_ns)};
    uint32_t disks = assess(replica, &spares, now_ns, &arena);
    if (!spares.node && replica->peers.membership.members_count <= 2) {
        disks = 1;
        replica->single_copy_version = MAXIMUM(replica->single_copy_version, state->current);
    }
    if (disks && state->current >= replica->protected) {
        replica->protected = state->current;
        replica->protected_disks = disks;
    }
    spares.since = spares.shards_count ? replica->protected : 0;
    if (peers_hash(&replica->peers, spares_record(), &spares) !=
        peers_hash(&replica->peers, spares_record(), &state->spares)) {
        arena_reset(&replica->spares_arena);
        record_clone(spares_record(), &state->spares, &spares, &replica->spares_arena);
        replica->state_changed = true;
    }
    arena_free(&arena);
}

/* An object store counts as one disk, however many copies it keeps. */
uint32_t redundancy_disks(const replica_t *replica, uint64_t version) {
    if (!replica_holds_store(replica) ||
        (version <= replica->single_copy_version && replica->state.spares.shards_count)) {
        return 1;
    }
    return version <= replica->protected ? replica->protected_disks : 0;
}
