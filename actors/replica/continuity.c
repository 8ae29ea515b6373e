/* A store that has been wiped, restored from a backup or swapped would reuse version numbers, and
 * answer without acknowledged writes. Each poll compares the store with the node's own lineage and
 * journal. Those may have been restored along with it, so the node also compares its lineage with
 * the last that it has heard from each peer, live or not.
 *
 * While a check fails, the node serves, copies and removes nothing. After a fork both sides stop:
 * neither has all the writes, and only an operator can say which to give up. */
#include <inttypes.h>

#include "actors/replica/replica.h"

static lineage_relation_t relation_to(const replica_t *replica, const peer_t *peer) {
    return lineage_compare(&replica->state.lineage, &peer->status.state.lineage);
}

uint64_t continuity_newest_heard(const replica_t *replica) {
    uint64_t newest = 0;
    FOR_EACH_PEER (peer, &replica->peers) {
        const node_state_t *theirs = &peer->status.state;
        if (relation_to(replica, peer) != LINEAGES_FOREIGN) {
            newest = MAXIMUM(newest, MAXIMUM(theirs->current, theirs->lineage.version));
        }
    }
    return newest;
}

static status_t check_forks(const replica_t *replica, failure_t *err) {
    bool is_shared = replica->peers.membership.shares_store;
    FOR_EACH_PEER (peer, &replica->peers) {
        if (relation_to(replica, peer) == LINEAGES_FORKED) {
            return failure_set(
                err, STATUS_MISMATCH,
                "the history has forked: its version %" PRIu64 " and version %" PRIu64
                " of node %.*s have different writes. Both are kept. To go on with the store's, "
                "stop each node of the other side, move its %s aside, and start it again%s",
                replica->state.lineage.version, peer->status.state.lineage.version,
                SLICE_ARGS(peers_name(&replica->peers, peer)),
                is_shared ? "file `journal`" : "folder `mirror`",
                is_shared
                    ? ""
                    : "; to go on with a mirror's, stop the store's node and run `tutti fleet "
                      "recover --side NODE` there");
        }
    }
    return STATUS_OK;
}

/* When a peer has another database, decides which side is wrong. The store is, if a majority of the
 * nodes has another. Failing that, the store is wrong only if no journal backs it and it is
 * outnumbered. */
static status_t check_database(const replica_t *replica, failure_t *err) {
    const peer_t *foreign = NULL;
    size_t against = 0;
    size_t in_favour = 0;
    FOR_EACH_PEER (peer, &replica->peers) {
        bool is_foreign = relation_to(replica, peer) == LINEAGES_FOREIGN;
        foreign = is_foreign ? peer : foreign;
        against += is_foreign;
        in_favour += !is_foreign && peer->status.state.lineage.version > 0;
    }
    if (!foreign || (2 * against <= replica->peers.membership.members_count &&
                     (replica->journal_has_version || against <= in_favour))) {
        return STATUS_OK;
    }
    return failure_set(
        err, STATUS_MISMATCH,
        "its store holds the database %.*s, and node %.*s has %.*s. If the store is "
        "right, move that node's `mirror` or `journal` aside. Otherwise it is the wrong one",
        SLICE_ARGS(replica->state.lineage.uuid), SLICE_ARGS(peers_name(&replica->peers, foreign)),
        SLICE_ARGS(foreign->status.state.lineage.uuid));
}

/* Without a journal, as after its machine was restored, only the peers can check the store. */
static status_t check_quorum(const replica_t *replica, int64_t now_ns, failure_t *err) {
    size_t heard = 1;
    FOR_EACH_PEER (peer, &replica->peers) {
        heard += peer->heard;
    }
    size_t members = replica->peers.membership.members_count;
    if (replica->has_journal || replica->state.checked || 2 * heard > members ||
        !peers_have_reported(&replica->peers, now_ns)) {
        return STATUS_OK;
    }
    return failure_set(err, STATUS_UNAVAILABLE,
                       "it has no journal, so its store may be outdated: it serves once more than "
                       "half of the nodes are live, and %zu of %zu are",
                       heard, members);
}

/* Only this node writes to a directory, so no peer can be ahead of it. Peers do write to an object
 * store, so there the store is behind only if a poll that began after their report finds it so. */
static status_t check_age(const replica_t *replica, failure_t *err) {
    uint64_t heard =
        replica_holds_store(replica) ? continuity_newest_heard(replica) : replica->missing_version;
    return heard > replica->committed ? failure_set(err, STATUS_MISMATCH,
                                                    "its store has version %" PRIu64
                                                    ", and the fleet has version %" PRIu64,
                                                    replica->committed, heard)
                                      : STATUS_OK;
}

static status_t check_mirror(const replica_t *replica, failure_t *err) {
    const peer_t *store_node = peers_store_node(&replica->peers);
    const node_state_t *theirs = &store_node->status.state;
    return theirs->checked && !theirs->failure.code &&
                   relation_to(replica, store_node) == LINEAGES_FOREIGN
               ? failure_set(err, STATUS_MISMATCH,
                             "its mirror has the database %.*s, and the store has %.*s; stop it, "
                             "move its folder `mirror` aside, and start it again",
                             SLICE_ARGS(replica->state.lineage.uuid),
                             SLICE_ARGS(theirs->lineage.uuid))
               : STATUS_OK;
}

status_t continuity_check(const replica_t *replica, int64_t now_ns, failure_t *err) {
    const failure_t *poll = &replica->poll_failure;
    if (replica_is_standalone(replica) || replica->polls_done == 0) {
        return STATUS_OK;
    }
    if (poll->code == STATUS_MISMATCH || (poll->code && replica_holds_store(replica))) {
        *err = *poll;
        return failure_code(err);
    }
    TRY(check_forks(replica, err));
    if (!replica->has_store) {
        return check_mirror(replica, err);
    }
    if (check_database(replica, err) || check_age(replica, err)) {
        return lineage_advise_recovery(replica->store, err);
    }
    return check_quorum(replica, now_ns, err);
}
