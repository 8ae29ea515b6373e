/* A tier merges when it has four segments, and the result is as a rule in a higher one. So above
 * the lowest tier a row is rewritten about once a tier, and a shard at rest has at most three
 * segments in each of five. A segment's tier follows from the size of its file, which never
 * changes. */
#include "core/index/merge/policy.h"

enum { TIER_SETTLED = 5 };

static size_t tier_of(const segment_entry_t *segment, size_t shards) {
    uint64_t bytes = segment->file.stamp.size;
    if (bytes >= TIERS_SMALL_BYTES && bytes >= TIERS_SETTLED_BYTES / shards) {
        return TIER_SETTLED;
    }
    size_t tier = 0;
    for (uint64_t end = TIERS_FIRST_BYTES; bytes >= end; end *= TIERS_FAN_OUT) {
        tier++;
    }
    return tier;
}

static merge_lane_t lane_of(const segment_entry_t *segment) {
    return segment->file.stamp.size < TIERS_SMALL_BYTES ? MERGE_LANE_SMALL : MERGE_LANE_LARGE;
}

static bool is_wasteful(const segment_entry_t *segment) {
    return (uint64_t)segment->dead_rows * 100 >= (uint64_t)segment->rows * TIERS_DEAD_PERCENT;
}

static shard_entry_t choose(const shard_entry_t *shard, size_t shards, merge_lane_t lane,
                            arena_t *arena) {
    size_t counts[TIER_SETTLED + 1] = {0};
    for (size_t i = 0; i < shard->segments_count; i++) {
        counts[tier_of(&shard->segments[i], shards)]++;
    }
    shard_entry_t chosen = {0};
    bool has_settled = false; /* they are rebuilt one at a time, which bounds a merge */
    for (size_t i = 0; i < shard->segments_count; i++) {
        const segment_entry_t *segment = &shard->segments[i];
        size_t tier = tier_of(segment, shards);
        bool due = tier == TIER_SETTLED ? !has_settled && is_wasteful(segment)
                                        : counts[tier] >= TIERS_FAN_OUT || is_wasteful(segment);
        if (due && lane_of(segment) == lane) {
            arena_push(arena, chosen.segments, chosen.segments_count, *segment);
            has_settled = has_settled || tier == TIER_SETTLED;
        }
    }
    return chosen;
}

const shard_entry_t *merge_policy_choose(const collection_entry_t *collection, merge_lane_t lane,
                                         arena_t *arena) {
    shard_entry_t *chosen = arena_array(arena, shard_entry_t, collection->shards_count);
    bool any = false;
    for (size_t i = 0; i < collection->shards_count; i++) {
        chosen[i] = choose(&collection->shards[i], collection->shards_count, lane, arena);
        any = any || chosen[i].segments_count;
    }
    return any ? chosen : NULL;
}
