/* The bodies of the messages by which replicas keep a fleet in step. actors/replica/replica.c has
 * the protocol. */
#pragma once

#include "core/database/manifest.h"
#include "proto/roster.h"

/* From a worker to its node's replica: background work has failed, or with no `failure`, has
 * succeeded again. `task` is "merge", "cleanup" or "disk", and `collection` may be empty. The node
 * shows the failure in its status, metrics and log until it is withdrawn. */
#define FIELDS_alert(ONE, MANY) \
    ONE(text, task)             \
    ONE(text, collection)       \
    ONE(failure, failure)
RECORD(alert);

/* What a node says of itself.
 *
 *   failure    why it can be of no use at present
 *   uuid       of its database; empty until it has a version
 *   target     the version that the fleet is copying
 *   synced     the newest version that it has durably, with `holdings`
 *   current    the newest version that queries may use
 *   stuck      its last attempt to copy failed, so nobody should wait long for it
 *   ready      it has that version, and every shard that is placed on it */
#define FIELDS_state(ONE, MANY) \
    ONE(failure, failure)       \
    ONE(text, uuid)             \
    ONE(uint64, target)         \
    ONE(uint64, synced)         \
    ONE(uint64, current)        \
    ONE(flag, stuck)            \
    ONE(flag, ready)            \
    ONE(uint32, scanners)       \
    MANY(holding, holdings)
RECORD(state);

/* Between replicas, on every change and ten times a second. `answers` repeats the last `asks` that
 * the sender has dealt with, which proves to the recipient that `state` is from after it asked. */
#define FIELDS_pulse(ONE, MANY) \
    ONE(state, state)           \
    ONE(uint64, asks)           \
    ONE(uint64, answers)
RECORD(pulse);

/* From the link to its replica: messages to or from `node` may have been lost, for this reason. */
#define FIELDS_broken(ONE, MANY) \
    ONE(uint32, node)            \
    ONE(failure, failure)
RECORD(broken);

/* A member as one replica sees it. `trouble` is why it cannot be used now, and since when. `epoch`
 * rises whenever work that was sent to it may have been lost. */
#define FIELDS_sighting(ONE, MANY) \
    ONE(state, state)              \
    ONE(failure, trouble)          \
    ONE(int64, trouble_ns)         \
    ONE(uint64, epoch)
RECORD(sighting);

/* From a replica to its coordinator: a sighting for each member of the roster, in its order. */
#define FIELDS_outlook(ONE, MANY) \
    ONE(roster, roster)           \
    MANY(sighting, sightings)
RECORD(outlook);

/* Asks for a version to be published; 0 is one that no acknowledged write is missing from, or with
 * `allow_stale`, the newest at hand. As `spread`, asks a node that has committed the version to
 * answer once the fleet has it. */
#define FIELDS_want(ONE, MANY) \
    ONE(uint64, version)       \
    ONE(flag, allow_stale)
RECORD(want);

#define FIELDS_published(ONE, MANY) \
    ONE(failure, failure)           \
    ONE(manifest, manifest)
RECORD(published);

/* A copier's answer to `look`: the newest version of the node's own store or mirror. */
#define FIELDS_looked(ONE, MANY) \
    ONE(failure, failure)        \
    ONE(uint64, version)         \
    ONE(text, uuid)
RECORD(looked);

/* As `copy`, asks a copier to make a version durable on this node, with some of its shards, and to
 * put its snapshot in the cache. It takes a shard that is placed here or is in `keep`, if little of
 * it is missing. With `in_step` it also takes, however much is missing, those in `keep`, and the
 * placed shards of each collection that `keep` has no holding for.
 *
 * With `mend`, damaged files are first thrown away. With `tidy`, files are afterwards removed that
 * only versions before `oldest` need, or only shards that are neither taken nor placed here.
 *
 * With `bare`, it only reads the manifest, wherever that is.
 *
 * As `stock`, asks it only to fetch all that is missing of the placed shards.
 *
 * `sources` are the nodes to fetch from, best first. */
#define FIELDS_copy(ONE, MANY) \
    ONE(uint64, version)       \
    ONE(text, uuid)            \
    ONE(roster, roster)        \
    MANY(uint32, sources)      \
    MANY(holding, keep)        \
    ONE(flag, in_step)         \
    ONE(flag, mend)            \
    ONE(flag, tidy)            \
    ONE(flag, bare)            \
    ONE(uint64, oldest)
RECORD(copy);

/* The answer to both. There is a holding for every collection. `complete` says that every placed
 * shard is in them. */
#define FIELDS_stocked(ONE, MANY) \
    ONE(failure, failure)         \
    ONE(manifest, manifest)       \
    MANY(holding, holdings)       \
    ONE(flag, complete)
RECORD(stocked);

#define FLEET_MESSAGES(M)         \
    M(0x10, want, want)           \
    M(0x11, published, published) \
    M(0x12, spread, want)         \
    M(0x13, pulse, pulse)         \
    M(0x14, broken, broken)       \
    M(0x15, outlook, outlook)     \
    M(0x16, enrol, roster)        \
    M(0x17, look, want)           \
    M(0x18, looked, looked)       \
    M(0x19, copy, copy)           \
    M(0x1a, stock, copy)          \
    M(0x1b, copied, stocked)      \
    M(0x1c, damaged, want)        \
    M(0x1d, alert, alert)
