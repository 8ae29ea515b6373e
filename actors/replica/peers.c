#include "actors/replica/peers.h"

#include <inttypes.h>

#include "core/base/hash.h"

peer_t *peers_find(const peers_t *peers, uint32_t id) {
    FOR_EACH_PEER (peer, peers) {
        if (peer->id == id) {
            return peer;
        }
    }
    return NULL;
}

slice_t peers_name(const peers_t *peers, const peer_t *peer) {
    return membership_find(&peers->membership, peer->id)->name;
}

void peers_free(peers_t *peers) {
    FOR_EACH_PEER (peer, peers) {
        arena_free(&peer->arena);
    }
    free(peers->list.items);
    buffer_free(&peers->packed);
    arena_free(&peers->arena);
}

void peers_set_membership(peers_t *peers, const membership_t *membership, int64_t now_ns) {
    peers_t next = {.self = peers->self, .checked_ns = now_ns, .changed = true};
    record_clone(membership_record(), &next.membership, membership, &next.arena);
    list_reserve(&next.list, membership->members_count);
    for (size_t i = 0; i < membership->members_count; i++) {
        uint32_t id = membership->members[i].id;
        peer_t *known = peers_find(peers, id);
        if (known) {
            list_push(&next.list, *known);
            known->arena = (arena_t){0};
        } else if (id != peers->self) {
            list_push(&next.list, (peer_t){.id = id, .heard_ns = now_ns, .heartbeat_due = true});
        }
    }
    peers_free(peers);
    *peers = next;
}

uint64_t peers_hash(peers_t *peers, const record_type_t *type, const void *record) {
    buffer_clear(&peers->packed);
    record_pack(type, record, &peers->packed);
    return hash_bytes(buffer_slice(&peers->packed));
}

void peers_receive_state(peers_t *peers, peer_t *peer, const node_state_t *state, int64_t now_ns) {
    peer->heartbeat_due |= !peer->heard || peer->link_failure.code;
    peer->heard = true;
    peer->heard_ns = now_ns;
    peer->link_failure.code = STATUS_OK;
    peer->stuck_ns = peer->status.state.stuck ? peer->stuck_ns : now_ns;
    uint64_t hash = peers_hash(peers, node_state_record(), state);
    if (hash != peer->state_hash) {
        peer->state_hash = hash;
        arena_reset(&peer->arena);
        record_clone(node_state_record(), &peer->status.state, state, &peer->arena);
        peers->changed = true;
    }
}

void peers_note_link_failure(peers_t *peers, peer_t *peer, const failure_t *failure) {
    peer->link_failure = *failure;
    peer->status.epoch++;
    peers->changed = true;
}

static status_t check_peer(const peer_t *peer, slice_t name, const lineage_t *lineage,
                           int64_t now_ns, failure_t *err) {
    const node_state_t *state = &peer->status.state;
    if (peer->link_failure.code || state->failure.code) {
        *err = peer->link_failure.code ? peer->link_failure : state->failure;
        return failure_wrap(err, "node %.*s", SLICE_ARGS(name));
    }
    if (!peer->heard) {
        return failure_set(err, STATUS_UNAVAILABLE, "node %.*s has not been heard from",
                           SLICE_ARGS(name));
    }
    if (now_ns - peer->heard_ns > SILENCE_NS) {
        return failure_set(err, STATUS_UNAVAILABLE, "node %.*s did not answer in %" PRId64 " ms",
                           SLICE_ARGS(name), SILENCE_NS / MILLISECOND_NS);
    }
    lineage_relation_t relation = lineage_compare(lineage, &state->lineage);
    if (relation == LINEAGES_FOREIGN) {
        return failure_set(err, STATUS_MISMATCH, "node %.*s has the database %.*s, not %.*s",
                           SLICE_ARGS(name), SLICE_ARGS(state->lineage.uuid),
                           SLICE_ARGS(lineage->uuid));
    }
    if (relation == LINEAGES_FORKED) {
        return failure_set(err, STATUS_MISMATCH,
                           "the history of node %.*s has forked from this one's", SLICE_ARGS(name));
    }
    return STATUS_OK;
}

void peers_check_health(peers_t *peers, const lineage_t *lineage, int64_t now_ns) {
    /* Time in which this process was paused does not count as a peer's silence. */
    int64_t missed_ns = MAXIMUM(now_ns - peers->checked_ns - 2 * HEARTBEAT_INTERVAL_NS, 0);
    peers->checked_ns = now_ns;
    FOR_EACH_PEER (peer, peers) {
        peer->heard_ns = MINIMUM(peer->heard_ns + (peer_is_usable(peer) ? missed_ns : 0), now_ns);
        peer_status_t *status = &peer->status;
        failure_t down_cause;
        if (!check_peer(peer, peers_name(peers, peer), lineage, now_ns, &down_cause)) {
            peers->changed |= !peer_is_usable(peer);
            status->down_cause.code = STATUS_OK;
            continue;
        }
        if (peer_is_usable(peer)) {
            status->down_since_ns = now_ns;
            status->epoch++;
        }
        peers->changed |=
            peer_is_usable(peer) || strcmp(down_cause.message, status->down_cause.message) != 0;
        status->down_cause = down_cause;
    }
}

bool peers_have_reported(const peers_t *peers, int64_t now_ns) {
    FOR_EACH_PEER (peer, peers) {
        if (!peer->heard && now_ns - peer->heard_ns <= SILENCE_NS) {
            return false;
        }
    }
    return true;
}

const peer_t *peers_store_node(const peers_t *peers) {
    FOR_EACH_PEER (peer, peers) {
        if (!peers->membership.shares_store &&
            membership_find(&peers->membership, peer->id)->has_store) {
            return peer;
        }
    }
    return NULL;
}

void peers_send_cluster_view(peers_t *peers, const node_state_t *own, outbox_t *outbox) {
    const membership_t *membership = &peers->membership;
    peer_status_t *peer_statuses = zalloc_array(membership->members_count, sizeof *peer_statuses);
    for (size_t i = 0; i < membership->members_count; i++) {
        const peer_t *peer = peers_find(peers, membership->members[i].id);
        peer_statuses[i] =
            peer ? peer->status : (peer_status_t){.state = *own, .down_cause = own->failure};
        if (!peer && own->failure.code) {
            failure_prefix(&peer_statuses[i].down_cause, "node %.*s",
                           SLICE_ARGS(membership->members[i].name));
        }
    }
    outbox_send(outbox, MESSAGE(cluster_view, address_of(peers->self, ACTOR_COORDINATOR, 0), 0,
                                .membership = *membership, .peer_statuses = peer_statuses,
                                .peer_statuses_count = membership->members_count));
    free(peer_statuses);
    peers->changed = false;
}
