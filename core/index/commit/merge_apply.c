/* A merged row stays live only if one of its sources still has that id live. Rows never come back
 * to life, so that needs nothing of the old version. It also covers a source that has left the
 * manifest: its rows are either dead, or live in another merge's segment. */
#include "core/index/commit/merge_apply.h"

#include <inttypes.h>

#include "core/base/bits.h"
#include "core/base/limits.h"
#include "core/index/merge/training.h"
#include "core/segment/id_merge.h"

/* An output, and how far it has been checked against its sources. */
typedef struct {
    const segment_entry_t *entry;
    view_t view;
    uint32_t row;
} checked_t;

/* Kills the rows up to the one with this id, which is spared. With NULL, kills all that remain. */
static void delete_until(transaction_t *transaction, checked_t *output, const slice_t *id) {
    while (output->entry && output->row < output->entry->rows) {
        uint32_t row = output->row++;
        if (id && slice_equal(segment_id(output->view.segment, row), *id)) {
            return;
        }
        transaction_delete_row(transaction, output->entry, &output->view, row);
    }
}

/* Walks the live ids of `sources` and the outputs' rows together. */
static void spare_the_living(transaction_t *transaction, const shard_entry_t *sources,
                             const view_t *views, checked_t *outputs, size_t shards) {
    id_merge_t merged = {0};
    for (size_t i = 0; i < sources->segments_count; i++) {
        id_merge_add_segment(&merged, views[i].segment, i);
    }
    for (const id_cursor_t *at; (at = id_merge_least(&merged)); id_merge_step(&merged)) {
        const uint64_t *live = view_live(&views[at->run]);
        if (!live || bitset_test(live, at->row)) {
            delete_until(transaction, &outputs[shard_of(at->id, shards)], &at->id);
        }
    }
    free(merged.items);
    for (size_t i = 0; i < shards; i++) {
        delete_until(transaction, &outputs[i], NULL);
    }
}

static uint64_t live_rows(const shard_entry_t *shard) {
    return collection_documents(
        &(collection_entry_t){.shards = (shard_entry_t *)shard, .shards_count = 1});
}

/* `sources` are those of the group that are left, as they are now. */
static status_t carry_deaths(transaction_t *transaction, const merge_group_t *group,
                             const shard_entry_t *sources, size_t shards, failure_t *err) {
    staged_files_t *staged = &transaction->staged;
    checked_t *outputs = arena_array(staged->arena, checked_t, shards);
    for (size_t i = 0; i < group->outputs_count; i++) {
        checked_t *output = &outputs[group->outputs[i].shard];
        output->entry = &group->outputs[i].segment;
        TRY(reader_pool_view(staged->readers, output->entry, &output->view, err));
    }
    if (live_rows(sources) == live_rows(&(shard_entry_t){group->sources, group->sources_count})) {
        return STATUS_OK;
    }
    view_t *views;
    TRY(reader_pool_views(staged->readers, sources->segments, sources->segments_count, &views,
                          staged->arena, err));
    spare_the_living(transaction, sources, views, outputs, shards);
    for (size_t i = 0; i < sources->segments_count; i++) {
        TRY(view_check(&views[i], err));
    }
    for (size_t i = 0; i < group->outputs_count; i++) {
        TRY(view_check(&outputs[group->outputs[i].shard].view, err));
    }
    return STATUS_OK;
}

/* Removes the group's sources from the collection, and returns those that it had. */
static shard_entry_t take_sources(collection_entry_t *collection, const merge_group_t *group,
                                  arena_t *arena) {
    intern_t names = {0};
    for (size_t i = 0; i < group->sources_count; i++) {
        intern_add(&names, group->sources[i].file.name);
    }
    shard_entry_t taken = {0};
    for (size_t i = 0; i < collection->shards_count; i++) {
        shard_entry_t *shard = &collection->shards[i];
        size_t kept = 0;
        for (size_t j = 0; j < shard->segments_count; j++) {
            if (intern_find(&names, shard->segments[j].file.name) == INTERN_ABSENT) {
                shard->segments[kept++] = shard->segments[j];
            } else {
                arena_push(arena, taken.segments, taken.segments_count, shard->segments[j]);
            }
        }
        shard->segments_count = kept;
    }
    intern_free(&names);
    return taken;
}

/* Takes the sources out of `collection`, and puts the outputs in `shards`. */
static status_t swap(transaction_t *transaction, collection_entry_t *collection,
                     const merge_group_t *group, shard_entry_t *shards, size_t shard_count,
                     failure_t *err) {
    arena_t *arena = transaction->staged.arena;
    shard_entry_t sources = take_sources(collection, group, arena);
    if (sources.segments_count == 0) {
        return STATUS_OK;
    }
    TRY(carry_deaths(transaction, group, &sources, shard_count, err));
    for (size_t i = 0; i < group->outputs_count; i++) {
        shard_entry_t *shard = &shards[group->outputs[i].shard];
        arena_push(arena, shard->segments, shard->segments_count, group->outputs[i].segment);
    }
    return STATUS_OK;
}

static status_t reshard(transaction_t *transaction, collection_entry_t *collection,
                        const prepared_merge_t *order, failure_t *err) {
    shard_entry_t *shards = arena_array(transaction->staged.arena, shard_entry_t, order->shards);
    for (size_t i = 0; i < order->groups_count; i++) {
        TRY(swap(transaction, collection, &order->groups[i], shards, order->shards, err));
    }
    merge_group_t *latecomers = arena_array(transaction->staged.arena, merge_group_t, 1);
    TRY(merge_into_shards(latecomers, &transaction->staged, collection, order->shards, err));
    TRY(swap(transaction, collection, latecomers, shards, order->shards, err));
    collection->shards = shards;
    collection->shards_count = order->shards;
    return STATUS_OK;
}

/* An order comes from a message or from the inbox. */
static bool is_sound(const prepared_merge_t *order) {
    for (size_t i = 0; i < order->groups_count; i++) {
        const merge_group_t *group = &order->groups[i];
        for (size_t j = 0; j < group->outputs_count; j++) {
            if (group->outputs[j].shard >= order->shards ||
                (j && group->outputs[j].shard <= group->outputs[j - 1].shard)) {
                return false;
            }
        }
    }
    return order->shards <= LIMIT_SHARDS;
}

static status_t check_assumptions(const collection_entry_t *collection,
                                  const prepared_merge_t *order, failure_t *err) {
    if (!is_sound(order)) {
        return failure_set(err, STATUS_INVALID, "the shards of a merge order make no sense");
    }
    if (collection->shards_count != order->old_shards) {
        return failure_set(err, STATUS_CONFLICT,
                           "collection \"%.*s\" went from %" PRIu32 " shards to %zu during a merge",
                           SLICE_ARGS(collection->name), order->old_shards,
                           collection->shards_count);
    }
    for (size_t i = 0; i < order->trained_count; i++) {
        TRY(training_check_final(collection, &order->trained[i], true, err));
    }
    for (size_t i = 0; i < order->assumed_count; i++) {
        if (!collection_find_codec(collection, &order->assumed[i])) {
            return failure_set(err, STATUS_CONFLICT,
                               "the codec of field \"%.*s\" changed during a merge",
                               SLICE_ARGS(order->assumed[i].field));
        }
    }
    return STATUS_OK;
}

status_t merge_apply(transaction_t *transaction, slice_t name, const prepared_merge_t *order,
                     failure_t *err) {
    collection_entry_t *collection = transaction_collection(transaction, name);
    if (!collection) {
        return failure_set(err, STATUS_CONFLICT, "collection \"%.*s\" went away during a merge",
                           SLICE_ARGS(name));
    }
    TRY(check_assumptions(collection, order, err));
    transaction_add_codecs(
        transaction, collection,
        &(collection_entry_t){.codecs = order->trained, .codecs_count = order->trained_count});
    if (order->shards != order->old_shards) {
        return reshard(transaction, collection, order, err);
    }
    for (size_t i = 0; i < order->groups_count; i++) {
        TRY(swap(transaction, collection, &order->groups[i], collection->shards, order->shards,
                 err));
    }
    return STATUS_OK;
}
