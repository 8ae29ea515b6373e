/* The messages that keep a fleet in step. actors/replica/replica.c has the protocol. */
#pragma once

#include "core/index/replicate/journal.h"
#include "proto/membership.h"

/* From a worker to its node's replica: background work has failed, or with no `failure`, has
 * succeeded again. `task` is "merge", "cleanup", "disk", "copy" or "store", and `collection` may be
 * empty. The node shows the failure in its status, metrics and log until it is cleared. */
#define FIELDS_alert(ONE, MANY) \
    ONE(text, task)             \
    ONE(text, collection)       \
    ONE(failure, failure)
RECORD(alert);

/* From a member's replica to the actors that write to its store: the store has been checked, and
 * may be written unless there is a `failure`. A request may date from before the node's restart, so
 * those actors hold all requests until the first permit. */
#define FIELDS_write_permit(ONE, MANY) \
    ONE(flag, decided)                 \
    ONE(failure, failure)
RECORD(write_permit);

/* A request that `node` keep the files of `shards` that are newer than the version `since`. No live
 * mirror has those shards, and new writes must still reach two disks: see replica/redundancy.c. */
#define FIELDS_spares(ONE, MANY) \
    ONE(uint32, node)            \
    ONE(uint64, since)           \
    MANY(holding, shards)
RECORD(spares);

/* The versions after `after`, up to and including `through`. */
#define FIELDS_version_range(ONE, MANY) \
    ONE(uint64, after)                  \
    ONE(uint64, through)
RECORD(version_range);

/* What a node reports about itself.
 *
 *   failure      why it is down
 *   lineage      of the newest version that it has accepted; all zeros until it has one
 *   target       the version that the fleet is copying
 *   synced       the newest version that it has on disk, with the shards in `holdings`
 *   current      the newest version that queries may use
 *   recorded     the newest version in its journal or mirror, which survives the store's loss
 *   own_commits  its latest run of versions that have no write from outside the fleet
 *   checked      it has compared its store with its journal, and with the live nodes
 *   stuck        its last copy or journal write failed, so rounds should not wait long for it
 *   ready        it has the current version, and every shard that is placed on it
 *   spares       on the store's node, those it asks for; on a mirror, those it has of `synced` */
#define FIELDS_node_state(ONE, MANY) \
    ONE(failure, failure)            \
    ONE(lineage, lineage)            \
    ONE(uint64, target)              \
    ONE(uint64, synced)              \
    ONE(uint64, current)             \
    ONE(uint64, recorded)            \
    ONE(version_range, own_commits)  \
    ONE(flag, checked)               \
    ONE(flag, stuck)                 \
    ONE(flag, ready)                 \
    ONE(uint32, scanners)            \
    MANY(holding, holdings)          \
    ONE(spares, spares)              \
    MANY(alert, alerts)
RECORD(node_state);

/* Between replicas, on every change and ten times a second. To have its version confirmed, a node
 * raises `confirm_request`. A peer echoes that number in `confirm_reply` once its own `current` is
 * up to date, which proves that the `state` beside it is from after the request. */
#define FIELDS_heartbeat(ONE, MANY) \
    ONE(node_state, state)          \
    ONE(uint64, confirm_request)    \
    ONE(uint64, confirm_reply)
RECORD(heartbeat);

/* From the link to its replica: messages to or from `node` may have been lost, for this reason. */
#define FIELDS_link_failure(ONE, MANY) \
    ONE(uint32, node)                  \
    ONE(failure, failure)
RECORD(link_failure);

/* A member as one replica sees it. `down_cause` is why it cannot be used now, if it cannot. `epoch`
 * rises whenever work that was sent to it may have been lost. */
#define FIELDS_peer_status(ONE, MANY) \
    ONE(node_state, state)            \
    ONE(failure, down_cause)          \
    ONE(int64, down_since_ns)         \
    ONE(uint64, epoch)
RECORD(peer_status);

/* From a replica to its coordinator: the status of each member, in the membership's order. */
#define FIELDS_cluster_view(ONE, MANY) \
    ONE(membership, membership)        \
    MANY(peer_status, peer_statuses)
RECORD(cluster_view);

/* Asks the replica to open a version. Version 0 means one that has every acknowledged write, or
 * with `allow_stale`, the newest that the node has. As `replicate`, it asks the replica of the node
 * that committed the version to answer once the fleet has it. */
#define FIELDS_version_request(ONE, MANY) \
    ONE(uint64, version)                  \
    ONE(flag, allow_stale)
RECORD(version_request);

/* The answer to both. The version's manifest is then in the node's snapshot cache, unless it has
 * been evicted again. For `replicate`, at least `copies` disks hold the version's writes. */
#define FIELDS_published(ONE, MANY) \
    ONE(failure, failure)           \
    ONE(uint64, version)            \
    ONE(uint32, copies)
RECORD(published);

/* Asks a copier for the newest version in the node's store or mirror. A store's must descend from
 * `known`, or with `read_journal`, from the journal's. With `force_read`, the manifest is read even
 * if its number is the known one. */
#define FIELDS_poll_store(ONE, MANY) \
    ONE(lineage, known)              \
    ONE(flag, read_journal)          \
    ONE(flag, force_read)
RECORD(poll_store);

/* The answer. `lineage` is all zeros unless the manifest was read. `journal` survives a failure. */
#define FIELDS_store_polled(ONE, MANY) \
    ONE(failure, failure)              \
    ONE(uint64, version)               \
    ONE(lineage, lineage)              \
    ONE(flag, has_journal)             \
    ONE(journal_entry, journal)
RECORD(store_polled);

/* A copier's answer to `record`, which asks it to write the journal. */
#define FIELDS_recorded(ONE, MANY) \
    ONE(failure, failure)          \
    ONE(uint64, version)
RECORD(recorded);

/* As `copy`, asks a copier to make a version durable on this node, and to put its snapshot in the
 * cache. It takes each shard that is placed here or is `held`, if little of the shard is missing.
 * As `backfill`, asks it only to fetch all that is missing of the placed shards.
 *
 *   known          the version must be of the same history
 *   sources        the nodes to fetch from, best first
 *   held           the shards that the node has so far
 *   spares         if they are asked of this node, it fetches them too, and prunes none
 *   allow_partial  a shard that no source can supply is left out, and is no failure
 *   keep_held      it takes the `held` shards however much is missing, and likewise the placed
 *                  shards of a collection that `held` does not list
 *   repair         it first replaces damaged files
 *   prune          it then removes the files that only versions before `oldest` need, or only
 *                  shards that are neither taken nor placed here
 *   manifest_only  it only reads the manifest, from wherever that is */
#define FIELDS_copy_request(ONE, MANY) \
    ONE(uint64, version)               \
    ONE(lineage, known)                \
    ONE(membership, membership)        \
    MANY(uint32, sources)              \
    MANY(holding, held)                \
    ONE(spares, spares)                \
    ONE(flag, allow_partial)           \
    ONE(flag, keep_held)               \
    ONE(flag, repair)                  \
    ONE(flag, prune)                   \
    ONE(flag, manifest_only)           \
    ONE(uint64, oldest)
RECORD(copy_request);

/* The answer to `copy` and `backfill`, with a holding for every collection, in the order of
 * their names; a standalone node holds everything, and lists nothing. `complete` says that
 * they have every placed shard, and `is_damaged` that a shard could not be repaired. `spares` are
 * those that were fetched. A failure to prune does not fail the copy. */
#define FIELDS_copy_result(ONE, MANY) \
    ONE(failure, failure)             \
    ONE(lineage, lineage)             \
    MANY(holding, holdings)           \
    ONE(flag, complete)               \
    ONE(spares, spares)               \
    ONE(flag, is_damaged)             \
    ONE(flag, pruned)                 \
    ONE(failure, prune_failure)
RECORD(copy_result);

#define FLEET_MESSAGES(M)                     \
    M(0x10, version_request, version_request) \
    M(0x11, published, published)             \
    M(0x12, replicate, version_request)       \
    M(0x13, heartbeat, heartbeat)             \
    M(0x14, link_failure, link_failure)       \
    M(0x15, cluster_view, cluster_view)       \
    M(0x16, set_membership, membership)       \
    M(0x17, poll_store, poll_store)           \
    M(0x18, store_polled, store_polled)       \
    M(0x19, copy, copy_request)               \
    M(0x1a, backfill, copy_request)           \
    M(0x1b, copied, copy_result)              \
    M(0x1c, damaged, version_request)         \
    M(0x1d, alert, alert)                     \
    M(0x1e, record, journal_entry)            \
    M(0x1f, recorded, recorded)               \
    M(0x70, write_permit, write_permit)
