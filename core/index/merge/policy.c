/* A tier merges when it has four segments, and the result is usually in a higher tier. So above the
 * lowest tier a row is rewritten about once a tier, and a shard at rest has at most three segments
 * in each of five tiers. A segment's tier follows from its file's size, which never changes. */
#include "core/index/merge/policy.h"

enum {
    MERGE_FACTOR = 4,
    FIRST_TIER_BYTES = 128 << 10, /* the lowest tier ends here, and each next at four times that */
    SMALL_LANE_BYTES = 2 << 20,
    /* Divided by the number of shards. Larger segments, such as those of a bulk ingest, are
     * untiered: merging them would cost much and save a query little. */
    UNTIERED_BYTES = 32 << 20,
    UNTIERED = 5, /* their tier number */
    DEAD_PERCENT = 25,
};

static size_t tier_of(const segment_entry_t *segment, size_t shards) {
    uint64_t bytes = segment->file.stamp.size;
    if (bytes >= SMALL_LANE_BYTES && bytes >= UNTIERED_BYTES / shards) {
        return UNTIERED;
    }
    size_t tier = 0;
    for (uint64_t end = FIRST_TIER_BYTES; bytes >= end; end *= MERGE_FACTOR) {
        tier++;
    }
    return tier;
}

static merge_lane_t lane_of(const segment_entry_t *segment) {
    return segment->file.stamp.size < SMALL_LANE_BYTES ? MERGE_LANE_SMALL : MERGE_LANE_LARGE;
}

static bool is_wasteful(const segment_entry_t *segment) {
    return (uint64_t)segment->dead_rows * 100 >= (uint64_t)segment->rows * DEAD_PERCENT;
}

static shard_entry_t choose(const shard_entry_t *shard, size_t shards, merge_lane_t lane,
                            arena_t *arena) {
    size_t counts[UNTIERED + 1] = {0};
    for (size_t i = 0; i < shard->segments_count; i++) {
        counts[tier_of(&shard->segments[i], shards)]++;
    }
    shard_entry_t chosen = {0};
    bool has_untiered = false; /* those are rewritten one at a time, which bounds a merge */
    for (size_t i = 0; i < shard->segments_count; i++) {
        const segment_entry_t *segment = &shard->segments[i];
        size_t tier = tier_of(segment, shards);
        bool due = tier == UNTIERED ? !has_untiered && is_wasteful(segment)
                                    : counts[tier] >= MERGE_FACTOR || is_wasteful(segment);
        if (due && lane_of(segment) == lane) {
            arena_push(arena, chosen.segments, chosen.segments_count, *segment);
            has_untiered = has_untiered || tier == UNTIERED;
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
