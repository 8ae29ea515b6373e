/* The replica keeps its node in step with the fleet. Replicas send each other nothing but their
 * whole state, in heartbeats, so a lost message is simply made good by the next.
 *
 * A version is replicated in a round:
 *  1. A node that has the store makes it the `target`.
 *  2. Every node copies it, and reports it as `synced`.
 *  3. When all live nodes have, it becomes `current`. Queries use only current versions, so none
 *     waits for a copy.
 *  4. Its write is acknowledged once it is current on half of the nodes, and on a second disk.
 *
 * So any majority of the nodes includes one that knows of every acknowledged write, and the node
 * with a directory store knows of all. Before each query, waiters.c asks one or the other.
 *
 * The fleet in one process runs the same rounds, with no peers and only when a query asks. */
#include "actors/replica/replica.h"

#include "actors/runtime/roles.h"

#define UNUSED_LIFETIME_NS (2 * SECOND_NS)

void replica_accept_lineage(replica_t *replica, const lineage_t *lineage) {
    if (lineage->version > replica->state.lineage.version) {
        arena_reset(&replica->lineage_arena);
        record_clone(lineage_record(), &replica->state.lineage, lineage, &replica->lineage_arena);
        replica->state_changed = true;
    }
}

/* A failed poll of an object store is overlooked, so that its outage does not stop all queries. */
bool replica_is_up_to_date(replica_t *replica, store_probe_t *probe, int64_t now_ns) {
    uint64_t current = replica->state.current;
    if (!replica->has_store) {
        return replica->has_resumed;
    }
    store_poll_probe(replica, probe, now_ns);
    bool has_polled = probe->outcome == PROBE_FOUND ||
                      (probe->outcome == PROBE_FAILED && replica->peers.membership.shares_store);
    return has_polled && replica->has_resumed && current >= replica->version_at_start &&
           current >= store_poll_newest_from_outside(replica, probe->version);
}

/* Only the committer knows that a version has no write from outside the fleet. */
static void note_committed(replica_t *replica, const message_t *message) {
    uint64_t version = message->replicate.version;
    version_range_t *own = &replica->state.own_commits;
    if (address_kind(message->from) == ACTOR_COMMITTER && version > own->through) {
        *own = (version_range_t){version == own->through + 1 ? own->after : version - 1, version};
        replica->state_changed = true;
    }
    replica->committed = MAXIMUM(replica->committed, version);
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    replica_t *replica = (replica_t *)role;
    peer_t *peer;
    if (message->type == MESSAGE_heartbeat &&
        (peer = peers_find(&replica->peers, address_node(message->from)))) {
        peers_receive_state(&replica->peers, peer, &message->heartbeat.state, outbox->now_ns);
        peer->acked_request = message->heartbeat.confirm_reply;
        peer->their_request = message->heartbeat.confirm_request;
    } else if (message->type == MESSAGE_link_failure &&
               (peer = peers_find(&replica->peers, message->link_failure.node))) {
        peers_note_link_failure(&replica->peers, peer, &message->link_failure.failure);
    } else if (message->type == MESSAGE_store_polled) {
        store_poll_receive(replica, &message->store_polled);
    } else if (message->type == MESSAGE_alert) {
        alerts_receive(replica, message->from, &message->alert);
    } else if (message->type == MESSAGE_set_membership &&
               membership_find(&message->set_membership, replica->peers.self)) {
        peers_set_membership(&replica->peers, &message->set_membership, outbox->now_ns);
        replica->recopy = replica->may_have_surplus = replica->has_new_membership = true;
    } else if (message->type == MESSAGE_replicate) {
        note_committed(replica, message);
    }
    holdings_receive(replica, message, outbox->now_ns);
    waiters_receive(replica, message, outbox);
}

static void follow_peers(replica_t *replica) {
    node_state_t *state = &replica->state;
    const peer_t *store_node = peers_store_node(&replica->peers);
    replica->has_resumed |= store_node && peer_is_usable(store_node) && store_node->acked_request;
    FOR_EACH_PEER (peer, &replica->peers) {
        if (peer_is_usable(peer)) {
            replica_advance_to(replica, &state->current, peer->status.state.current);
            replica_advance_to(replica, &state->target, peer->status.state.target);
        }
    }
    replica_advance_to(replica, &state->target, state->current);
}

static bool all_have_synced(const replica_t *replica, int64_t now_ns) {
    uint64_t target = replica->state.target;
    FOR_EACH_PEER (peer, &replica->peers) {
        if (peer_keeps_up(peer, now_ns) && peer->status.state.synced < target) {
            return false;
        }
    }
    return replica->state.synced >= target && peers_have_reported(&replica->peers, now_ns);
}

/* One round at a time, so that every live node has exactly the version that becomes current. */
static void drive_rounds(replica_t *replica, int64_t now_ns) {
    node_state_t *state = &replica->state;
    if (all_have_synced(replica, now_ns)) {
        replica_advance_to(replica, &state->current, state->target);
    }
    if (state->current >= state->target || state->stuck) {
        replica_advance_to(replica, &state->target, replica->committed);
    }
}

/* Answers the peers' requests to confirm the current version. A peer's are handled one at a time,
 * so that new ones cannot keep delaying the answer. An answer covers all earlier requests. */
static void answer_peers(replica_t *replica, int64_t now_ns) {
    FOR_EACH_PEER (peer, &replica->peers) {
        while (peer->pending_request || peer->our_reply != peer->their_request) {
            peer->pending_request =
                peer->pending_request ? peer->pending_request : peer->their_request;
            if (!replica_is_up_to_date(replica, &peer->probe, now_ns) ||
                !peers_have_reported(&replica->peers, now_ns)) {
                break;
            }
            peer->our_reply = peer->pending_request;
            peer->heartbeat_due = true;
            peer->pending_request = 0;
            peer->probe = (store_probe_t){0};
        }
    }
}

static void send_heartbeats(replica_t *replica, outbox_t *outbox) {
    bool all_due = replica->state_changed || outbox->now_ns >= replica->heartbeat_ns;
    if (all_due) {
        replica->heartbeat_ns = outbox->now_ns + HEARTBEAT_INTERVAL_NS;
    }
    FOR_EACH_PEER (peer, &replica->peers) {
        if (all_due || peer->heartbeat_due) {
            outbox_send(outbox, MESSAGE(heartbeat, address_of(peer->id, ACTOR_REPLICA, 0), 0,
                                        .state = replica->state,
                                        .confirm_request = replica->confirm_request,
                                        .confirm_reply = peer->our_reply));
            peer->heartbeat_due = false;
        }
    }
}

/* Whether the store, the store's node or a majority of the nodes is up to confirm a version. */
static bool can_confirm(const replica_t *replica) {
    const peer_t *store_node = peers_store_node(&replica->peers);
    size_t live = 1;
    FOR_EACH_PEER (peer, &replica->peers) {
        live += peer_is_usable(peer);
    }
    size_t members = replica->peers.membership.members_count;
    return (store_node ? peer_is_usable(store_node) : !replica->poll_failure.code) ||
           (members > 1 && 2 * live > members);
}

static void update_state(replica_t *replica, int64_t now_ns) {
    node_state_t *state = &replica->state;
    failure_t failure = {0};
    failure.code = continuity_check(replica, now_ns, &failure);
    replica->state_changed |= strcmp(failure.message, state->failure.message) != 0;
    state->failure = failure;
    bool checked = !failure.code && replica->has_resumed &&
                   peers_have_reported(&replica->peers, now_ns) &&
                   (replica->has_checked_peers || !replica->peers.membership.shares_store);
    replica->state_changed |= checked && !state->checked;
    state->checked |= checked;
    if (!state->failure.code && replica->polls_done) {
        follow_peers(replica);
        if (replica->has_store) {
            drive_rounds(replica, now_ns);
        }
        redundancy_advance(replica, now_ns);
    }
    bool ready =
        !state->failure.code && checked && state->synced >= state->current &&
        state->current >= store_poll_newest_from_outside(replica, replica->polled_version) &&
        (replica->has_all_shards || state->current == 0);
    /* A ready node stays ready while it catches up: a write from outside or a new membership
     * reaches all nodes at once, and they must not all leave a load balancer's pool. */
    ready |= state->ready && !state->failure.code && !state->stuck;
    ready &= can_confirm(replica);
    replica->state_changed |= ready != state->ready;
    state->ready = ready;
}

/* Tells the actors that write whether they may, once the store is checked and on each change. */
static void send_write_permit(replica_t *replica, outbox_t *outbox) {
    const node_state_t *state = &replica->state;
    uint32_t self = replica->peers.self;
    if (replica_is_standalone(replica) || !replica->has_store ||
        !(state->checked || state->failure.code) ||
        (replica->write_permit.decided &&
         replica->write_permit.failure.code == state->failure.code)) {
        return;
    }
    replica->write_permit = (write_permit_t){true, state->failure};
    message_t message = {.type = MESSAGE_write_permit,
                         .to = address_of(self, ACTOR_INGESTOR, 0),
                         .write_permit = replica->write_permit};
    outbox_send(outbox, &message);
    for (uint32_t i = 0; i < MAINTENANCE_WORKERS; i++) {
        message.to = address_of(self, ACTOR_MAINTENANCE, i);
        outbox_send(outbox, &message);
    }
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    replica_t *replica = (replica_t *)role;
    int64_t now_ns = outbox->now_ns;
    peers_check_health(&replica->peers, &replica->state.lineage, now_ns);
    update_state(replica, now_ns);
    send_write_permit(replica, outbox);
    snapshot_cache_set_current(replica->cache, replica->state.current);
    int64_t wake_ns = holdings_advance(replica, outbox);
    if (replica->state_changed || replica->peers.changed) {
        peers_send_cluster_view(&replica->peers, &replica->state, outbox);
    }
    waiters_advance(replica, outbox);
    answer_peers(replica, now_ns);
    int64_t poll_ns = store_poll_advance(replica, outbox);
    wake_ns = MINIMUM(wake_ns, poll_ns);
    send_heartbeats(replica, outbox);
    replica->state_changed = false;
    if (snapshot_cache_evict(replica->cache, now_ns - UNUSED_LIFETIME_NS, replica->state.current)) {
        wake_ns = MINIMUM(wake_ns, now_ns + UNUSED_LIFETIME_NS);
    }
    return replica_is_standalone(replica) ? wake_ns : MINIMUM(wake_ns, replica->heartbeat_ns);
}

static void destroy(role_t *role) {
    replica_t *replica = (replica_t *)role;
    peers_free(&replica->peers);
    arena_free(&replica->lineage_arena);
    arena_free(&replica->spares_arena);
    arena_free(&replica->alerts_arena);
    free(replica->alerts.items);
    arena_free(&replica->holdings_arena);
    free(replica->waiters.items);
    free(replica);
}

role_t *replica_new(const role_setup_t *setup) {
    replica_t *replica = zalloc(sizeof *replica);
    replica->role = (role_t){address_of(setup->node, ACTOR_REPLICA, 0), receive, advance, destroy};
    replica->store = setup->store;
    replica->has_store = membership_find(setup->membership, setup->node)->has_store;
    replica->cache = setup->cache;
    replica->repair_ns = NEVER_NS;
    replica->is_eager = setup->node || setup->is_server;
    replica->peers.self = setup->node;
    peers_set_membership(&replica->peers, setup->membership, setup->now_ns);
    replica->state.scanners = setup->scanners;
    /* A random start, so that a late reply to a request from before a restart matches nothing. */
    replica->confirm_request = setup->seed / 2 + 1;
    return &replica->role;
}
