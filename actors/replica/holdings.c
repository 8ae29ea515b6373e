/* Keeps the node's files and journal up to date, through its copiers.
 *
 * The following copier copies each round's version, with the shards that the node already has. The
 * backfilling copier fetches those that it lacks, which may take hours and holds up no write; the
 * next copy adds them. A shard that has moved away is kept until all its new nodes have it. */
#include "actors/replica/replica.h"

#define RETRY_NS (200 * MILLISECOND_NS)
#define REPAIR_INTERVAL_NS (2 * SECOND_NS)
#define PRUNE_INTERVAL_NS (10 * SECOND_NS)

/* An empty mirror has no history to compare with, so it waits for the store to be checked. */
static bool awaits_check(const replica_t *replica, const peer_t *peer) {
    return peer && peer == peers_store_node(&replica->peers) && peer_is_usable(peer) &&
           !peer->status.state.checked && replica->state.lineage.version == 0;
}

/* The store's node has every file, so it comes first; but last for a backfill, to spare it load. */
static void list_sources(const replica_t *replica, copy_request_t *copy, bool store_node_last,
                         arena_t *arena) {
    const peer_t *store_node = peers_store_node(&replica->peers);
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH_PEER (peer, &replica->peers) {
            if (peer_is_usable(peer) && !awaits_check(replica, peer) &&
                ((peer == store_node) == store_node_last) == pass) {
                arena_push(arena, copy->sources, copy->sources_count, peer->id);
            }
        }
    }
}

/* The state of the node with the directory store; NULL unless that is a peer and is up. */
static const node_state_t *store_node_state(const replica_t *replica) {
    const peer_t *store_node = peers_store_node(&replica->peers);
    return store_node && peer_is_usable(store_node) ? &store_node->status.state : NULL;
}

static uint64_t ask_copier(replica_t *replica, message_type_t type, copy_request_t copy,
                           outbox_t *outbox) {
    arena_t arena = {0};
    bool is_backfill = type == MESSAGE_backfill;
    list_sources(replica, &copy, is_backfill, &arena);
    /* An empty mirror expects what the store's node reported, in case the store is swapped. */
    const node_state_t *store_node = store_node_state(replica);
    copy.known = store_node && replica->state.lineage.version == 0 ? store_node->lineage
                                                                   : replica->state.lineage;
    copy.membership = replica->peers.membership;
    copy.held = replica->state.holdings;
    copy.held_count = replica->state.holdings_count;
    address_t copier = address_of(replica->peers.self, ACTOR_COPIER,
                                  is_backfill ? COPIER_BACKFILLING : COPIER_FOLLOWING);
    outbox_send(outbox,
                &(message_t){.type = type, .to = copier, .id = ++replica->last_id, .copy = copy});
    arena_free(&arena);
    return replica->last_id;
}

/* While the store's node is down, a shard may have no source. The others must still be opened. */
uint64_t holdings_open(replica_t *replica, uint64_t version, bool manifest_only, outbox_t *outbox) {
    copy_request_t copy = {.version = version, .manifest_only = manifest_only};
    copy.keep_held = replica->state.synced > 0 || replica_is_standalone(replica);
    copy.allow_partial = peers_store_node(&replica->peers) && !store_node_state(replica);
    return ask_copier(replica, MESSAGE_copy, copy, outbox);
}

/* Updates `stuck` after a copy or a journal write. A first failure raises no alert yet. */
static void note_outcome(replica_t *replica, int64_t now_ns) {
    node_state_t *state = &replica->state;
    const failure_t *failure =
        replica->record_failure.code ? &replica->record_failure : &replica->copy_failure;
    replica->stuck_ns = state->stuck ? replica->stuck_ns : now_ns;
    state->stuck = failure->code;
    replica->state_changed = true;
    if (!state->stuck || now_ns - replica->stuck_ns >= STUCK_NS / 2) {
        alerts_set(replica, "copy", failure);
    }
}

static void receive_copied(replica_t *replica, const copy_result_t *copied, int64_t now_ns) {
    node_state_t *state = &replica->state;
    replica->copy_failure = copied->failure;
    note_outcome(replica, now_ns);
    if (copied->failure.code) {
        /* A version expires only once there is a later one, so poll for that at once. */
        bool is_superseded =
            copied->failure.code == STATUS_EXPIRED && replica_is_standalone(replica) &&
            replica->committed == state->target && replica->failed_target < state->target;
        replica->failed_target = state->target;
        if (is_superseded) {
            store_poll_request(replica);
        }
        replica->copying.not_before_ns = is_superseded ? 0 : now_ns + RETRY_NS;
        replica->recopy = !replica_is_standalone(replica);
        return;
    }
    /* Earlier snapshots lack the shards that this one has gained or repaired. */
    if (!replica->has_all_shards || replica->copies_new_membership ||
        copied->lineage.version == state->synced) {
        snapshot_cache_evict(replica->cache, NEVER_NS, copied->lineage.version);
    }
    replica->copies_new_membership = false;
    lineage_t lineage = copied->lineage;
    replica_accept_lineage(replica, &lineage);
    state->synced = lineage.version;
    replica->has_all_shards = copied->complete;
    arena_reset(&replica->holdings_arena);
    record_clone(lineage_record(), &replica->synced_lineage, &lineage, &replica->holdings_arena);
    state->holdings = arena_array(&replica->holdings_arena, holding_t, copied->holdings_count);
    state->holdings_count = copied->holdings_count;
    for (size_t i = 0; i < copied->holdings_count; i++) {
        record_clone(holding_record(), &state->holdings[i], &copied->holdings[i],
                     &replica->holdings_arena);
    }
    if (!replica->has_store) {
        state->recorded = state->synced;
        record_clone(spares_record(), &state->spares, &copied->spares, &replica->holdings_arena);
    }
    /* A repair that failed may succeed later, when another node has the file. */
    replica->repair_ns = copied->is_damaged ? now_ns + REPAIR_INTERVAL_NS : NEVER_NS;
    if (copied->pruned) {
        alerts_set(replica, "cleanup", &copied->prune_failure);
        replica->pruned_before = copied->prune_failure.code ? 0 : replica->pruned_before;
    }
}

static void receive_recorded(replica_t *replica, const recorded_t *recorded, int64_t now_ns) {
    replica->recording =
        (copier_task_t){.not_before_ns = recorded->failure.code ? now_ns + RETRY_NS : 0};
    replica->record_failure = recorded->failure;
    replica_advance_to(replica, &replica->state.recorded, recorded->version);
    note_outcome(replica, now_ns);
}

void holdings_receive(replica_t *replica, const message_t *message, int64_t now_ns) {
    if (message->type == MESSAGE_damaged) {
        replica->needs_repair = true;
    } else if (message->type == MESSAGE_recorded) {
        receive_recorded(replica, &message->recorded, now_ns);
    } else if (message->type == MESSAGE_copied && message->id == replica->copying.id) {
        replica->copying.id = 0;
        receive_copied(replica, &message->copied, now_ns);
    } else if (message->type == MESSAGE_copied && message->id == replica->backfilling.id) {
        replica->backfilling = (copier_task_t){.not_before_ns = now_ns + RETRY_NS};
        replica->recopy = true;
        alerts_receive(replica, message->from,
                       &(alert_t){SLICE("copy"), {0}, message->copied.failure});
    }
}

static bool is_held_elsewhere(const replica_t *replica, const holding_t *holding,
                              const placement_t *placement, uint32_t shard) {
    for (size_t copy = 0; copy < placement->copies; copy++) {
        const peer_t *peer =
            peers_find(&replica->peers, placement->nodes[shard * placement->copies + copy]);
        if (!peer || !peer_is_usable(peer)) {
            return false;
        }
        const node_state_t *theirs = &peer->status.state;
        if (!holding_has(holding_find(theirs->holdings, theirs->holdings_count, holding->collection,
                                      holding->shard_count),
                         shard)) {
            return false;
        }
    }
    return placement->copies > 0;
}

/* Drops from the holdings each shard that all the nodes on which it is now placed have. */
static void release_surplus(replica_t *replica) {
    node_state_t *state = &replica->state;
    arena_t arena = {0};
    replica->may_have_surplus = false;
    for (holding_t *holding = state->holdings; holding < state->holdings + state->holdings_count;
         holding++) {
        placement_t placement = placement_of(&replica->peers.membership, holding->collection,
                                             holding->shard_count, &arena);
        size_t kept = 0;
        for (size_t i = 0; i < holding->shards_count; i++) {
            uint32_t shard = holding->shards[i];
            if (is_held_elsewhere(replica, holding, &placement, shard)) {
                replica->state_changed = replica->recopy = true;
                replica->pruned_before = 0;
            } else {
                holding->shards[kept++] = shard;
                replica->may_have_surplus |= !placement_has(&placement, shard, replica->peers.self);
            }
        }
        holding->shards_count = kept;
    }
    arena_free(&arena);
}

/* Until the store's node is up and has asked for its spares, any file may be the last copy. */
static bool is_pruning_due(const replica_t *replica, int64_t now_ns) {
    const node_state_t *store_node = store_node_state(replica);
    return store_node && store_node->ready && now_ns >= replica->prune_ns &&
           replica->pruned_before < replica->state.current && !replica->state.stuck;
}

/* A copy fetches the spares that are asked of this node, so a new request needs a new copy. */
static void follow_spares(replica_t *replica) {
    const node_state_t *store_node = store_node_state(replica);
    if (!store_node) {
        replica->spares_hash = 0;
        return;
    }
    spares_t asked = store_node->spares;
    asked.since = 0;
    uint64_t hash = peers_hash(&replica->peers, spares_record(), &asked);
    bool is_new = hash != replica->spares_hash;
    replica->recopy |= asked.node == replica->peers.self && asked.shards_count &&
                       (is_new || replica->state.spares.since > store_node->spares.since);
    replica->pruned_before = is_new && replica->spares_hash ? 0 : replica->pruned_before;
    replica->spares_hash = hash;
}

/* The version to copy next, or 0. A node that is behind first copies the one that queries use. */
static uint64_t version_to_copy(const replica_t *replica, int64_t now_ns) {
    const node_state_t *state = &replica->state;
    if (state->synced < state->current && !state->stuck) {
        return state->current;
    }
    if (state->synced < state->target) {
        return state->target;
    }
    bool again = replica->recopy || replica->needs_repair || is_pruning_due(replica, now_ns);
    return again ? state->synced : 0;
}

static void copy_version(replica_t *replica, uint64_t version, outbox_t *outbox) {
    const node_state_t *state = &replica->state;
    const node_state_t *store_node = store_node_state(replica);
    copy_request_t copy = {.version = version,
                           .repair = replica->needs_repair,
                           .spares = store_node ? store_node->spares : (spares_t){0},
                           .keep_held =
                               replica_holds_store(replica) || state->synced >= state->current,
                           .prune = is_pruning_due(replica, outbox->now_ns),
                           .oldest = MINIMUM(replica->current_at_prune, state->synced)};
    if (copy.prune) {
        /* Keep the last version that is on two disks in full: a recovery may need it. */
        copy.oldest =
            copy.spares.shards_count ? MINIMUM(copy.oldest, copy.spares.since) : copy.oldest;
        replica->prune_ns = outbox->now_ns + PRUNE_INTERVAL_NS;
        replica->pruned_before = copy.oldest;
        replica->current_at_prune = state->current;
    }
    replica->copying = (copier_task_t){ask_copier(replica, MESSAGE_copy, copy, outbox),
                                       copy.repair ? outbox->now_ns + RETRY_NS : 0};
    replica->copies_new_membership |= replica->has_new_membership;
    replica->recopy = replica->needs_repair = replica->has_new_membership = false;
    replica->copy_failure.code = STATUS_OK;
}

/* Journals the synced version once it is current, so that a recovery does not insist on a write
 * that was never replicated. The request goes ahead of the next copy, which may take long. */
static void record_if_due(replica_t *replica, outbox_t *outbox) {
    const node_state_t *state = &replica->state;
    if (replica_is_standalone(replica) || state->failure.code || replica->recording.id ||
        outbox->now_ns < replica->recording.not_before_ns || state->recorded >= state->synced ||
        state->synced > state->current) {
        return;
    }
    replica->recording.id = ++replica->last_id;
    outbox_send(outbox,
                MESSAGE(record, address_of(replica->peers.self, ACTOR_COPIER, COPIER_FOLLOWING),
                        replica->recording.id, replica->synced_lineage, replica->protected));
}

int64_t holdings_advance(replica_t *replica, outbox_t *outbox) {
    const node_state_t *state = &replica->state;
    int64_t now_ns = outbox->now_ns;
    record_if_due(replica, outbox);
    if (replica->is_eager && now_ns >= replica->repair_ns) {
        replica->needs_repair = true;
        replica->repair_ns = NEVER_NS;
    }
    if (replica->peers.changed) {
        follow_spares(replica);
    }
    bool is_needed = replica->is_eager || replica->waiters.count || replica->needs_repair;
    if (state->failure.code || replica->copying.id || !is_needed ||
        awaits_check(replica, peers_store_node(&replica->peers)) ||
        (state->stuck && replica->polls_done < replica->polls_wanted &&
         replica_is_standalone(replica))) {
        return NEVER_NS;
    }
    if (replica->may_have_surplus && now_ns >= replica->surplus_ns) {
        replica->surplus_ns = now_ns + HEARTBEAT_INTERVAL_NS;
        release_surplus(replica);
    }
    if (state->synced && !replica->has_all_shards && !replica->recopy && !replica->backfilling.id &&
        now_ns >= replica->backfilling.not_before_ns) {
        replica->backfilling.id = ask_copier(replica, MESSAGE_backfill,
                                             (copy_request_t){.version = state->synced}, outbox);
    }
    uint64_t version = version_to_copy(replica, now_ns);
    if (version && now_ns < replica->copying.not_before_ns) {
        return replica->copying.not_before_ns;
    }
    if (version) {
        copy_version(replica, version, outbox);
    }
    return NEVER_NS;
}
