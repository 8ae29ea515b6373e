/* The replica keeps its node in step with the fleet. All that replicas tell each other is their
 * state, again and again, so no lost message has to be noticed.
 *
 * A version spreads in a round. A node that has the store makes it the `target`. Every node copies
 * it, and reports it `synced`. When all live nodes have, it becomes `current`, and only then do
 * queries use it, so none waits for a copy. Its write is acknowledged when it is current on half of
 * the nodes, and on a second disk. More than half of the nodes therefore always include one that
 * knows, and so does the node that holds a directory store: waiters.c asks one or the other before
 * each query.
 *
 * The fleet in one process runs the same rounds with nobody to wait for, and only when a query
 * asks. */
#include "actors/replica/replica.h"

#include "actors/runtime/roles.h"

#define UNUSED_LIFETIME_NS (2 * SECOND_NS)

void replica_accept(replica_t *replica, const lineage_t *lineage) {
    if (lineage->version > replica->state.lineage.version) {
        arena_reset(&replica->lineage_arena);
        record_clone(lineage_record(), &replica->state.lineage, lineage, &replica->lineage_arena);
        replica->state_changed = true;
    }
}

/* An object store that cannot be reached is left out, so that its outage does not end all queries.
 */
bool replica_is_up_to_date(replica_t *replica, store_probe_t *probe, int64_t now_ns) {
    uint64_t current = replica->state.current;
    if (!peers_self(&replica->peers)->has_store) {
        return replica->vouches;
    }
    store_poll_probe(replica, probe, now_ns);
    bool has_polled = probe->outcome == PROBE_FOUND ||
                      (probe->outcome == PROBE_FAILED && replica->peers.membership.shares_store);
    return has_polled && replica->vouches && current >= replica->inherited &&
           current >= store_poll_newest_from_outside(replica, probe->version);
}

/* Only the committer knows that a version holds no write from outside the fleet. */
static void receive_replicated(replica_t *replica, const message_t *message) {
    uint64_t version = message->replicate.version;
    version_range_t *own = &replica->state.own;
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
        peers_hear(&replica->peers, peer, &message->heartbeat.state, outbox->now_ns);
        peer->answered = message->heartbeat.answers;
        peer->asked = message->heartbeat.asks;
    } else if (message->type == MESSAGE_link_failure &&
               (peer = peers_find(&replica->peers, message->link_failure.node))) {
        peers_break(&replica->peers, peer, &message->link_failure.failure);
    } else if (message->type == MESSAGE_store_polled) {
        store_poll_receive(replica, &message->store_polled);
    } else if (message->type == MESSAGE_alert) {
        alerts_take(replica, message->from, &message->alert);
    } else if (message->type == MESSAGE_set_membership &&
               membership_find(&message->set_membership, replica->peers.self)) {
        peers_set_membership(&replica->peers, &message->set_membership, outbox->now_ns);
        replica->recopy = replica->may_have_surplus = replica->has_new_membership = true;
    } else if (message->type == MESSAGE_replicate) {
        receive_replicated(replica, message);
    }
    holdings_receive(replica, message, outbox->now_ns);
    waiters_receive(replica, message, outbox);
}

static void follow_peers(replica_t *replica) {
    node_state_t *state = &replica->state;
    const peer_t *holder = peers_holder(&replica->peers);
    replica->vouches |= holder && peer_is_usable(holder) && holder->answered;
    FOR_EACH_PEER (peer, &replica->peers) {
        if (peer_is_usable(peer)) {
            replica_raise(replica, &state->current, peer->peer_status.state.current);
            replica_raise(replica, &state->target, peer->peer_status.state.target);
        }
    }
    replica_raise(replica, &state->target, state->current);
}

static bool all_have_synced(const replica_t *replica, int64_t now_ns) {
    uint64_t target = replica->state.target;
    FOR_EACH_PEER (peer, &replica->peers) {
        if (peer_keeps_up(peer, now_ns) && peer->peer_status.state.synced < target) {
            return false;
        }
    }
    return replica->state.synced >= target && peers_are_known(&replica->peers, now_ns);
}

/* One round at a time, so that every live node has exactly the version that becomes current. */
static void drive_rounds(replica_t *replica, int64_t now_ns) {
    node_state_t *state = &replica->state;
    if (all_have_synced(replica, now_ns)) {
        replica_raise(replica, &state->current, state->target);
    }
    if (state->current >= state->target || state->stuck) {
        replica_raise(replica, &state->target, replica->committed);
    }
}

/* A peer's questions are dealt with one at a time, so that a stream of them cannot put off every
 * answer. The answer to the last covers those before it. */
static void answer_peers(replica_t *replica, int64_t now_ns) {
    FOR_EACH_PEER (peer, &replica->peers) {
        while (peer->pending || peer->answer != peer->asked) {
            peer->pending = peer->pending ? peer->pending : peer->asked;
            if (!replica_is_up_to_date(replica, &peer->probe, now_ns) ||
                !peers_are_known(&replica->peers, now_ns)) {
                break;
            }
            peer->answer = peer->pending;
            peer->owed = true;
            peer->pending = 0;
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
        if (all_due || peer->owed) {
            outbox_send(outbox, MESSAGE(heartbeat, address_of(peer->id, ACTOR_REPLICA, 0), 0,
                                        .state = replica->state, .asks = replica->asks,
                                        .answers = peer->answer));
            peer->owed = false;
        }
    }
}

/* Whether the store, its node or more than half of the nodes are there to confirm a version. */
static bool can_confirm(const replica_t *replica) {
    const peer_t *holder = peers_holder(&replica->peers);
    size_t live = 1;
    FOR_EACH_PEER (peer, &replica->peers) {
        live += peer_is_usable(peer);
    }
    size_t members = replica->peers.membership.members_count;
    return (holder ? peer_is_usable(holder) : !replica->poll_failure.code) ||
           (members > 1 && 2 * live > members);
}

static void update_state(replica_t *replica, int64_t now_ns) {
    node_state_t *state = &replica->state;
    failure_t failure = {0};
    failure.code = continuity_check(replica, now_ns, &failure);
    replica->state_changed |= strcmp(failure.message, state->failure.message) != 0;
    state->failure = failure;
    bool checked = !failure.code && replica->vouches && peers_are_known(&replica->peers, now_ns) &&
                   (replica->has_compared || !replica->peers.membership.shares_store);
    replica->state_changed |= checked && !state->checked;
    state->checked |= checked;
    if (!state->failure.code && replica->polls_done) {
        follow_peers(replica);
        if (peers_self(&replica->peers)->has_store) {
            drive_rounds(replica, now_ns);
        }
        redundancy_advance(replica, now_ns);
    }
    bool ready = !state->failure.code && checked && state->synced >= state->current &&
                 state->current >= store_poll_newest_from_outside(replica, replica->seen) &&
                 (replica->complete || state->current == 0);
    /* A write from outside or a new membership reaches all nodes at once, and they must not all
     * leave a load balancer's pool. */
    ready |= state->ready && !state->failure.code && !state->stuck;
    ready &= can_confirm(replica);
    replica->state_changed |= ready != state->ready;
    state->ready = ready;
}

static void send_write_permit(replica_t *replica, outbox_t *outbox) {
    const node_state_t *state = &replica->state;
    uint32_t self = replica->peers.self;
    if (replica_is_alone(replica) || !peers_self(&replica->peers)->has_store ||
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
    peers_judge(&replica->peers, &replica->state.lineage, now_ns);
    update_state(replica, now_ns);
    send_write_permit(replica, outbox);
    snapshot_cache_set_current(replica->cache, replica->state.current);
    int64_t wake_ns = holdings_advance(replica, outbox);
    if (replica->state_changed || replica->peers.changed) {
        peers_send_cluster_view(&replica->peers, &replica->state, outbox);
    }
    waiters_advance(replica, outbox);
    answer_peers(replica, now_ns);
    int64_t poll_store_ns = store_poll_advance(replica, outbox);
    wake_ns = MINIMUM(wake_ns, poll_store_ns);
    send_heartbeats(replica, outbox);
    replica->state_changed = false;
    if (snapshot_cache_evict(replica->cache, now_ns - UNUSED_LIFETIME_NS, replica->state.current)) {
        wake_ns = MINIMUM(wake_ns, now_ns + UNUSED_LIFETIME_NS);
    }
    return replica_is_alone(replica) ? wake_ns : MINIMUM(wake_ns, replica->heartbeat_ns);
}

static void destroy(role_t *role) {
    replica_t *replica = (replica_t *)role;
    peers_free(&replica->peers);
    arena_free(&replica->lineage_arena);
    arena_free(&replica->spares_arena);
    arena_free(&replica->alerts_arena);
    free(replica->alerts.items);
    arena_free(&replica->held);
    free(replica->waiters.items);
    free(replica);
}

role_t *replica_new(const role_setup_t *setup) {
    replica_t *replica = zalloc(sizeof *replica);
    replica->role = (role_t){address_of(setup->node, ACTOR_REPLICA, 0), receive, advance, destroy};
    replica->store = setup->store;
    replica->cache = setup->cache;
    replica->repair_ns = NEVER_NS;
    replica->watches = setup->node || setup->is_server;
    replica->peers.self = setup->node;
    peers_set_membership(&replica->peers, setup->membership, setup->now_ns);
    replica->state.scanners = setup->scanners;
    replica->asks = setup->seed / 2 + 1; /* so that an answer to an earlier life fits no question */
    return &replica->role;
}
