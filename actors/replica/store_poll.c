/* A poll asks a copier for the newest version in the node's store or mirror. One poll runs at a
 * time, and all who begin to wait meanwhile share the next. A mirror is polled only on starting,
 * since no other process writes to it. */
#include "actors/replica/replica.h"

/* How soon a node that gets no queries notices what another process has done to its store. */
#define POLL_INTERVAL_NS SECOND_NS

uint64_t store_poll_request(replica_t *replica) {
    return replica->polls_wanted = replica->polls_begun + 1;
}

static void load_journal(replica_t *replica, const journal_entry_t *entry) {
    replica->has_journal = true;
    replica->journal_has_version = entry->lineage.version > 0;
    replica_accept_lineage(replica, &entry->lineage);
    replica_advance_to(replica, &replica->state.recorded, entry->lineage.version);
    replica->protected = MAXIMUM(replica->protected, entry->protected);
}

void store_poll_receive(replica_t *replica, const store_polled_t *polled) {
    replica->polls_done = replica->polls_begun;
    replica->poll_failure = polled->failure;
    if (polled->has_journal) {
        load_journal(replica, &polled->journal);
    }
    /* A failure that takes the node down is shown as the cause of that, and needs no alert. */
    bool goes_on = replica_is_standalone(replica) || (replica->peers.membership.shares_store &&
                                                      polled->failure.code != STATUS_MISMATCH);
    alerts_set(replica, "store", goes_on ? &polled->failure : &(failure_t){0});
    if (polled->failure.code) {
        return;
    }
    replica->polled_version = polled->version;
    replica->missing_version =
        polled->version < replica->heard_version ? replica->heard_version : 0;
    replica->has_checked_peers |= replica->peers_had_reported;
    replica_accept_lineage(replica, &polled->lineage);
    if (!replica->has_resumed) {
        replica->version_at_start = polled->version;
        /* What the store held before its fleet kept a journal needs no spares. */
        replica->protected = replica->journal_has_version ? replica->protected : polled->version;
        replica->single_copy_version = replica->protected;
    }
    replica->has_resumed |= replica->has_store || polled->version > 0;
    if (replica_is_standalone(replica)) {
        /* The store's version may go back: one that could not be opened, and so never served, may
         * be removed. */
        replica->committed = polled->version;
        replica->version_at_start = MINIMUM(replica->version_at_start, polled->version);
        replica->recopy |= replica->state.target > polled->version;
        replica->state.target = MINIMUM(replica->state.target, polled->version);
    } else if (replica->has_store) {
        replica->committed = MAXIMUM(replica->committed, polled->version);
    } else {
        replica_advance_to(replica, &replica->state.current, polled->version);
    }
}

/* An object store may take a minute to fail, so a poll that is overdue counts as failed. */
void store_poll_probe(replica_t *replica, store_probe_t *probe, int64_t now_ns) {
    if (!probe->poll) {
        *probe = (store_probe_t){.poll = store_poll_request(replica), .since_ns = now_ns};
    }
    bool is_done = replica->polls_done >= probe->poll;
    if (probe->outcome == PROBE_FOUND) {
        return;
    }
    if (is_done && !replica->poll_failure.code) {
        probe->outcome = PROBE_FOUND;
        probe->version = replica->polled_version;
    } else if (is_done ||
               (replica->peers.membership.shares_store && now_ns - probe->since_ns >= GIVE_UP_NS)) {
        probe->outcome = PROBE_FAILED;
    }
}

static uint64_t before_range(version_range_t range, uint64_t version) {
    return version > range.after && version <= range.through ? range.after : version;
}

uint64_t store_poll_newest_from_outside(const replica_t *replica, uint64_t version) {
    version = before_range(replica->state.own_commits, version);
    FOR_EACH_PEER (peer, &replica->peers) {
        version =
            peer_is_usable(peer) ? before_range(peer->status.state.own_commits, version) : version;
    }
    return version;
}

int64_t store_poll_advance(replica_t *replica, outbox_t *outbox) {
    bool is_member = !replica_is_standalone(replica);
    bool polls = replica->is_eager && (!replica->polls_done || replica->poll_failure.code ||
                                       (is_member ? replica->has_store : replica->state.stuck));
    if (polls && outbox->now_ns >= replica->poll_ns) {
        replica->poll_ns = outbox->now_ns + POLL_INTERVAL_NS;
        replica->force_read = replica_holds_store(replica);
        store_poll_request(replica);
    }
    bool peers_had_reported = peers_have_reported(&replica->peers, outbox->now_ns);
    if (replica->peers.membership.shares_store && peers_had_reported &&
        !replica->peers_had_reported) {
        store_poll_request(replica);
    }
    if (replica->polls_wanted > replica->polls_begun &&
        replica->polls_done == replica->polls_begun) {
        replica->polls_begun++;
        replica->peers_had_reported = peers_had_reported;
        replica->heard_version = continuity_newest_heard(replica);
        address_t copier = address_of(replica->peers.self, ACTOR_COPIER,
                                      is_member ? COPIER_POLLING : COPIER_FOLLOWING);
        outbox_send(outbox,
                    MESSAGE(poll_store, copier, 0, .known = replica->state.lineage,
                            .read_journal = !replica->has_resumed,
                            .force_read = replica->force_read || replica->poll_failure.code));
        replica->force_read = false;
    }
    return polls ? replica->poll_ns : NEVER_NS;
}
