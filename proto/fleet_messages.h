/* The bodies of the messages by which replicas keep a fleet in step. actors/replica/replica.c has
 * the protocol. */
#pragma once

#include "core/index/replicate/journal.h"
#include "proto/membership.h"

/* From a worker to its node's replica: background work has failed, or with no `failure`, has
 * succeeded again. `task` is "merge", "cleanup", "disk", "copy" or "store", and `collection` may be
 * empty. The node shows the failure in its status, metrics and log until it is withdrawn. */
#define FIELDS_alert(ONE, MANY) \
    ONE(text, task)             \
    ONE(text, collection)       \
    ONE(failure, failure)
RECORD(alert);

/* From the replica of a member to the actors that change its store: it has checked the store, which
 * may be changed unless there is a `failure`. A request may have been sent to an earlier life of
 * the node, so they hold every one until they have heard this. */
#define FIELDS_write_permit(ONE, MANY) \
    ONE(flag, decided)                 \
    ONE(failure, failure)
RECORD(write_permit);

/* Shards that the store's node alone has whole among the live nodes. `node` is to keep their files
 * that the version `since` lacks, so that new writes are on two disks all the same. */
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

/* What a node says of itself.
 *
 *   failure    why it can be of no use at present
 *   lineage    of the newest version that it has accepted; all zeros until it has one
 *   target     the version that the fleet is copying
 *   synced     the newest version that it has durably, with `holdings`
 *   current    the newest version that queries may use
 *   recorded   the newest version that it would remember apart from the store, after a restart
 *   own        the last versions that it committed for the fleet's clients alone
 *   checked    it has compared its store with its journal, and with the nodes that are live
 *   stuck      its last attempt to copy or to record failed, so nobody should wait long for it
 *   ready      it has the current version, and every shard that is placed on it
 *   spares     those that the store's node asks for; on a mirror, those that it has of `synced` */
#define FIELDS_node_state(ONE, MANY) \
    ONE(failure, failure)            \
    ONE(lineage, lineage)            \
    ONE(uint64, target)              \
    ONE(uint64, synced)              \
    ONE(uint64, current)             \
    ONE(uint64, recorded)            \
    ONE(version_range, own)          \
    ONE(flag, checked)               \
    ONE(flag, stuck)                 \
    ONE(flag, ready)                 \
    ONE(uint32, scanners)            \
    MANY(holding, holdings)          \
    ONE(spares, spares)              \
    MANY(alert, alerts)
RECORD(node_state);

/* Between replicas, on every change and ten times a second. `answers` repeats the last `asks` that
 * the sender has dealt with, which proves to the recipient that `state` is from after it asked. */
#define FIELDS_heartbeat(ONE, MANY) \
    ONE(node_state, state)          \
    ONE(uint64, asks)               \
    ONE(uint64, answers)
RECORD(heartbeat);

/* From the link to its replica: messages to or from `node` may have been lost, for this reason. */
#define FIELDS_link_failure(ONE, MANY) \
    ONE(uint32, node)                  \
    ONE(failure, failure)
RECORD(link_failure);

/* A member as one replica sees it. `down_cause` is why it cannot be used now, and since when.
 * `epoch` rises whenever work that was sent to it may have been lost. */
#define FIELDS_peer_status(ONE, MANY) \
    ONE(node_state, state)            \
    ONE(failure, down_cause)          \
    ONE(int64, down_since_ns)         \
    ONE(uint64, epoch)
RECORD(peer_status);

/* From a replica to its coordinator: a peer status for each member of the membership, in its order.
 */
#define FIELDS_cluster_view(ONE, MANY) \
    ONE(membership, membership)        \
    MANY(peer_status, peer_statuses)
RECORD(cluster_view);

/* Asks for a version to be published; 0 is one that no acknowledged write is missing from, or with
 * `allow_stale`, the newest at hand. As `replicate`, asks a node that has committed the version to
 * answer once the fleet has it. */
#define FIELDS_version_request(ONE, MANY) \
    ONE(uint64, version)                  \
    ONE(flag, allow_stale)
RECORD(version_request);

/* In answer to `replicate`, `copies` is how many disks hold the version's writes at least. */
#define FIELDS_published(ONE, MANY) \
    ONE(failure, failure)           \
    ONE(manifest, manifest)         \
    ONE(uint32, copies)
RECORD(published);

/* Asks a copier for the newest version of the node's own store or mirror. That of a store must
 * descend from `known`, or with `recalls`, from what the journal has. With `rereads`, the manifest
 * is read even if its number is the known one. */
#define FIELDS_poll_store(ONE, MANY) \
    ONE(lineage, known)              \
    ONE(flag, recalls)               \
    ONE(flag, rereads)
RECORD(poll_store);

/* `lineage` is all zeros unless the manifest was read. `journal` is there after a failure too. */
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

/* As `copy`, asks a copier to make a version durable on this node, with some of its shards, and to
 * put its snapshot in the cache. It takes a shard that is placed here or is in `keep`, if little of
 * it is missing. With `in_step` it also takes, however much is missing, those in `keep`, and the
 * placed shards of each collection that `keep` has no holding for.
 *
 * With `repair`, damaged files are first thrown away. With `tidy`, files are afterwards removed
 * that only versions before `oldest` need, or only shards that are neither taken nor placed here.
 *
 * It also fetches the `spares` that are asked of this node, and tidies none of them away. With
 * `partial`, a shard that no source can supply is left out, and fails nothing else. The version
 * must be of the same history as `known`.
 *
 * With `bare`, it only reads the manifest, wherever that is.
 *
 * As `backfill`, asks it only to fetch all that is missing of the placed shards.
 *
 * `sources` are the nodes to fetch from, best first. */
#define FIELDS_copy(ONE, MANY)  \
    ONE(uint64, version)        \
    ONE(lineage, known)         \
    ONE(membership, membership) \
    MANY(uint32, sources)       \
    MANY(holding, keep)         \
    ONE(spares, spares)         \
    ONE(flag, partial)          \
    ONE(flag, in_step)          \
    ONE(flag, repair)           \
    ONE(flag, tidy)             \
    ONE(flag, bare)             \
    ONE(uint64, oldest)
RECORD(copy);

/* The answer to both. There is a holding for every collection. `complete` says that every placed
 * shard is in them. `spares` are those that were fetched. `is_damaged` says that a shard could not
 * be mended. A failure to tidy fails nothing else. */
#define FIELDS_copy_result(ONE, MANY) \
    ONE(failure, failure)             \
    ONE(manifest, manifest)           \
    MANY(holding, holdings)           \
    ONE(flag, complete)               \
    ONE(spares, spares)               \
    ONE(flag, is_damaged)             \
    ONE(flag, tidied)                 \
    ONE(failure, tidy_failure)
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
    M(0x19, copy, copy)                       \
    M(0x1a, backfill, copy)                   \
    M(0x1b, copied, copy_result)              \
    M(0x1c, damaged, version_request)         \
    M(0x1d, alert, alert)                     \
    M(0x1e, record, journal_entry)            \
    M(0x1f, recorded, recorded)               \
    M(0x70, write_permit, write_permit)
