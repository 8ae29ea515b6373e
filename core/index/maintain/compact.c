/* A new codec is of use only once the vectors are coded with it, so training merges everything. A
 * field must grow tenfold between two trainings, which keeps that cheap on the whole. */
#include "core/index/maintain/compact.h"

#include "core/index/merge/merge.h"
#include "core/index/merge/training.h"
#include "core/io/store/space.h"

static merge_plan_t plan_for(const snapshot_t *base, const collection_entry_t *collection,
                             compaction_t how, arena_t *arena) {
    if (how.when_due && (how.lane == MERGE_LANE_SMALL || !training_is_due(base, collection))) {
        return (merge_plan_t){.chosen = merge_policy_choose(collection, how.lane, arena)};
    }
    return (merge_plan_t){.chosen = collection->shards, .shards = how.shards, .trains = true};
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
    merge_plan_t plan = plan_for(base, collection, how, &working);
    plan.most_bytes = how.most_bytes;
    change_t change = {.collection = collection->name,
                       .base_version = snapshot_manifest(base)->version};
    uint64_t bytes = estimate_bytes(&plan, collection->shards_count);
    status_t status = bytes ? store_require_space(store, SPACE_TO_MERGE, bytes, err) : STATUS_OK;
    if (!status && plan.chosen) {
        staged_files_t staged = staged_files_open(store, base, &working);
        status = merge_prepare(&change.merge, &staged, base, collection, &plan, err);
        staged_files_close(&staged);
        change.files = staged.files;
        change.files_count = staged.file_count;
    }
    if (status) {
        files_discard(store, change.files, change.files_count, NULL);
    } else {
        record_clone(change_record(), out, &change, arena);
    }
    arena_free(&working);
    return status;
}
