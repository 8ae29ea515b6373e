/* Which merges are due, from the manifest alone. */
#pragma once

#include "core/index/manifest/manifest.h"

enum {
    TIERS_FAN_OUT = 4,
    TIERS_FIRST_BYTES = 128 << 10, /* the lowest tier ends here, and each next at four times that */
    TIERS_SMALL_BYTES = 2 << 20,
    /* Divided by the number of shards. Larger segments, such as those of a bulk ingest, are in no
     * tier: merging them would cost much and save a query little. */
    TIERS_SETTLED_BYTES = 32 << 20,
    TIERS_DEAD_PERCENT = 25,
};

/* No segment is in both, so that small merges can go on beside a large one. */
typedef enum { MERGE_LANE_LARGE, MERGE_LANE_SMALL } merge_lane_t;

/* For each shard, the lane's segments that are due to become one: the tiers that are full, and
 * segments with too many dead rows. NULL if no shard has any. */
const shard_entry_t *merge_policy_choose(const collection_entry_t *collection, merge_lane_t lane,
                                         arena_t *arena);
