/* Merging segments, which changes no answer. Any process may prepare a merge from any version,
 * without the lease. merge_apply.h then applies it to whichever version is the newest. */
#pragma once

#include "core/index/manifest/staged_files.h"
#include "core/index/merge/prepared_merge.h"

/* What to merge, in a collection of some version. */
typedef struct {
    /* For each of its shards, the segments that are to become one; perhaps none. */
    const shard_entry_t *chosen;
    /* Unless it is 0, the collection is cut into this many shards, and all segments are chosen. */
    uint32_t shards;
    bool trains;         /* also trains the codecs that are due */
    uint64_t most_bytes; /* of memory for one output, or the merge is `limit`; 0 for no bound */
} merge_plan_t;

/* Writes the outputs in `staged`. `collection` is from `base`, and `out` borrows from both. A lone
 * segment that would come out the same is left alone. With nothing to do, `out` is not set. */
MUST_CHECK status_t merge_prepare(prepared_merge_t *out, staged_files_t *staged,
                                  const snapshot_t *base, const collection_entry_t *collection,
                                  const merge_plan_t *plan, failure_t *err);

/* Writes all of a collection's live rows again, as one segment for each of `shard_count` shards. */
MUST_CHECK status_t merge_into_shards(merge_group_t *out, staged_files_t *staged,
                                      const collection_entry_t *collection, size_t shard_count,
                                      failure_t *err);

/* Rewrites prebuilt segments for another number of shards. The new lists are in `staged->arena`,
 * and the old ones are not written to. */
MUST_CHECK status_t merge_reshard_addition(staged_files_t *staged, collection_entry_t *addition,
                                           size_t shard_count, failure_t *err);

/* Rewrites the segments whose vectors lack the code of their field's newest codec, so that an
 * estimate never depends on where a row lies. The collection must be detached, and have no pending
 * deletes. A damaged segment is left as it is. */
MUST_CHECK status_t merge_recode(staged_files_t *staged, collection_entry_t *collection,
                                 failure_t *err);
