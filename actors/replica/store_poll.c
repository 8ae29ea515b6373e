/* A look asks a copier for the newest version in the node's store or mirror. One is under way at a
 * time, and all who begin to wait meanwhile share the next. A mirror is looked at only on starting,
 * since nobody else writes to it. */
#include "actors/replica/replica.h"

/* How soon a node that gets no queries notices what another process has done to its store. */
#define POLL_INTERVAL_NS SECOND_NS

uint64_t looks_want(replica_t *replica) {
    return replica->looks_wanted = replica->looks_begun + 1;
}

static void take_journal(replica_t *replica, const journal_entry_t *entry) {
    replica->has_journal = true;
    replica->remembers = entry->lineage.version > 0;
    replica_accept(replica, &entry->lineage);
    replica_raise(replica, &replica->state.recorded, entry->lineage.version);
    replica->protected = MAXIMUM(replica->protected, entry->protected);
}

void looks_receive(replica_t *replica, const looked_t *looked) {
    bool has_store = peers_self(&replica->peers)->has_store;
    replica->looks_done = replica->looks_begun;
    replica->look_failure = looked->failure;
    if (looked->has_journal) {
        take_journal(replica, &looked->journal);
    }
    /* Where the failure takes the node down, it shows as the cause of that. */
    bool goes_on = replica_is_alone(replica) ||
                   (replica->peers.roster.shares_store && looked->failure.code != STATUS_MISMATCH);
    alerts_set(replica, "store", goes_on ? &looked->failure : &(failure_t){0});
    if (looked->failure.code) {
        return;
    }
    replica->seen = looked->version;
    replica->missed = looked->version < replica->expected ? replica->expected : 0;
    replica->has_compared |= replica->is_informed;
    replica_accept(replica, &looked->lineage);
    if (!replica->vouches) {
        replica->inherited = looked->version;
        /* No spares are made of what a store held before its fleet kept a journal. */
        replica->protected = replica->remembers ? replica->protected : looked->version;
        replica->unspared = replica->protected;
    }
    replica->vouches |= has_store || looked->version > 0;
    if (replica_is_alone(replica)) {
        /* It has told nobody of a version that it could not open, and that may have been removed.
         */
        replica->committed = looked->version;
        replica->inherited = MINIMUM(replica->inherited, looked->version);
        replica->recopy |= replica->state.target > looked->version;
        replica->state.target = MINIMUM(replica->state.target, looked->version);
    } else if (has_store) {
        replica->committed = MAXIMUM(replica->committed, looked->version);
    } else {
        replica_raise(replica, &replica->state.current, looked->version);
    }
}

/* An object store may take a minute to fail, so a look that is overdue counts as failed. */
void looks_probe(replica_t *replica, store_probe_t *probe, int64_t now_ns) {
    if (!probe->look) {
        *probe = (store_probe_t){.look = looks_want(replica), .since_ns = now_ns};
    }
    bool is_done = replica->looks_done >= probe->look;
    if (probe->outcome == PROBE_FOUND) {
        return;
    }
    if (is_done && !replica->look_failure.code) {
        probe->outcome = PROBE_FOUND;
        probe->version = replica->seen;
    } else if (is_done ||
               (replica->peers.roster.shares_store && now_ns - probe->since_ns >= PATIENCE_NS)) {
        probe->outcome = PROBE_FAILED;
    }
}

static uint64_t before_range(version_range_t range, uint64_t version) {
    return version > range.after && version <= range.through ? range.after : version;
}

uint64_t looks_newest_from_outside(const replica_t *replica, uint64_t version) {
    version = before_range(replica->state.own, version);
    FOR_EACH_PEER (peer, &replica->peers) {
        version = peer_is_usable(peer) ? before_range(peer->sighting.state.own, version) : version;
    }
    return version;
}

int64_t looks_advance(replica_t *replica, outbox_t *outbox) {
    bool is_member = !replica_is_alone(replica);
    bool polls = replica->watches &&
                 (!replica->looks_done || replica->look_failure.code ||
                  (is_member ? peers_self(&replica->peers)->has_store : replica->state.stuck));
    if (polls && outbox->now_ns >= replica->poll_ns) {
        replica->poll_ns = outbox->now_ns + POLL_INTERVAL_NS;
        replica->rereads = replica_holds_store(replica);
        looks_want(replica);
    }
    bool is_informed = peers_are_known(&replica->peers, outbox->now_ns);
    if (replica->peers.roster.shares_store && is_informed && !replica->is_informed) {
        looks_want(replica);
    }
    if (replica->looks_wanted > replica->looks_begun &&
        replica->looks_done == replica->looks_begun) {
        replica->looks_begun++;
        replica->is_informed = is_informed;
        replica->expected = continuity_newest_heard(replica);
        address_t copier = address_of(replica->peers.self, ACTOR_COPIER,
                                      is_member ? COPIER_LOOKING : COPIER_FOLLOWING);
        outbox_send(outbox, MESSAGE(look, copier, 0, .known = replica->state.lineage,
                                    .recalls = !replica->vouches,
                                    .rereads = replica->rereads || replica->look_failure.code));
        replica->rereads = false;
    }
    return polls ? replica->poll_ns : NEVER_NS;
}
