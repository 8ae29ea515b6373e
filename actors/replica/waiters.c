/* Those who wait on the replica: for a version to be confirmed as the newest, for one to be
 * published on this node, or for one to have spread over the fleet.
 *
 * Confirming compares no clocks. It takes an answer, given after the query arrived, from the store,
 * from the node that holds it, or failing those, from more than half of the nodes. Queries that
 * arrive together share it. */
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
    uint64_t ask; /* for confirmation by peers; 0 until needed */
    int64_t asked_ns;
    store_probe_t probe; /* for confirmation by the store */
    uint64_t copy;       /* that opens its snapshot; likewise */
    bool wants_newest;
    unsigned tries;
    int64_t retry_ns;
    bool done;
} waiter_t;

#define FOR_EACH_WAITER(waiter, replica)              \
    for (waiter_t *waiter = (replica)->waiters.items; \
         waiter && waiter != (replica)->waiters.items + (replica)->waiters.count; waiter++)

static void reply(waiter_t *waiter, const failure_t *failure, const manifest_t *manifest,
                  outbox_t *outbox) {
    message_t *message =
        MESSAGE(published, waiter->address, waiter->id, .manifest.version = waiter->version);
    if (failure && failure->code) {
        message->published.failure = *failure;
    } else if (manifest) {
        message->published.manifest = *manifest;
    }
    outbox_send(outbox, message);
    waiter->done = true;
}

static void admit(replica_t *replica, const message_t *message, int64_t now_ns) {
    const version_request_t *version_request = &message->version_request;
    waiter_t waiter = {message->from, message->id, AWAITS_SNAPSHOT, now_ns,
                       .version = version_request->version};
    if (message->type == MESSAGE_replicate) {
        waiter.awaits = AWAITS_REPLICATION;
    } else if (version_request->version == 0 && version_request->allow_stale &&
               replica->state.synced) {
        waiter.version = MINIMUM(replica->state.current, replica->state.synced);
    }
    waiter.awaits = waiter.version ? waiter.awaits : AWAITS_CONFIRMATION;
    waiter.wants_newest = waiter.awaits == AWAITS_CONFIRMATION;
    list_push(&replica->waiters, waiter);
}

/* A coordinator in a fleet needs only the manifest, since other nodes can do the reading. */
static bool is_bare(const replica_t *replica, const waiter_t *waiter) {
    return !replica_is_alone(replica) && address_kind(waiter->address) == ACTOR_COORDINATOR;
}

/* A scanner is told of a failure at once, since another copy may be asked in its stead. Whoever
 * asked for the newest version is never told that it has expired: there is a newer one to confirm.
 */
static void hear_copy(const replica_t *replica, waiter_t *waiter, const copy_result_t *copied,
                      outbox_t *outbox) {
    failure_t failure = copied->failure;
    bool is_overtaken = failure.code == STATUS_EXPIRED && waiter->wants_newest;
    failure.code = is_overtaken ? STATUS_UNAVAILABLE : failure.code;
    if (failure.code != STATUS_UNAVAILABLE || !(is_overtaken || is_bare(replica, waiter)) ||
        waiter->tries++ == MOST_TRIES) {
        reply(waiter, &failure, &copied->manifest, outbox);
    } else if (is_overtaken) {
        *waiter = (waiter_t){waiter->address,
                             waiter->id,
                             AWAITS_CONFIRMATION,
                             outbox->now_ns,
                             .retry_ns =
                                 replica_is_alone(replica)
                                     ? 0
                                     : outbox->now_ns + (waiter->tries - 1) * HEARTBEAT_INTERVAL_NS,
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
            hear_copy(replica, waiter, &message->copied, outbox);
        }
    }
}

static bool has_answered(const replica_t *replica, const peer_t *peer, const waiter_t *waiter) {
    return peer_is_usable(peer) && peer->answered >= waiter->ask && peer->answered <= replica->asks;
}

static status_t confirm_by_peers(replica_t *replica, waiter_t *waiter, bool *confirmed,
                                 int64_t now_ns, failure_t *err) {
    const peer_t *holder = peers_holder(&replica->peers);
    bool by_holder = holder && peer_is_usable(holder);
    bool is_up_to_date = replica_is_up_to_date(replica, &waiter->probe, now_ns);
    size_t answers = is_up_to_date;
    const peer_t *troubled = holder && !by_holder ? holder : NULL;
    FOR_EACH_PEER (peer, &replica->peers) {
        peer->owed |= !waiter->ask && (!by_holder || peer == holder);
        answers += waiter->ask && has_answered(replica, peer, waiter);
        troubled = troubled || peer_is_usable(peer) ? troubled : peer;
    }
    if (!waiter->ask) {
        waiter->ask = ++replica->asks;
        waiter->asked_ns = now_ns;
    }
    size_t members = replica->peers.membership.members_count;
    *confirmed = replica->polls_done && (holder || (is_up_to_date && replica->state.checked)) &&
                 (by_holder ? has_answered(replica, holder, waiter) : 2 * answers > members);
    /* With an object store, the others too may wait that long for it before they answer. */
    int64_t patience_ns = holder ? PATIENCE_NS : 2 * PATIENCE_NS;
    if (*confirmed || by_holder || now_ns - waiter->asked_ns < patience_ns) {
        return STATUS_OK;
    }
    const char *cause =
        troubled ? troubled->peer_status.down_cause.message : replica->poll_failure.message;
    return failure_set(
        err, STATUS_UNAVAILABLE,
        "this node cannot prove that it has the newest version: %zu of %zu nodes vouch for it%s%s; "
        "\"allow_stale\" answers all the same",
        answers, members, *cause ? ", and " : "", cause);
}

/* The node with a directory acknowledges every write itself, so a look is all that it needs. With
 * an object store, a look is enough if it finds nothing new. Otherwise the others must say whether
 * they have acknowledged that version, or the query must wait for it. */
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
    /* A copy that failed before the waiter came is tried again first. So is one of a version that
     * was cleaned up, since the next is of a later one. */
    bool copy_failed = replica->copy_failure.code && replica->copying.not_before_ns > now_ns &&
                       (replica->copy_failure.code != STATUS_EXPIRED || replica_is_alone(replica));
    bool poll_store_failed = probe->outcome == PROBE_FAILED && replica->poll_failure.code;
    if (poll_store_failed || copy_failed) {
        *err = poll_store_failed ? replica->poll_failure : replica->copy_failure;
        return failure_code(err);
    }
    return STATUS_OK;
}

static void await_confirmation(replica_t *replica, waiter_t *waiter, outbox_t *outbox) {
    bool confirmed = false;
    failure_t failure;
    if ((peers_self(&replica->peers)->has_store ? confirm_by_store : confirm_by_peers)(
            replica, waiter, &confirmed, outbox->now_ns, &failure)) {
        reply(waiter, &failure, NULL, outbox);
    } else if (confirmed) {
        waiter->awaits = AWAITS_SNAPSHOT;
        waiter->version = replica->state.current;
    }
}

static void await_snapshot(replica_t *replica, waiter_t *waiter, outbox_t *outbox) {
    snapshot_t *snapshot = snapshot_cache_borrow(replica->cache, waiter->version, outbox->now_ns);
    if (snapshot || waiter->version == 0) {
        reply(waiter, NULL, snapshot ? snapshot_manifest(snapshot) : NULL, outbox);
        snapshot_release(&snapshot);
        return;
    }
    if (waiter->copy || outbox->now_ns < waiter->retry_ns) {
        return;
    }
    bool bare = is_bare(replica, waiter);
    FOR_EACH_WAITER (other, replica) {
        if (other->copy && other->version == waiter->version && !other->done &&
            is_bare(replica, other) == bare) {
            waiter->copy = other->copy;
            return;
        }
    }
    waiter->copy = holdings_open(replica, waiter->version, bare, outbox);
}

/* A node counts if it will still know the version after a restart. */
static bool knows(const node_state_t *state, uint64_t version) {
    return state->current >= version && state->recorded >= version;
}

/* Fails if the version cannot spread far enough while the fleet is as it is. */
static status_t check_spreading(const replica_t *replica, uint64_t version, int64_t now_ns,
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
                   knows(&replica->state, version)
               ? failure_set(err, STATUS_INCOMPLETE,
                             "the other node cannot copy it: see its alerts in `tutti status`")
               : STATUS_OK;
}

static void give_up_spreading(waiter_t *waiter, failure_t failure, outbox_t *outbox) {
    failure_t error;
    failure_format(&error, STATUS_INCOMPLETE, "version %" PRIu64 " is in the store, but %s",
                   waiter->version, failure.message);
    reply(waiter, &error, NULL, outbox);
}

static void await_replication(replica_t *replica, waiter_t *waiter, outbox_t *outbox) {
    size_t knowing = 1;
    FOR_EACH_PEER (peer, &replica->peers) {
        knowing += knows(&peer->peer_status.state, waiter->version) &&
                   lineage_compare(&peer->peer_status.state.lineage, &replica->state.lineage) <
                       LINEAGES_FORKED;
    }
    uint32_t disks = redundancy_disks(replica, waiter->version);
    failure_t failure;
    if (disks && knows(&replica->state, waiter->version) &&
        2 * knowing >= replica->peers.membership.members_count) {
        outbox_send(outbox, MESSAGE(published, waiter->address, waiter->id, .copies = disks));
        waiter->done = true;
    } else if (outbox->now_ns - waiter->since_ns >= PATIENCE_NS &&
               check_spreading(replica, waiter->version, outbox->now_ns, &failure)) {
        give_up_spreading(waiter, failure, outbox);
    }
}

/* A store that only cannot be read just now may still serve a version that is asked for by number.
 */
static void refuse_if_down(const replica_t *replica, waiter_t *waiter, outbox_t *outbox) {
    failure_t failure = replica->state.failure;
    bool is_passing = replica->state.checked && failure.code != STATUS_MISMATCH;
    if (!failure.code || (waiter->awaits == AWAITS_SNAPSHOT && is_passing)) {
        return;
    }
    failure_prefix(&failure, "this node cannot answer");
    if (waiter->awaits == AWAITS_REPLICATION) {
        give_up_spreading(waiter, failure, outbox);
    } else {
        reply(waiter, &failure, NULL, outbox);
    }
}

void waiters_advance(replica_t *replica, outbox_t *outbox) {
    bool may_open = peers_self(&replica->peers)->has_store
                        ? replica->state.checked || replica_is_alone(replica)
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
