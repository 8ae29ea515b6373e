/* The replica's state, and the files that share it:
 *
 *   replica.c     the protocol: replication rounds and heartbeats
 *   store_poll.c  finds the newest version in the store
 *   continuity.c  checks that the store and the other nodes have one history
 *   holdings.c    keeps this node's files and journal up to date
 *   redundancy.c  makes sure that each write is on two disks
 *   waiters.c     answers the actors that wait for a version
 *   alerts.c      keeps the failures of background work */
#pragma once

#include "actors/replica/peers.h"
#include "actors/runtime/snapshot_cache.h"

/* Long enough to find that a node or the store is silent, and to ask the others instead. */
#define GIVE_UP_NS (3 * SILENCE_NS)

/* A recurring request to a copier, of which at most one is in flight. */
typedef struct {
    uint64_t id; /* of the request in flight, or 0 */
    int64_t not_before_ns;
} copier_task_t;

typedef struct {
    role_t role;
    const store_t *store; /* only to word errors: the copiers do all the I/O */
    snapshot_cache_t *cache;
    bool has_store; /* and not a mirror; only a restart can change that */
    peers_t peers;
    uint64_t last_id;

    node_state_t state;
    arena_t lineage_arena;
    arena_t holdings_arena; /* also of `synced_lineage` */
    arena_t spares_arena;
    int64_t heartbeat_ns;
    uint64_t confirm_request;    /* the number of our latest, which heartbeats carry */
    write_permit_t write_permit; /* as last sent */
    bool state_changed;
    bool is_eager; /* it opens versions before a query asks; a command's replica does not */
    /* It has learned how far it had got before its restart: from its store or mirror, or with an
     * empty mirror, from the store's node. Until then it confirms no version. */
    bool has_resumed;

    /* Polls of the node's own store or mirror, which are numbered from 1: see store_poll.c. */
    uint64_t polls_wanted;
    uint64_t polls_begun;
    uint64_t polls_done;
    failure_t poll_failure;
    int64_t poll_ns;
    uint64_t polled_version;   /* what the last successful poll found */
    uint64_t committed;        /* the newest version known to be in the store */
    uint64_t version_at_start; /* the newest in the store when this node started */
    uint64_t heard_version;    /* the newest that any peer had when the latest poll began */
    uint64_t missing_version;  /* `heard_version` if the poll found an older one, or else 0 */
    bool force_read;           /* the next poll reads the manifest even if its number is known */
    bool peers_had_reported;   /* peers_have_reported held when the latest poll began */
    bool has_checked_peers;    /* such a poll has succeeded */
    bool has_journal;          /* it found one on starting, if only the empty one of a new fleet */
    bool journal_has_version;

    /* Only on the node with a directory store: see redundancy.c. */
    uint64_t protected;
    uint32_t protected_disks;
    uint64_t single_copy_version;

    /* The node's files and journal: see holdings.c. */
    copier_task_t copying;
    copier_task_t backfilling;
    copier_task_t recording;
    failure_t copy_failure;
    failure_t record_failure;
    lineage_t synced_lineage;
    int64_t stuck_ns;   /* since when `state.stuck` has been set */
    int64_t repair_ns;  /* when to try again to repair a damaged shard */
    int64_t surplus_ns; /* when to check for shards that other nodes have taken over */
    int64_t prune_ns;
    uint64_t current_at_prune; /* `state.current` at the last pruning; the next prunes up to it */
    uint64_t pruned_before;    /* the oldest version that the last pruning kept; 0 forces another */
    uint64_t spares_hash;      /* of the last request for spares that it saw */
    uint64_t failed_target;    /* the last target that could not be copied */
    bool has_all_shards;       /* that are placed on this node */
    bool recopy;               /* copy the synced version again, since the holdings must change */
    bool needs_repair;
    bool has_new_membership;    /* no copy has been requested since the membership changed */
    bool copies_new_membership; /* one has been, and none has succeeded yet */
    bool may_have_surplus;      /* shards that are no longer placed here */

    LIST(struct waiter) waiters;
    LIST(struct raised_alert) alerts;
    arena_t alerts_arena; /* of `state.alerts` */
} replica_t;

/* Whether this is the fleet in one process. A fleet of machines may also have just one member, but
 * that member keeps a journal and polls its store. */
static inline bool replica_is_standalone(const replica_t *replica) {
    return replica->peers.self == 0;
}

/* Whether the store is a directory, and this node has it. */
static inline bool replica_holds_store(const replica_t *replica) {
    return replica->has_store && !replica->peers.membership.shares_store;
}

/* Raises one of the versions in `state` to at least `least`. */
static inline void replica_advance_to(replica_t *replica, uint64_t *version, uint64_t least) {
    replica->state_changed |= *version < least;
    *version = MAXIMUM(*version, least);
}

/* Makes this the node's lineage, if it is newer than the one that the node has. */
void replica_accept_lineage(replica_t *replica, const lineage_t *lineage);
/* Whether this node may confirm `state.current` to a query. That version must have every
 * acknowledged write that the node has ever known of, and every write made outside the fleet before
 * the probe began. A zeroed probe is started; call again with it until the result is true. */
bool replica_is_up_to_date(replica_t *replica, store_probe_t *probe, int64_t now_ns);

/* store_poll.c */
/* Requests a poll that starts after this call, and returns its number. */
uint64_t store_poll_request(replica_t *replica);
void store_poll_receive(replica_t *replica, const store_polled_t *polled);
/* Returns when to call again. */
int64_t store_poll_advance(replica_t *replica, outbox_t *outbox);
/* Starts the probe if it is zeroed, and sets its outcome once its poll is done. */
void store_poll_probe(replica_t *replica, store_probe_t *probe, int64_t now_ns);
/* The newest version up to `version` that a writer outside the fleet may have acknowledged. Queries
 * wait for such a version. They do not wait for the fleet's own while it is being replicated. */
uint64_t store_poll_newest_from_outside(const replica_t *replica, uint64_t version);

/* continuity.c */
/* The newest version that any peer with the same database has reported. */
uint64_t continuity_newest_heard(const replica_t *replica);
/* Fails if the node must not serve. The message says how to recover. */
MUST_CHECK status_t continuity_check(const replica_t *replica, int64_t now_ns, failure_t *err);

/* holdings.c */
/* Asks the copier to open a version with the shards that the node has, or just to read its
 * manifest. Returns the id of the request. */
uint64_t holdings_open(replica_t *replica, uint64_t version, bool manifest_only, outbox_t *outbox);
void holdings_receive(replica_t *replica, const message_t *message, int64_t now_ns);
/* Returns when to call again. */
int64_t holdings_advance(replica_t *replica, outbox_t *outbox);

/* redundancy.c */
void redundancy_advance(replica_t *replica, int64_t now_ns);
/* The least number of disks that hold a version's writes; 0 while a second copy is awaited. */
uint32_t redundancy_disks(const replica_t *replica, uint64_t version);

/* waiters.c */
void waiters_receive(replica_t *replica, const message_t *message, outbox_t *outbox);
void waiters_advance(replica_t *replica, outbox_t *outbox);

/* alerts.c */
/* Raises, changes or clears the sender's alert for that task and collection. */
void alerts_receive(replica_t *replica, address_t sender, const alert_t *alert);
/* alerts_receive, for an alert of the replica's own. */
void alerts_set(replica_t *replica, const char *task, const failure_t *failure);
