/* A new codec is of use only once the vectors are coded with it, so training merges everything. A
 * field must grow tenfold between two trainings, which keeps that cheap on the whole. */
#include <errno.h>
#include <inttypes.h>

#include "core/index/maintain/compact.h"

#include "core/index/commit/staged_change.h"
#include "core/index/manifest/rebuild_state.h"
#include "core/index/merge/merge.h"
#include "core/index/merge/training.h"
#include "core/io/store/space.h"
#include "core/segment/merge_memory.h"

/* To merge a source of a rebuild would throw its output away. */
static collection_entry_t without_rebuilt(const collection_entry_t *collection, arena_t *arena) {
    intern_t sources = {0};
    rebuild_add_sources(collection_running_rebuild(collection), &sources);
    collection_entry_t rest = *collection;
    rest.shards = arena_array(arena, shard_entry_t, rest.shards_count);
    for (size_t i = 0; i < rest.shards_count; i++) {
        rest.shards[i] = shard_without(&collection->shards[i], &sources, arena);
    }
    intern_free(&sources);
    return rest;
}

typedef struct {
    reader_pool_t *readers;
    const schema_t *schema;
} memory_gauge_t;

/* A segment that cannot be opened counts for nothing, so that its merge reports the cause. */
static uint64_t memory_of(const segment_entry_t *segment, void *context) {
    const memory_gauge_t *gauge = context;
    view_t view;
    failure_t failure;
    return reader_pool_view(gauge->readers, segment, &view, &failure)
               ? 0
               : merge_memory_bytes(&view, 1, gauge->schema, 1);
}

/* `trains` says whether a codec is due. The plan has nothing chosen if no merge is due and fits. */
static merge_plan_t plan_within(const merge_budget_t *budget, const collection_entry_t *collection,
                                merge_lane_t lane, bool trains, arena_t *arena) {
    return trains && merge_policy_allows_compaction(collection, budget)
               ? (merge_plan_t){.chosen = collection->shards, .trains = true}
               : (merge_plan_t){.chosen = merge_policy_choose(collection, lane, budget, arena)};
}

static void say_why_put_off(failure_t *out, const merge_budget_t *budget, bool fits_in_memory,
                            const store_t *store) {
    if (fits_in_memory) {
        errno = ENOSPC;
        failure_format_errno(
            out, "a merge is put off, since the disk of %s has only %" PRIu64 " bytes to spare",
            store->location, budget->disk_bytes);
    } else {
        failure_format(out, STATUS_LIMIT,
                       "a merge is put off, since it needs more than its %" PRIu64
                       " bytes of memory: give the process more, or `reshard` into more shards",
                       budget->memory_bytes);
    }
}

/* The bounds are applied one by one, to tell which of them puts a merge off. The small lane ignores
 * the disk: one with no room even for that is worth a failure. */
static merge_plan_t plan_due(store_t *store, const snapshot_t *base,
                             const collection_entry_t *collection, compaction_t how,
                             arena_t *arena) {
    bool is_large = how.lane == MERGE_LANE_LARGE;
    bool is_rebuilding = collection_running_rebuild(collection);
    bool trains = is_large && !is_rebuilding && training_is_due(base, collection);
    collection_entry_t rest = is_rebuilding ? without_rebuilt(collection, arena) : *collection;
    memory_gauge_t gauge = {reader_pool_new(store), &collection->schema};
    merge_budget_t budget = {UINT64_MAX, UINT64_MAX, memory_of, &gauge};
    merge_plan_t plan = plan_within(&budget, &rest, how.lane, trains, arena);
    bool is_due = plan.chosen;
    if (is_due && how.most_bytes) {
        budget.memory_bytes = how.most_bytes;
        plan = plan_within(&budget, &rest, how.lane, trains, arena);
    }
    bool fits_in_memory = plan.chosen;
    if (fits_in_memory && is_large) {
        budget.disk_bytes = space_merge_bytes(store_scratch_space(store));
        plan = plan_within(&budget, &rest, how.lane, trains, arena);
    }
    if (is_due && !plan.chosen && how.put_off) {
        say_why_put_off(how.put_off, &budget, fits_in_memory, store);
    }
    reader_pool_destroy(&gauge.readers);
    return plan;
}

static merge_plan_t plan_for(store_t *store, const snapshot_t *base,
                             const collection_entry_t *collection, compaction_t how,
                             arena_t *arena) {
    return how.when_due
               ? plan_due(store, base, collection, how, arena)
               : (merge_plan_t){.chosen = collection->shards, .shards = how.shards, .trains = true};
}

/* Estimates the size of the outputs. A lone segment with no dead rows is usually left alone. */
static uint64_t estimate_bytes(const merge_plan_t *plan, size_t shards) {
    double bytes = 0;
    for (size_t i = 0; plan->chosen && i < shards; i++) {
        const shard_entry_t *shard = &plan->chosen[i];
        for (size_t j = 0; j < shard->segments_count; j++) {
            const segment_entry_t *entry = &shard->segments[j];
            if (plan->shards || shard->segments_count > 1 || entry->dead_rows) {
                bytes +=
                    (double)entry->file.stamp.size * (entry->rows - entry->dead_rows) / entry->rows;
            }
        }
    }
    return (uint64_t)bytes;
}

status_t compact_prepare(change_t *out, store_t *store, const snapshot_t *base,
                         const collection_entry_t *collection, compaction_t how, arena_t *arena,
                         failure_t *err) {
    arena_t working = {0};
    merge_plan_t plan = plan_for(store, base, collection, how, &working);
    plan.most_bytes = how.most_bytes;
    change_t change = {.collection = collection->name,
                       .base_version = snapshot_manifest(base)->version};
    uint64_t bytes = estimate_bytes(&plan, collection->shards_count);
    status_t status = bytes ? store_require_space(store, SPACE_TO_MERGE, bytes, err) : STATUS_OK;
    staged_files_t staged = staged_files_open(store, &working);
    if (!status && plan.chosen) {
        status = merge_prepare(&change.merge, &staged, base, collection, &plan, err);
    }
    status = staged_change_finish(out, &change, &staged, status, arena);
    arena_free(&working);
    return status;
}
