/* The logarithmic method of Bentley and Saxe, applied lazily.
 *
 * Sort a shard's segments by their live bytes. Some of the smallest form a *balanced run* if the
 * largest of them is no larger than the others together. Only the longest balanced run is merged:
 *
 * - A merge at least doubles the segment that a row is in, so a row is rewritten at most log2 of
 *   the shard's size times, and in a steady stream about half as often.
 * - Each segment beyond that run is larger than all smaller ones together, so there are at most
 *   log2 of the shard's size of them.
 *
 * A run is not merged as soon as it forms. Small segments wait until there are eight, since each
 * merge also costs a commit. Large ones wait until the shard has more segments than is usual for
 * its size, so the few that a bulk ingest makes are not written again. */
#include "core/index/merge/policy.h"

#include "core/base/bits.h"
#include "core/index/manifest/staleness.h"

enum {
    SMALL_LANE_BYTES = 2 << 20,
    SMALL_RUN = 8,
    /* A shard may have so many segments, and more each time that its size doubles. */
    ALLOWED_SEGMENTS = 16,
    ALLOWED_FROM_BYTES = 512 << 20,
    ALLOWED_PER_DOUBLING = 2,
    DEAD_PERCENT = 25,
    MOST_SOURCES = 128,
    /* Past this, other shards wait for the next round, so a crash loses little finished work. */
    ROUND_BYTES = 1 << 30,
};

/* A segment counts its rows, its vectors and its titles' words in 32 bits. The rows and the words
 * each add at least 20 bytes to a merge's memory, so the bound on memory keeps them in range. */
#define MOST_MEMORY_BYTES (UINT64_C(16) << 30)
#define MOST_OUTPUT_BYTES (UINT64_C(256) << 30)

/* What a merge takes. */
typedef struct {
    uint64_t bytes;
    uint64_t memory_bytes;
} merge_cost_t;

static uint64_t live_bytes(const segment_entry_t *segment) {
    return (uint64_t)((__uint128_t)segment->file.stamp.size * (segment->rows - segment->dead_rows) /
                      segment->rows);
}

/* By the file's size, which never changes. */
static merge_lane_t lane_of(const segment_entry_t *segment) {
    return segment->file.stamp.size < SMALL_LANE_BYTES ? MERGE_LANE_SMALL : MERGE_LANE_LARGE;
}

static bool is_wasteful(const segment_entry_t *segment) {
    return (uint64_t)segment->dead_rows * 100 >= (uint64_t)segment->rows * DEAD_PERCENT;
}

/* Adds a segment to the cost of a merge, unless that would go beyond the budget. */
static bool try_to_add(merge_cost_t *cost, const segment_entry_t *segment,
                       const merge_budget_t *budget) {
    merge_cost_t sum = {cost->bytes + live_bytes(segment),
                        cost->memory_bytes + budget->memory_of(segment, budget->context)};
    bool fits = sum.bytes <= MINIMUM(budget->disk_bytes, MOST_OUTPUT_BYTES) &&
                sum.memory_bytes <= MINIMUM(budget->memory_bytes, MOST_MEMORY_BYTES);
    *cost = fits ? sum : *cost;
    return fits;
}

/* The segments of one shard and lane, smallest first. */
typedef struct {
    const segment_entry_t **segments;
    size_t count;
    size_t least_run; /* the shortest run that is due; SIZE_MAX if none is */
} merge_candidates_t;

static int compare_sizes(const void *left, const void *right) {
    const segment_entry_t *a = *(const segment_entry_t *const *)left;
    const segment_entry_t *b = *(const segment_entry_t *const *)right;
    return live_bytes(a) != live_bytes(b) ? COMPARE(live_bytes(a), live_bytes(b)) : COMPARE(a, b);
}

/* Stale segments are left out, since a rebuild replaces them. */
static merge_candidates_t find_candidates(const shard_entry_t *shard, const schema_t *schema,
                                          merge_lane_t lane, arena_t *arena) {
    merge_candidates_t found = {
        .segments = arena_array(arena, const segment_entry_t *, shard->segments_count)};
    size_t count = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < shard->segments_count; i++) {
        const segment_entry_t *segment = &shard->segments[i];
        if (segment_is_stale(segment, schema)) {
            continue;
        }
        count++;
        bytes += live_bytes(segment);
        if (lane_of(segment) == lane) {
            found.segments[found.count++] = segment;
        }
    }
    sort_array(found.segments, found.count, sizeof *found.segments, compare_sizes);
    size_t allowed =
        ALLOWED_SEGMENTS + ALLOWED_PER_DOUBLING * bit_width(bytes / ALLOWED_FROM_BYTES);
    found.least_run = lane == MERGE_LANE_SMALL ? SMALL_RUN : count > allowed ? 2 : SIZE_MAX;
    return found;
}

/* The length of the longest balanced run within the budget, or 0 if that is not due. It takes at
 * most half of the disk's room, since its sources stay until a clean-up while writes go on. */
static size_t choose_run(const merge_candidates_t *candidates, merge_budget_t budget,
                         merge_cost_t *cost) {
    size_t length = 0;
    merge_cost_t sum = {0};
    budget.disk_bytes /= 2;
    size_t most = candidates->count < candidates->least_run ? 0 : candidates->count;
    for (size_t i = 0; i < MINIMUM(most, MOST_SOURCES); i++) {
        bool is_balanced = live_bytes(candidates->segments[i]) <= sum.bytes;
        if (!try_to_add(&sum, candidates->segments[i], &budget)) {
            break;
        }
        if (is_balanced && i + 1 >= candidates->least_run) {
            length = i + 1;
            *cost = sum;
        }
    }
    return length;
}

/* Small segments with too many dead rows join the run. A large one is rewritten by itself. */
static shard_entry_t choose(const merge_candidates_t *candidates, merge_lane_t lane,
                            const merge_budget_t *budget, merge_cost_t *cost, arena_t *arena) {
    size_t run = choose_run(candidates, *budget, cost);
    size_t most = lane == MERGE_LANE_SMALL ? MOST_SOURCES : MAXIMUM(run, 1);
    shard_entry_t chosen = {0};
    for (size_t i = 0; i < candidates->count && chosen.segments_count < most; i++) {
        const segment_entry_t *segment = candidates->segments[i];
        if (i < run || (is_wasteful(segment) && try_to_add(cost, segment, budget))) {
            arena_push(arena, chosen.segments, chosen.segments_count, *segment);
        }
    }
    return chosen;
}

const shard_entry_t *merge_policy_choose(const collection_entry_t *collection, merge_lane_t lane,
                                         const merge_budget_t *budget, arena_t *arena) {
    shard_entry_t *chosen = arena_array(arena, shard_entry_t, collection->shards_count);
    merge_budget_t left = *budget;
    bool any = false;
    for (size_t i = 0;
         i < collection->shards_count && budget->disk_bytes - left.disk_bytes < ROUND_BYTES; i++) {
        merge_candidates_t candidates =
            find_candidates(&collection->shards[i], &collection->schema, lane, arena);
        merge_cost_t cost = {0};
        chosen[i] = choose(&candidates, lane, &left, &cost, arena);
        left.disk_bytes -= cost.bytes;
        any = any || chosen[i].segments_count;
    }
    return any ? chosen : NULL;
}

bool merge_policy_allows_compaction(const collection_entry_t *collection,
                                    const merge_budget_t *budget) {
    merge_budget_t left = *budget;
    for (size_t i = 0; i < collection->shards_count; i++) {
        merge_cost_t cost = {0};
        for (size_t j = 0; j < collection->shards[i].segments_count; j++) {
            if (!try_to_add(&cost, &collection->shards[i].segments[j], &left)) {
                return false;
            }
        }
        left.disk_bytes -= cost.bytes;
    }
    return true;
}
