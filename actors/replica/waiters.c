/* The requests that wait at the replica: for a version to be confirmed as the newest, to be opened
 * on this node, or to be replicated over the fleet.
 *
 * Confirming is like Raft's read index, and compares no clocks. It takes an answer, given after the
 * query arrived, from the store, from the store's node, or failing those, from a majority of the
 * nodes. Queries that arrive together share one answer. */
#include <inttypes.h>

#include "actors/replica/replica.h"

enum { MOST_TRIES = 10 };

typedef enum { AWAITS_CONFIRMATION, AWAITS_SNAPSHOT, AWAITS_REPLICATION } awaits_t;

typedef struct waiter {
    address_t address;
    uint64_t id;
    awaits_t awaits;
    int64_t since_ns;
    uint64_t version;
    uint64_t confirm_request; /* for confirmation by peers; 0 until it is sent */
    int64_t asked_ns;
    store_probe_t probe; /* for confirmation by the store */
    uint64_t copy;       /* the id of the request that opens its snapshot, or 0 */
    bool wants_newest;
    unsigned tries;
    int64_t retry_ns;
    bool done;
} waiter_t;

#define FOR_EACH_WAITER(waiter, replica)              \
    for (waiter_t *waiter = (replica)->waiters.items; \
         waiter && waiter != (replica)->waiters.items + (replica)->waiters.count; waiter++)

static void reply(waiter_t *waiter, const failure_t *failure, outbox_t *outbox) {
    outbox_send(outbox, MESSAGE(published, waiter->address, waiter->id,
                                .failure = failure ? *failure : (failure_t){0},
                                .version = waiter->version));
    waiter->done = true;
}

static void admit(replica_t *replica, const message_t *message, int64_t now_ns) {
    const version_request_t *request = &message->version_request;
    waiter_t waiter = {message->from, message->id, AWAITS_SNAPSHOT, now_ns,
                       .version = request->version};
    if (message->type == MESSAGE_replicate) {
        waiter.awaits = AWAITS_REPLICATION;
    } else if (request->version == 0 && request->allow_stale && replica->state.synced) {
        waiter.version = MINIMUM(replica->state.current, replica->state.synced);
    }
    waiter.awaits = waiter.version ? waiter.awaits : AWAITS_CONFIRMATION;
    waiter.wants_newest = waiter.awaits == AWAITS_CONFIRMATION;
    list_push(&replica->waiters, waiter);
}

/* A coordinator in a fleet needs only the manifest, since other nodes can do the reading. */
static bool needs_manifest_only(const replica_t *replica, const waiter_t *waiter) {
    return !replica_is_standalone(replica) && address_kind(waiter->address) == ACTOR_COORDINATOR;
}

/* A scanner is told of a failure at once, since its coordinator can try another copy. A waiter for
 * the newest version is never told `expired`: it goes back to confirm a newer one. */
static void receive_copied(const replica_t *replica, waiter_t *waiter, const copy_result_t *copied,
                           outbox_t *outbox) {
    failure_t failure = copied->failure;
    bool is_superseded = failure.code == STATUS_EXPIRED && waiter->wants_newest;
    failure.code = is_superseded ? STATUS_UNAVAILABLE : failure.code;
    if (failure.code != STATUS_UNAVAILABLE ||
        !(is_superseded || needs_manifest_only(replica, waiter)) || waiter->tries++ == MOST_TRIES) {
        reply(waiter, &failure, outbox);
    } else if (is_superseded) {
        int64_t retry_ns = outbox->now_ns + (waiter->tries - 1) * HEARTBEAT_INTERVAL_NS;
        *waiter = (waiter_t){waiter->address,
                             waiter->id,
                             AWAITS_CONFIRMATION,
                             outbox->now_ns,
                             .retry_ns = replica_is_standalone(replica) ? 0 : retry_ns,
                             .wants_newest = true,
                             .tries = waiter->tries};
    } else {
        waiter->copy = 0;
        waiter->retry_ns = outbox->now_ns + HEARTBEAT_INTERVAL_NS;
    }
}

void waiters_receive(replica_t *replica, const message_t *message, outbox_t *outbox) {
    if (message->type == MESSAGE_version_request || message->type == MESSAGE_replicate) {
        admit(replica, message, outbox->now_ns);
        return;
    }
    FOR_EACH_WAITER (waiter, replica) {
        if (message->type == MESSAGE_cancel) {
            waiter->done |= message->from == waiter->address && message->id == waiter->id;
        } else if (message->type == MESSAGE_copied && message->id == waiter->copy &&
                   !waiter->done) {
            receive_copied(replica, waiter, &message->copied, outbox);
        }
    }
}

static bool has_answered(const replica_t *replica, const peer_t *peer, const waiter_t *waiter) {
    return peer_is_usable(peer) && peer->acked_request >= waiter->confirm_request &&
           peer->acked_request <= replica->confirm_request;
}

static status_t confirm_by_peers(replica_t *replica, waiter_t *waiter, bool *confirmed,
                                 int64_t now_ns, failure_t *err) {
    const peer_t *store_node = peers_store_node(&replica->peers);
    bool by_store_node = store_node && peer_is_usable(store_node);
    bool is_up_to_date = replica_is_up_to_date(replica, &waiter->probe, now_ns);
    size_t answers = is_up_to_date;
    const peer_t *down_peer = store_node && !by_store_node ? store_node : NULL;
    FOR_EACH_PEER (peer, &replica->peers) {
        peer->heartbeat_due |= !waiter->confirm_request && (!by_store_node || peer == store_node);
        answers += waiter->confirm_request && has_answered(replica, peer, waiter);
        down_peer = down_peer || peer_is_usable(peer) ? down_peer : peer;
    }
    if (!waiter->confirm_request) {
        waiter->confirm_request = ++replica->confirm_request;
        waiter->asked_ns = now_ns;
    }
    size_t members = replica->peers.membership.members_count;
    *confirmed =
        replica->polls_done && (store_node || (is_up_to_date && replica->state.checked)) &&
        (by_store_node ? has_answered(replica, store_node, waiter) : 2 * answers > members);
    /* With an object store, the peers may first wait that long for the store themselves. */
    int64_t give_up_ns = store_node ? GIVE_UP_NS : 2 * GIVE_UP_NS;
    if (*confirmed || by_store_node || now_ns - waiter->asked_ns < give_up_ns) {
        return STATUS_OK;
    }
    const char *cause =
        down_peer ? down_peer->status.down_cause.message : replica->poll_failure.message;
    return failure_set(
        err, STATUS_UNAVAILABLE,
        "this node cannot prove that it has the newest version: %zu of %zu nodes vouch for it%s%s; "
        "\"allow_stale\" answers all the same",
        answers, members, *cause ? ", and " : "", cause);
}

/* The node with a directory acknowledges every write itself, so a poll is all that it needs. With
 * an object store, a poll is enough if it finds nothing new. Otherwise the peers must say whether
 * they have acknowledged the new version, or the query must wait for it. */
static status_t confirm_by_store(replica_t *replica, waiter_t *waiter, bool *confirmed,
                                 int64_t now_ns, failure_t *err) {
    const store_probe_t *probe = &waiter->probe;
    bool is_shared = replica->peers.membership.shares_store;
    *confirmed =
        replica_is_up_to_date(replica, &waiter->probe, now_ns) && replica->state.checked &&
        (!is_shared || (probe->outcome == PROBE_FOUND && replica->state.current >= probe->version));
    if (*confirmed ||
        (probe->outcome == PROBE_WAITS && !(is_shared && replica->poll_failure.code))) {
        return STATUS_OK;
    }
    if (is_shared && replica->peers.list.count) {
        status_t status = confirm_by_peers(replica, waiter, confirmed, now_ns, err);
        if (*confirmed || probe->outcome != PROBE_FOUND) {
            return status;
        }
    }
    /* A failed copy fails the waiter only until its retry is due. In a fleet, one that failed as
     * `expired` never does, since the next copy is of a later version. */
    bool copy_failed =
        replica->copy_failure.code && replica->copying.not_before_ns > now_ns &&
        (replica->copy_failure.code != STATUS_EXPIRED || replica_is_standalone(replica));
    bool poll_failed = probe->outcome == PROBE_FAILED && replica->poll_failure.code;
    if (poll_failed || copy_failed) {
        *err = poll_failed ? replica->poll_failure : replica->copy_failure;
        return failure_code(err);
    }
    return STATUS_OK;
}

static void await_confirmation(replica_t *replica, waiter_t *waiter, outbox_t *outbox) {
    bool confirmed = false;
    failure_t failure;
    if ((replica->has_store ? confirm_by_store : confirm_by_peers)(replica, waiter, &confirmed,
                                                                   outbox->now_ns, &failure)) {
        reply(waiter, &failure, outbox);
    } else if (confirmed) {
        waiter->awaits = AWAITS_SNAPSHOT;
        waiter->version = replica->state.current;
    }
}

static void await_snapshot(replica_t *replica, waiter_t *waiter, outbox_t *outbox) {
    snapshot_t *snapshot = snapshot_cache_borrow(replica->cache, waiter->version, outbox->now_ns);
    if (snapshot || waiter->version == 0) {
        reply(waiter, NULL, outbox);
        snapshot_release(&snapshot);
        return;
    }
    if (waiter->copy || outbox->now_ns < waiter->retry_ns) {
        return;
    }
    bool manifest_only = needs_manifest_only(replica, waiter);
    FOR_EACH_WAITER (other, replica) {
        if (other->copy && other->version == waiter->version && !other->done &&
            needs_manifest_only(replica, other) == manifest_only) {
            waiter->copy = other->copy;
            return;
        }
    }
    waiter->copy = holdings_open(replica, waiter->version, manifest_only, outbox);
}

/* A node counts if it will still know the version after a restart. */
static bool has_durably(const node_state_t *state, uint64_t version) {
    return state->current >= version && state->recorded >= version;
}

/* Fails if the version cannot reach enough nodes while the fleet stays as it is. */
static status_t check_replication(const replica_t *replica, uint64_t version, int64_t now_ns,
                                  failure_t *err) {
    size_t members = replica->peers.membership.members_count;
    size_t able = 1;
    FOR_EACH_PEER (peer, &replica->peers) {
        able += peer_keeps_up(peer, now_ns);
    }
    if (2 * able < members) {
        return failure_set(
            err, STATUS_INCOMPLETE,
            "only %zu of %zu nodes can be told of it; `tutti status` has the causes and alerts",
            able, members);
    }
    if (replica->state.stuck && now_ns - replica->stuck_ns > STUCK_NS) {
        *err = replica->record_failure.code ? replica->record_failure : replica->copy_failure;
        return err->code;
    }
    return able == 1 && members > 1 && !redundancy_disks(replica, version) &&
                   has_durably(&replica->state, version)
               ? failure_set(err, STATUS_INCOMPLETE,
                             "the other node cannot copy it: see its alerts in `tutti status`")
               : STATUS_OK;
}

static void fail_replication(waiter_t *waiter, failure_t failure, outbox_t *outbox) {
    failure_t error;
    failure_format(&error, STATUS_INCOMPLETE, "version %" PRIu64 " is in the store, but %s",
                   waiter->version, failure.message);
    reply(waiter, &error, outbox);
}

static void await_replication(replica_t *replica, waiter_t *waiter, outbox_t *outbox) {
    size_t nodes_with_it = 1;
    FOR_EACH_PEER (peer, &replica->peers) {
        nodes_with_it +=
            has_durably(&peer->status.state, waiter->version) &&
            lineage_compare(&peer->status.state.lineage, &replica->state.lineage) < LINEAGES_FORKED;
    }
    uint32_t disks = redundancy_disks(replica, waiter->version);
    failure_t failure;
    if (disks && has_durably(&replica->state, waiter->version) &&
        2 * nodes_with_it >= replica->peers.membership.members_count) {
        outbox_send(outbox, MESSAGE(published, waiter->address, waiter->id, .copies = disks));
        waiter->done = true;
    } else if (outbox->now_ns - waiter->since_ns >= GIVE_UP_NS &&
               check_replication(replica, waiter->version, outbox->now_ns, &failure)) {
        fail_replication(waiter, failure, outbox);
    }
}

/* A node that is down only because its store cannot be read may still serve a version by number. */
static void refuse_if_down(const replica_t *replica, waiter_t *waiter, outbox_t *outbox) {
    failure_t failure = replica->state.failure;
    bool is_transient = replica->state.checked && failure.code != STATUS_MISMATCH;
    if (!failure.code || (waiter->awaits == AWAITS_SNAPSHOT && is_transient)) {
        return;
    }
    failure_prefix(&failure, "this node cannot answer");
    if (waiter->awaits == AWAITS_REPLICATION) {
        fail_replication(waiter, failure, outbox);
    } else {
        reply(waiter, &failure, outbox);
    }
}

void waiters_advance(replica_t *replica, outbox_t *outbox) {
    bool may_open = replica->has_store ? replica->state.checked || replica_is_standalone(replica)
                                       : replica->polls_done > 0;
    FOR_EACH_WAITER (waiter, replica) {
        if (!waiter->done) {
            refuse_if_down(replica, waiter, outbox);
        }
        if (!waiter->done && waiter->awaits == AWAITS_CONFIRMATION) {
            await_confirmation(replica, waiter, outbox);
        }
        if (!waiter->done && waiter->awaits == AWAITS_SNAPSHOT && may_open) {
            await_snapshot(replica, waiter, outbox);
        }
        if (!waiter->done && waiter->awaits == AWAITS_REPLICATION) {
            await_replication(replica, waiter, outbox);
        }
    }
    size_t kept = 0;
    FOR_EACH_WAITER (waiter, replica) {
        if (!waiter->done) {
            replica->waiters.items[kept++] = *waiter;
        }
    }
    replica->waiters.count = kept;
}
