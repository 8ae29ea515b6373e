/* Rebuilds a lost or outdated directory store from the mirrors of other nodes. */
#pragma once

#include "core/base/progress.h"
#include "core/index/replicate/mirror.h"

/* How far the version number jumps in a recovery. The lost store may have made versions that
 * reached no mirror, and a number that a client has seen must never mean anything else. */
enum { RECOVERY_VERSION_GAP = 1000000 };

/* The versions in one other node's mirror. */
typedef struct {
    uint32_t node;
    const char *name;
    const uint64_t *versions; /* ascending */
    size_t version_count;
    uint64_t current; /* the version that it believes to be current; 0 if it cannot say yet */
} mirror_report_t;

#define FIELDS_lost_shard(ONE, MANY) \
    ONE(text, collection)            \
    ONE(uint32, shard)               \
    ONE(text, cause)
RECORD(lost_shard);

/* `version` is the store's only one, and has the content of `from_version`. The writes after that,
 * up to `lost_through`, are lost; that is 0 if none that may have been acknowledged is. `missing`
 * are the shards that the newest version of the mirrors lacked. If `partial`, no version was whole,
 * and the recovered one has those shards empty. `given_up` is the path of a copy of what the store
 * held, if that was of another history. */
#define FIELDS_recovered(ONE, MANY) \
    ONE(text, uuid)                 \
    ONE(uint64, from_version)       \
    ONE(uint64, version)            \
    ONE(uint64, files)              \
    ONE(uint64, bytes)              \
    ONE(uint64, lost_through)       \
    ONE(flag, partial)              \
    MANY(lost_shard, missing)       \
    ONE(text, given_up)
RECORD(recovered);

typedef struct {
    store_t *store;
    const char *journal; /* of the store's node; the file need not exist */
    file_source_t *file_source;
    const mirror_report_t *reports; /* every other member of the fleet */
    size_t report_count;
    bool accepts_loss;
    const char *side; /* after a fork, the node whose history is to go on; otherwise NULL */
    progress_t *progress;
} recovery_t;

/* Every file is verified, and the manifest comes last. Unless it `accepts_loss`, it fails, naming
 * what is missing, rather than lose an acknowledged write; what has arrived by then is kept for the
 * next try. It is `invalid`, and changes nothing, if the store is up to date and whole, or is of
 * another history and no `side` is given. */
MUST_CHECK status_t recover_store(const recovery_t *recovery, recovered_t *out, arena_t *arena,
                                  failure_t *err);
