/* The replica's state, shared by its parts:
 *
 *   replica.c     keeps the fleet in step
 *   looks.c       finds the newest version in the store
 *   continuity.c  checks that the store and the other nodes have one history
 *   holdings.c    keeps this node's files and journal in step
 *   redundancy.c  sees to it that a write is on two disks
 *   waiters.c     answers those who wait for a version
 *   alerts.c      keeps the failures of background work */
#pragma once

#include "actors/replica/peers.h"
#include "actors/runtime/snapshot_cache.h"

/* Long enough for a silent node or store to be given up on, and for the others to be asked instead.
 */
#define PATIENCE_NS (3 * SILENCE_NS)

/* A request to a copier that is made again and again, one at a time. */
typedef struct {
    uint64_t id; /* 0 while none is out */
    int64_t not_before_ns;
} copier_task_t;

typedef struct {
    role_t role;
    const store_t *store; /* only to word errors: the copiers do all the I/O */
    snapshot_cache_t *cache;
    peers_t peers;
    uint64_t last_id;

    node_state_t state;
    arena_t lineage_arena;
    arena_t held; /* of the state's holdings, and of `synced` */
    arena_t spares_arena;
    int64_t heartbeat_ns;
    uint64_t asks;
    write_permit_t write_permit; /* as last sent */
    bool state_changed;
    bool watches; /* it opens versions unasked, and so knows whether it is ready; a command does not
                   */
    bool vouches; /* its `current` is no older than any that it has ever told of */

    /* Looks at the node's own store or mirror, numbered from 1. */
    uint64_t polls_wanted;
    uint64_t polls_begun;
    uint64_t polls_done;
    failure_t poll_failure;
    int64_t poll_ns;
    uint64_t seen;      /* by the last look */
    uint64_t committed; /* the newest version known to be in the store */
    uint64_t inherited; /* the one that was there when this node started */
    uint64_t expected;  /* the newest that a peer had when the look in hand began */
    uint64_t missed;    /* `expected`, if the last look found less; otherwise 0 */
    bool rereads;       /* the next look reads the manifest, whatever its number */
    bool is_informed;  /* as the look in hand began, every peer had spoken or had had the time to */
    bool has_compared; /* such a look has succeeded */
    bool has_journal;  /* when it started, if only the empty one of a new fleet */
    bool remembers;    /* and that journal had a version */

    /* Of the node with a directory store: see redundancy.c. */
    uint64_t protected;
    uint64_t unspared;
    uint32_t disks;

    copier_task_t copying;
    copier_task_t backfilling;
    copier_task_t recording;
    failure_t copy_failure;
    failure_t record_failure;
    lineage_t synced;
    int64_t stuck_ns;   /* since when it has been stuck */
    int64_t repair_ns;  /* when to try again to repair a damaged shard */
    int64_t surplus_ns; /* when to look for shards to give up */
    int64_t tidy_ns;
    uint64_t tidy_floor;  /* `current` at the last tidying */
    uint64_t tidied;      /* and at the one before */
    uint64_t spares_seen; /* a hash of the shards that were last asked for as spares */
    uint64_t expired;     /* the last target that could not be copied */
    bool complete;        /* the holdings have every placed shard */
    bool recopy;          /* the synced version, since its holdings are to change */
    bool repair;
    bool has_new_membership;    /* that no copy has been asked under */
    bool copies_new_membership; /* the copy in hand is the first under it */
    bool may_have_surplus;

    LIST(struct waiter) waiters;
    LIST(struct raised_alert) alerts;
    arena_t alerts_arena; /* of the state's list of them */
} replica_t;

/* Whether it is the fleet in one process. A fleet of machines may have one member too, but that one
 * keeps a journal and watches its store. */
static inline bool replica_is_alone(const replica_t *replica) {
    return replica->peers.self == 0;
}

/* Whether the store is a directory, and this node has it. */
static inline bool replica_holds_store(const replica_t *replica) {
    return peers_self(&replica->peers)->has_store && !replica->peers.membership.shares_store;
}

static inline void replica_raise(replica_t *replica, uint64_t *version, uint64_t least) {
    replica->state_changed |= *version < least;
    *version = MAXIMUM(*version, least);
}

/* Takes the lineage for the node's own, if it is the later one. */
void replica_accept(replica_t *replica, const lineage_t *lineage);
/* Whether `current` has every acknowledged write that this node has ever known of, and every write
 * from outside the fleet up to the moment when the probe began. All zeros begins the probe. */
bool replica_is_up_to_date(replica_t *replica, store_probe_t *probe, int64_t now_ns);

/* looks.c */
/* The number of a look that has not begun yet. */
uint64_t store_poll_request(replica_t *replica);
void store_poll_receive(replica_t *replica, const store_polled_t *store_polled);
/* Returns when to call again. */
int64_t store_poll_advance(replica_t *replica, outbox_t *outbox);
/* Begins the probe if it is all zeros, and notes its outcome once there is one. */
void store_poll_probe(replica_t *replica, store_probe_t *probe, int64_t now_ns);
/* The newest version, up to `version`, that may have been acknowledged by a writer outside the
 * fleet. Queries wait for such a version, and for no other that is still spreading. */
uint64_t store_poll_newest_from_outside(const replica_t *replica, uint64_t version);

/* continuity.c */
/* The newest version that another node of this database has had. */
uint64_t continuity_newest_heard(const replica_t *replica);
/* Fails if the node must not serve. The message says how to recover. */
MUST_CHECK status_t continuity_check(const replica_t *replica, int64_t now_ns, failure_t *err);

/* holdings.c */
/* Asks for a version with the shards that the node has now, or if `bare`, for its manifest alone.
 * Returns the request's id. */
uint64_t holdings_open(replica_t *replica, uint64_t version, bool bare, outbox_t *outbox);
void holdings_receive(replica_t *replica, const message_t *message, int64_t now_ns);
/* Returns when to call again. */
int64_t holdings_advance(replica_t *replica, outbox_t *outbox);

/* redundancy.c */
void redundancy_advance(replica_t *replica, int64_t now_ns);
/* How many disks hold the writes of a version at least; 0 while more are to come. */
uint32_t redundancy_disks(const replica_t *replica, uint64_t version);

/* waiters.c */
void waiters_receive(replica_t *replica, const message_t *message, outbox_t *outbox);
void waiters_advance(replica_t *replica, outbox_t *outbox);

/* alerts.c */
/* Raises, changes or withdraws the sender's alert for that task and collection. */
void alerts_take(replica_t *replica, address_t sender, const alert_t *alert);
/* The same for an alert of the replica's own. */
void alerts_set(replica_t *replica, const char *task, const failure_t *failure);
