/* What a replica knows of the other members, from their heartbeats and their silence. */
#pragma once

#include "actors/runtime/role.h"

#define HEARTBEAT_INTERVAL_NS (100 * MILLISECOND_NS)
#define SILENCE_NS (500 * MILLISECOND_NS)
#define STUCK_NS SECOND_NS

/* A wait for a look at the store that begins after the wait does. All zeros is none. */
typedef struct {
    uint64_t poll_store; /* its number */
    int64_t since_ns;
    enum { PROBE_WAITS, PROBE_FOUND, PROBE_FAILED } outcome;
    uint64_t version; /* the newest in the store, once that is found */
} store_probe_t;

typedef struct {
    uint32_t id;
    arena_t arena; /* of the peer status's state */
    peer_status_t peer_status;
    uint64_t state_hash;
    bool heard;             /* ever */
    int64_t heard_ns;       /* or when it joined the membership */
    int64_t stuck_ns;       /* since when it has said so */
    failure_t link_failure; /* what the link has reported since */

    uint64_t answered;   /* the last of our `asks` that it has dealt with */
    uint64_t asked;      /* its own last one */
    uint64_t pending;    /* the one that we are dealing with; 0 for none */
    store_probe_t probe; /* for that one */
    uint64_t answer;     /* the last one that we have dealt with */
    bool owed;           /* a heartbeat */
} peer_t;

/* All zeros, then peers_set_membership. */
typedef struct {
    uint32_t self;
    arena_t arena;
    membership_t membership;
    LIST(peer_t) list;
    buffer_t packed;
    int64_t judged_ns;
    bool changed; /* since the last cluster view */
} peers_t;

#define FOR_EACH_PEER(peer, peers)                                                              \
    for (peer_t *peer = (peers)->list.items; peer != (peers)->list.items + (peers)->list.count; \
         peer++)

/* For telling whether a record has changed. */
uint64_t peers_hash(peers_t *peers, const record_type_t *type, const void *record);

/* Takes a new membership, keeping what is known of those who stay. */
void peers_set_membership(peers_t *peers, const membership_t *membership, int64_t now_ns);
void peers_free(peers_t *peers);

/* NULL for a stranger, and for ourselves. */
peer_t *peers_find(const peers_t *peers, uint32_t id);
const fleet_member_t *peers_self(const peers_t *peers);
slice_t peers_name(const peers_t *peers, const peer_t *peer);

void peers_hear(peers_t *peers, peer_t *peer, const node_state_t *state, int64_t now_ns);
void peers_break(peers_t *peers, peer_t *peer, const failure_t *failure);

/* Brings each peer's `down_cause` up to date. `lineage` is our own. */
void peers_judge(peers_t *peers, const lineage_t *lineage, int64_t now_ns);

static inline bool peer_is_usable(const peer_t *peer) {
    return peer->peer_status.down_cause.code == STATUS_OK;
}

/* Whether it is worth waiting for. One failed copy is no reason to acknowledge a write without it.
 */
static inline bool peer_keeps_up(const peer_t *peer, int64_t now_ns) {
    return peer_is_usable(peer) &&
           !(peer->peer_status.state.stuck && now_ns - peer->stuck_ns > STUCK_NS);
}

/* Whether every peer has spoken, or has had the time to. */
bool peers_are_known(const peers_t *peers, int64_t now_ns);

/* The peer that alone has the store, or NULL. */
const peer_t *peers_holder(const peers_t *peers);

/* Sends the coordinator our view of the fleet. */
void peers_send_cluster_view(peers_t *peers, const node_state_t *own, outbox_t *outbox);
