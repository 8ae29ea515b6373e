/* Keeps the node's files in step with the fleet, by way of its copiers.
 *
 * One copier follows the rounds with the shards that the node has. The other stocks those that it
 * lacks, which may take hours and holds up no write; the next copy then takes them in. A shard that
 * is no longer placed here is kept until all its new holders have it. */
#include "actors/replica/replica.h"

#define RETRY_NS (200 * MILLISECOND_NS)
#define REPAIR_INTERVAL_NS (2 * SECOND_NS)
#define TIDY_INTERVAL_NS (10 * SECOND_NS)

/* An empty mirror has no history to compare with, and would take whatever a store holds. */
static bool awaits_check(const replica_t *replica, const peer_t *peer) {
    return peer && peer == peers_holder(&replica->peers) && peer_is_usable(peer) &&
           !peer->peer_status.state.checked && replica->state.lineage.version == 0;
}

/* The store's node has every file, but is spared while a peer may have them. */
static void list_sources(const replica_t *replica, copy_t *copy, bool spares_holder,
                         arena_t *arena) {
    const peer_t *holder = peers_holder(&replica->peers);
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH_PEER (peer, &replica->peers) {
            if (peer_is_usable(peer) && !awaits_check(replica, peer) &&
                ((peer == holder) == spares_holder) == pass) {
                arena_push(arena, copy->sources, copy->sources_count, peer->id);
            }
        }
    }
}

/* The state of the node with a directory store, if that is another node and of use. */
static const node_state_t *state_of_holder(const replica_t *replica) {
    const peer_t *holder = peers_holder(&replica->peers);
    return holder && peer_is_usable(holder) ? &holder->peer_status.state : NULL;
}

static uint64_t ask_copier(replica_t *replica, message_type_t type, copy_t copy, outbox_t *outbox) {
    arena_t arena = {0};
    bool stocks = type == MESSAGE_backfill;
    list_sources(replica, &copy, stocks, &arena);
    /* An empty mirror takes the word of the store's node, whose store may be swapped before the
     * copy. */
    const node_state_t *holder = state_of_holder(replica);
    copy.known =
        holder && replica->state.lineage.version == 0 ? holder->lineage : replica->state.lineage;
    copy.membership = replica->peers.membership;
    copy.keep = replica->state.holdings;
    copy.keep_count = replica->state.holdings_count;
    address_t copier = address_of(replica->peers.self, ACTOR_COPIER,
                                  stocks ? COPIER_BACKFILLING : COPIER_FOLLOWING);
    outbox_send(outbox,
                &(message_t){.type = type, .to = copier, .id = ++replica->last_id, .copy = copy});
    arena_free(&arena);
    return replica->last_id;
}

/* Without the store, a part of the version may be nowhere. The other shards answer all the same. */
uint64_t holdings_open(replica_t *replica, uint64_t version, bool bare, outbox_t *outbox) {
    copy_t copy = {.version = version,
                   .in_step = replica->state.synced > 0 || replica_is_alone(replica),
                   .partial = peers_holder(&replica->peers) && !state_of_holder(replica),
                   .bare = bare};
    return ask_copier(replica, MESSAGE_copy, copy, outbox);
}

/* After a copy or a record. One failure is no alert yet, since the next try comes soon. */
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

static void take_copy(replica_t *replica, const copy_result_t *copied, int64_t now_ns) {
    node_state_t *state = &replica->state;
    replica->copy_failure = copied->failure;
    note_outcome(replica, now_ns);
    if (copied->failure.code) {
        /* A version expires only once there is a later one. */
        bool is_overtaken = copied->failure.code == STATUS_EXPIRED && replica_is_alone(replica) &&
                            replica->committed == state->target && replica->expired < state->target;
        replica->expired = state->target;
        if (is_overtaken) {
            store_poll_request(replica);
        }
        replica->copying.not_before_ns = is_overtaken ? 0 : now_ns + RETRY_NS;
        replica->recopy = !replica_is_alone(replica);
        return;
    }
    /* Earlier snapshots lack the shards that this one has gained or mended. */
    if (!replica->complete || replica->copies_new_membership ||
        copied->manifest.version == state->synced) {
        snapshot_cache_evict_all_but(replica->cache, copied->manifest.version);
    }
    replica->copies_new_membership = false;
    lineage_t lineage = lineage_of(&copied->manifest);
    replica_accept(replica, &lineage);
    state->synced = lineage.version;
    replica->complete = copied->complete;
    arena_reset(&replica->held);
    record_clone(lineage_record(), &replica->synced, &lineage, &replica->held);
    state->holdings = arena_array(&replica->held, holding_t, copied->holdings_count);
    state->holdings_count = copied->holdings_count;
    for (size_t i = 0; i < copied->holdings_count; i++) {
        record_clone(holding_record(), &state->holdings[i], &copied->holdings[i], &replica->held);
    }
    if (!peers_self(&replica->peers)->has_store) {
        state->recorded = state->synced;
        record_clone(spares_record(), &state->spares, &copied->spares, &replica->held);
    }
    /* Another node may come to have what is needed. */
    replica->repair_ns = copied->is_damaged ? now_ns + REPAIR_INTERVAL_NS : NEVER_NS;
    if (copied->tidied) {
        alerts_set(replica, "cleanup", &copied->tidy_failure);
        replica->tidied = copied->tidy_failure.code ? 0 : replica->tidied;
    }
}

static void take_record(replica_t *replica, const recorded_t *recorded, int64_t now_ns) {
    replica->recording =
        (copier_task_t){.not_before_ns = recorded->failure.code ? now_ns + RETRY_NS : 0};
    replica->record_failure = recorded->failure;
    replica_raise(replica, &replica->state.recorded, recorded->version);
    note_outcome(replica, now_ns);
}

void holdings_receive(replica_t *replica, const message_t *message, int64_t now_ns) {
    if (message->type == MESSAGE_damaged) {
        replica->repair = true;
    } else if (message->type == MESSAGE_recorded) {
        take_record(replica, &message->recorded, now_ns);
    } else if (message->type == MESSAGE_copied && message->id == replica->copying.id) {
        replica->copying.id = 0;
        take_copy(replica, &message->copied, now_ns);
    } else if (message->type == MESSAGE_copied && message->id == replica->backfilling.id) {
        replica->backfilling = (copier_task_t){.not_before_ns = now_ns + RETRY_NS};
        replica->recopy = true;
        alerts_take(replica, message->from,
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
        const node_state_t *theirs = &peer->peer_status.state;
        if (!holding_has(holding_find(theirs->holdings, theirs->holdings_count, holding->collection,
                                      holding->shard_count),
                         shard)) {
            return false;
        }
    }
    return placement->copies > 0;
}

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
                replica->tidied = 0;
            } else {
                holding->shards[kept++] = shard;
                replica->may_have_surplus |= !placement_has(&placement, shard, replica->peers.self);
            }
        }
        holding->shards_count = kept;
    }
    arena_free(&arena);
}

/* Without the store's node, or before it has said which spares it needs, any file may be the last
 * copy. */
static bool is_tidying_due(const replica_t *replica, int64_t now_ns) {
    const node_state_t *holder = state_of_holder(replica);
    return holder && holder->ready && now_ns >= replica->tidy_ns &&
           replica->tidied < replica->state.current && !replica->state.stuck;
}

/* A copy fetches the spares that are asked of this node, so a new request needs a new copy. */
static void follow_spares(replica_t *replica) {
    const node_state_t *holder = state_of_holder(replica);
    if (!holder) {
        replica->spares_seen = 0;
        return;
    }
    spares_t asked = holder->spares;
    asked.since = 0;
    uint64_t hash = peers_hash(&replica->peers, spares_record(), &asked);
    bool is_new = hash != replica->spares_seen;
    replica->recopy |= asked.node == replica->peers.self && asked.shards_count &&
                       (is_new || replica->state.spares.since > holder->spares.since);
    replica->tidied = is_new && replica->spares_seen ? 0 : replica->tidied;
    replica->spares_seen = hash;
}

/* The version to copy next; 0 for none. A node that is behind first catches up with the queries. */
static uint64_t version_to_copy(const replica_t *replica, int64_t now_ns) {
    const node_state_t *state = &replica->state;
    if (state->synced < state->current && !state->stuck) {
        return state->current;
    }
    if (state->synced < state->target) {
        return state->target;
    }
    return replica->recopy || replica->repair || is_tidying_due(replica, now_ns) ? state->synced
                                                                                 : 0;
}

static void copy_version(replica_t *replica, uint64_t version, outbox_t *outbox) {
    const node_state_t *state = &replica->state;
    const node_state_t *holder = state_of_holder(replica);
    copy_t copy = {.version = version,
                   .repair = replica->repair,
                   .spares = holder ? holder->spares : (spares_t){0},
                   .in_step = replica_holds_store(replica) || state->synced >= state->current,
                   .tidy = is_tidying_due(replica, outbox->now_ns),
                   .oldest = MINIMUM(replica->tidy_floor, state->synced)};
    if (copy.tidy) {
        /* The last version that is on two disks in full is the one that a recovery may need. */
        copy.oldest =
            copy.spares.shards_count ? MINIMUM(copy.oldest, copy.spares.since) : copy.oldest;
        replica->tidy_ns = outbox->now_ns + TIDY_INTERVAL_NS;
        replica->tidied = copy.oldest;
        replica->tidy_floor = state->current;
    }
    replica->copying = (copier_task_t){ask_copier(replica, MESSAGE_copy, copy, outbox),
                                       copy.repair ? outbox->now_ns + RETRY_NS : 0};
    replica->copies_new_membership |= replica->has_new_membership;
    replica->recopy = replica->repair = replica->has_new_membership = false;
    replica->copy_failure.code = STATUS_OK;
}

/* The journal has only versions that were current, so a write that failed to spread is no loss to
 * a recovery. It goes to the copier before the next copy, which may take long. */
static void record_if_due(replica_t *replica, outbox_t *outbox) {
    const node_state_t *state = &replica->state;
    if (replica_is_alone(replica) || state->failure.code || replica->recording.id ||
        outbox->now_ns < replica->recording.not_before_ns || state->recorded >= state->synced ||
        state->synced > state->current) {
        return;
    }
    replica->recording.id = ++replica->last_id;
    outbox_send(outbox,
                MESSAGE(record, address_of(replica->peers.self, ACTOR_COPIER, COPIER_FOLLOWING),
                        replica->recording.id, replica->synced, replica->protected));
}

int64_t holdings_advance(replica_t *replica, outbox_t *outbox) {
    const node_state_t *state = &replica->state;
    int64_t now_ns = outbox->now_ns;
    record_if_due(replica, outbox);
    if (replica->watches && now_ns >= replica->repair_ns) {
        replica->repair = true;
        replica->repair_ns = NEVER_NS;
    }
    if (replica->peers.changed) {
        follow_spares(replica);
    }
    bool is_needed = replica->watches || replica->waiters.count || replica->repair;
    if (state->failure.code || replica->copying.id || !is_needed ||
        awaits_check(replica, peers_holder(&replica->peers)) ||
        (state->stuck && replica->polls_done < replica->polls_wanted &&
         replica_is_alone(replica))) {
        return NEVER_NS;
    }
    if (replica->may_have_surplus && now_ns >= replica->surplus_ns) {
        replica->surplus_ns = now_ns + HEARTBEAT_INTERVAL_NS;
        release_surplus(replica);
    }
    if (state->synced && !replica->complete && !replica->recopy && !replica->backfilling.id &&
        now_ns >= replica->backfilling.not_before_ns) {
        replica->backfilling.id =
            ask_copier(replica, MESSAGE_backfill, (copy_t){.version = state->synced}, outbox);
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
