/* The replica's failure detector: what it knows of the other members from their heartbeats. */
#pragma once

#include "actors/runtime/role.h"

#define HEARTBEAT_INTERVAL_NS (100 * MILLISECOND_NS)
#define SILENCE_NS (500 * MILLISECOND_NS)
#define STUCK_NS SECOND_NS

/* A wait for a poll of the store that begins after the wait does. Zeroed until it is started. */
typedef struct {
    uint64_t poll; /* the number of the poll */
    int64_t since_ns;
    enum { PROBE_WAITS, PROBE_FOUND, PROBE_FAILED } outcome;
    uint64_t version; /* the newest in the store, once that is found */
} store_probe_t;

typedef struct {
    uint32_t id;
    arena_t arena; /* of `status.state` */
    peer_status_t status;
    uint64_t state_hash;
    bool heard;             /* at least once */
    int64_t heard_ns;       /* of its last heartbeat, or when it joined the membership */
    int64_t stuck_ns;       /* since when it has reported `stuck` */
    failure_t link_failure; /* reported by the link since its last heartbeat */

    /* Requests to confirm the current version: see heartbeat_t. */
    uint64_t acked_request;   /* the last of our requests that it has answered */
    uint64_t their_request;   /* its latest request */
    uint64_t pending_request; /* its request that we are working on, or 0 */
    store_probe_t probe;      /* for `pending_request` */
    uint64_t our_reply;       /* the last of its requests that we have answered */
    bool heartbeat_due;       /* send it one now, without waiting for the interval */
} peer_t;

/* Zero it, set `self`, and call peers_set_membership. */
typedef struct {
    uint32_t self;
    arena_t arena;
    membership_t membership;
    LIST(peer_t) list;
    buffer_t packed;
    int64_t checked_ns;
    bool changed; /* since the last cluster view */
} peers_t;

#define FOR_EACH_PEER(peer, peers)                                                              \
    for (peer_t *peer = (peers)->list.items; peer != (peers)->list.items + (peers)->list.count; \
         peer++)

/* A hash of a record, to tell whether it has changed. */
uint64_t peers_hash(peers_t *peers, const record_type_t *type, const void *record);

/* Adopts a new membership, keeping what is known of the members that stay. */
void peers_set_membership(peers_t *peers, const membership_t *membership, int64_t now_ns);
void peers_free(peers_t *peers);

/* NULL for a node that is not a member, and for this node. */
peer_t *peers_find(const peers_t *peers, uint32_t id);
slice_t peers_name(const peers_t *peers, const peer_t *peer);

void peers_receive_state(peers_t *peers, peer_t *peer, const node_state_t *state, int64_t now_ns);
void peers_note_link_failure(peers_t *peers, peer_t *peer, const failure_t *failure);

/* Decides for each peer whether it is down, and why. `lineage` is this node's. */
void peers_check_health(peers_t *peers, const lineage_t *lineage, int64_t now_ns);

static inline bool peer_is_usable(const peer_t *peer) {
    return peer->status.down_cause.code == STATUS_OK;
}

/* Whether a round should wait for this peer. A stuck peer is given STUCK_NS to recover, since one
 * failed copy is no reason to acknowledge a write without it. */
static inline bool peer_keeps_up(const peer_t *peer, int64_t now_ns) {
    return peer_is_usable(peer) &&
           !(peer->status.state.stuck && now_ns - peer->stuck_ns > STUCK_NS);
}

/* Whether every peer has sent a heartbeat, or has had the time to. */
bool peers_have_reported(const peers_t *peers, int64_t now_ns);

/* The peer that has the directory store; NULL if that is this node, or with an object store. */
const peer_t *peers_store_node(const peers_t *peers);

/* Sends the coordinator our view of the fleet. */
void peers_send_cluster_view(peers_t *peers, const node_state_t *own, outbox_t *outbox);
