/* The tiered merge policy: which merges are due, judged from the manifest alone. */
#pragma once

#include "core/index/manifest/manifest.h"

/* No segment is in both lanes, so small merges can run beside a large one. */
typedef enum { MERGE_LANE_LARGE, MERGE_LANE_SMALL } merge_lane_t;

/* For each shard, the lane's segments that are due to become one: the tiers that are full, and
 * segments with too many dead rows. NULL if no shard has any. */
const shard_entry_t *merge_policy_choose(const collection_entry_t *collection, merge_lane_t lane,
                                         arena_t *arena);
