/* The merge policy: which merges are due, judged from a collection's entry in the manifest. */
#pragma once

#include "core/index/manifest/manifest.h"

/* No segment is in both lanes, so small merges can run beside a large one. */
typedef enum { MERGE_LANE_LARGE, MERGE_LANE_SMALL } merge_lane_t;

/* What the merges may take. */
typedef struct {
    uint64_t disk_bytes;   /* for the outputs of all shards together */
    uint64_t memory_bytes; /* for one shard's merge */
    /* How much memory a segment adds to a merge. It is asked only when one is otherwise due. */
    uint64_t (*memory_of)(const segment_entry_t *segment, void *context);
    void *context;
} merge_budget_t;

/* For each shard, the lane's segments that are due to become one. A merge that is beyond the budget
 * or a segment's limits is made smaller, or left out. NULL if no shard has any. */
const shard_entry_t *merge_policy_choose(const collection_entry_t *collection, merge_lane_t lane,
                                         const merge_budget_t *budget, arena_t *arena);

/* Whether the budget and a segment's limits allow each shard to become one segment. */
bool merge_policy_allows_compaction(const collection_entry_t *collection,
                                    const merge_budget_t *budget);
