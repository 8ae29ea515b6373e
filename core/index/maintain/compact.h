/* Compactions, reshards and background merges, each prepared as a change. */
#pragma once

#include "core/index/commit/change.h"
#include "core/index/manifest/snapshot.h"
#include "core/index/merge/policy.h"

typedef struct {
    /* Merges only what is due in `lane`, and fits in the memory and on the disk. Otherwise each
     * shard becomes one segment of live rows. */
    bool when_due;
    merge_lane_t lane;
    uint32_t shards;     /* 0 to keep their number */
    uint64_t most_bytes; /* as in merge_plan_t */
    /* Optional. It is set if merges are due, and all must wait for memory or for room on the disk.
     */
    failure_t *put_off;
} compaction_t;

/* Writes the merged segments, and trains the codecs that are due, except in the small lane.
 * `collection` is from `base`. The change borrows nothing, and if there is nothing to do its
 * `merge` is not set. After a failure, no new file is left in the store. */
MUST_CHECK status_t compact_prepare(change_t *out, store_t *store, const snapshot_t *base,
                                    const collection_entry_t *collection, compaction_t how,
                                    arena_t *arena, failure_t *err);
