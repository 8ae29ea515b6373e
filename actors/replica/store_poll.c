/* A look asks a copier for the newest version in the node's store or mirror. One is under way at a
 * time, and all who begin to wait meanwhile share the next. A mirror is looked at only on starting,
 * since nobody else writes to it. */
#include "actors/replica/replica.h"

/* How soon a node that gets no queries notices what another process has done to its store. */
#define POLL_INTERVAL_NS SECOND_NS

uint64_t store_poll_request(replica_t *replica) {
    return replica->polls_wanted = replica->polls_begun + 1;
}

static void take_journal(replica_t *replica, const journal_entry_t *entry) {
    replica->has_journal = true;
    replica->remembers = entry->lineage.version > 0;
    replica_accept(replica, &entry->lineage);
    replica_raise(replica, &replica->state.recorded, entry->lineage.version);
    replica->protected = MAXIMUM(replica->protected, entry->protected);
}

void store_poll_receive(replica_t *replica, const store_polled_t *store_polled) {
    bool has_store = peers_self(&replica->peers)->has_store;
    replica->polls_done = replica->polls_begun;
    replica->poll_failure = store_polled->failure;
    if (store_polled->has_journal) {
        take_journal(replica, &store_polled->journal);
    }
    /* Where the failure takes the node down, it shows as the cause of that. */
    bool goes_on = replica_is_alone(replica) || (replica->peers.membership.shares_store &&
                                                 store_polled->failure.code != STATUS_MISMATCH);
    alerts_set(replica, "store", goes_on ? &store_polled->failure : &(failure_t){0});
    if (store_polled->failure.code) {
        return;
    }
    replica->seen = store_polled->version;
    replica->missed = store_polled->version < replica->expected ? replica->expected : 0;
    replica->has_compared |= replica->is_informed;
    replica_accept(replica, &store_polled->lineage);
    if (!replica->vouches) {
        replica->inherited = store_polled->version;
        /* No spares are made of what a store held before its fleet kept a journal. */
        replica->protected = replica->remembers ? replica->protected : store_polled->version;
        replica->unspared = replica->protected;
    }
    replica->vouches |= has_store || store_polled->version > 0;
    if (replica_is_alone(replica)) {
        /* It has told nobody of a version that it could not open, and that may have been removed.
         */
        replica->committed = store_polled->version;
        replica->inherited = MINIMUM(replica->inherited, store_polled->version);
        replica->recopy |= replica->state.target > store_polled->version;
        replica->state.target = MINIMUM(replica->state.target, store_polled->version);
    } else if (has_store) {
        replica->committed = MAXIMUM(replica->committed, store_polled->version);
    } else {
        replica_raise(replica, &replica->state.current, store_polled->version);
    }
}

/* An object store may take a minute to fail, so a look that is overdue counts as failed. */
void store_poll_probe(replica_t *replica, store_probe_t *probe, int64_t now_ns) {
    if (!probe->poll_store) {
        *probe = (store_probe_t){.poll_store = store_poll_request(replica), .since_ns = now_ns};
    }
    bool is_done = replica->polls_done >= probe->poll_store;
    if (probe->outcome == PROBE_FOUND) {
        return;
    }
    if (is_done && !replica->poll_failure.code) {
        probe->outcome = PROBE_FOUND;
        probe->version = replica->seen;
    } else if (is_done || (replica->peers.membership.shares_store &&
                           now_ns - probe->since_ns >= PATIENCE_NS)) {
        probe->outcome = PROBE_FAILED;
    }
}

static uint64_t before_range(version_range_t range, uint64_t version) {
    return version > range.after && version <= range.through ? range.after : version;
}

uint64_t store_poll_newest_from_outside(const replica_t *replica, uint64_t version) {
    version = before_range(replica->state.own, version);
    FOR_EACH_PEER (peer, &replica->peers) {
        version =
            peer_is_usable(peer) ? before_range(peer->peer_status.state.own, version) : version;
    }
    return version;
}

int64_t store_poll_advance(replica_t *replica, outbox_t *outbox) {
    bool is_member = !replica_is_alone(replica);
    bool polls = replica->watches &&
                 (!replica->polls_done || replica->poll_failure.code ||
                  (is_member ? peers_self(&replica->peers)->has_store : replica->state.stuck));
    if (polls && outbox->now_ns >= replica->poll_ns) {
        replica->poll_ns = outbox->now_ns + POLL_INTERVAL_NS;
        replica->rereads = replica_holds_store(replica);
        store_poll_request(replica);
    }
    bool is_informed = peers_are_known(&replica->peers, outbox->now_ns);
    if (replica->peers.membership.shares_store && is_informed && !replica->is_informed) {
        store_poll_request(replica);
    }
    if (replica->polls_wanted > replica->polls_begun &&
        replica->polls_done == replica->polls_begun) {
        replica->polls_begun++;
        replica->is_informed = is_informed;
        replica->expected = continuity_newest_heard(replica);
        address_t copier = address_of(replica->peers.self, ACTOR_COPIER,
                                      is_member ? COPIER_POLLING : COPIER_FOLLOWING);
        outbox_send(outbox, MESSAGE(poll_store, copier, 0, .known = replica->state.lineage,
                                    .recalls = !replica->vouches,
                                    .rereads = replica->rereads || replica->poll_failure.code));
        replica->rereads = false;
    }
    return polls ? replica->poll_ns : NEVER_NS;
}
