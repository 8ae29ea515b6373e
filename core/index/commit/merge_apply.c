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
} output_cursor_t;

static bool is_at_end(const output_cursor_t *output) {
    return !output->entry || output->row == output->entry->rows;
}

/* Deletes the rows whose ids come before this one, and steps past it. NULL deletes all the rest. */
static void delete_until(transaction_t *transaction, output_cursor_t *output, const slice_t *id) {
    while (!is_at_end(output)) {
        int order = id ? slice_compare(segment_id(output->view.segment, output->row), *id) : -1;
        if (order >= 0) {
            output->row += order == 0;
            return;
        }
        transaction_delete_row(transaction, output->entry, &output->view, output->row++);
    }
}

/* Deletes each output row whose id is no longer live in `sources`, walking both in id order. A lone
 * output may hold only a range of the ids, and then only that range is walked. */
static void delete_all_but_live(transaction_t *transaction, const shard_entry_t *sources,
                                const view_t *views, output_cursor_t *outputs, size_t shards) {
    bool is_lone = shards == 1 && outputs->entry;
    slice_t first = is_lone ? segment_id(outputs->view.segment, 0) : SLICE("");
    id_merge_t merged = {0};
    const uint64_t **pending = zalloc_array(sources->segments_count + 1, sizeof *pending);
    for (size_t i = 0; i < sources->segments_count; i++) {
        pending[i] = transaction_pending_deletes(transaction, &sources->segments[i]);
        id_merge_add_segment(&merged, views[i].segment, i, segment_seek(views[i].segment, first));
    }
    for (const id_cursor_t *at; (at = id_merge_least(&merged)) && !(is_lone && is_at_end(outputs));
         id_merge_step(&merged)) {
        const uint64_t *live = view_live(&views[at->run]);
        const uint64_t *deleted = pending[at->run];
        if ((!live || bitset_test(live, at->row)) && !(deleted && bitset_test(deleted, at->row))) {
            delete_until(transaction, &outputs[shard_of(at->id, shards)], &at->id);
        }
    }
    free(merged.items);
    free(pending);
    for (size_t i = 0; i < shards; i++) {
        delete_until(transaction, &outputs[i], NULL);
    }
}

static bool has_lost_no_rows(const transaction_t *transaction, const merge_group_t *group,
                             shard_entry_t sources) {
    shard_entry_t then = {group->sources, group->sources_count};
    return transaction_documents(transaction,
                                 &(collection_entry_t){.shards = &sources, .shards_count = 1}) ==
           collection_documents(&(collection_entry_t){.shards = &then, .shards_count = 1});
}

status_t merge_carry_over_deletes(transaction_t *transaction, const merge_group_t *group,
                                  const shard_entry_t *sources, size_t shards, failure_t *err) {
    staged_files_t *staged = &transaction->staged;
    output_cursor_t *outputs = arena_array(staged->arena, output_cursor_t, shards);
    for (size_t i = 0; i < group->outputs_count; i++) {
        output_cursor_t *output = &outputs[group->outputs[i].shard];
        output->entry = &group->outputs[i].segment;
        TRY(reader_pool_view(staged->readers, output->entry, &output->view, err));
    }
    if (has_lost_no_rows(transaction, group, *sources)) {
        return STATUS_OK;
    }
    view_t *views;
    TRY(reader_pool_views(staged->readers, sources->segments, sources->segments_count, &views,
                          staged->arena, err));
    delete_all_but_live(transaction, sources, views, outputs, shards);
    TRY(views_check(views, sources->segments_count, err));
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
static status_t swap_group(transaction_t *transaction, collection_entry_t *collection,
                           const merge_group_t *group, shard_entry_t *shards, size_t shard_count,
                           failure_t *err) {
    arena_t *arena = transaction->staged.arena;
    shard_entry_t sources = take_sources(collection, group, arena);
    if (sources.segments_count == 0) {
        return STATUS_OK;
    }
    TRY(merge_carry_over_deletes(transaction, group, &sources, shard_count, err));
    for (size_t i = 0; i < group->outputs_count; i++) {
        shard_entry_t *shard = &shards[group->outputs[i].shard];
        arena_push(arena, shard->segments, shard->segments_count, group->outputs[i].segment);
    }
    return STATUS_OK;
}

static status_t reshard(transaction_t *transaction, collection_entry_t *collection,
                        const prepared_merge_t *merge, failure_t *err) {
    shard_entry_t *shards = arena_array(transaction->staged.arena, shard_entry_t, merge->shards);
    for (size_t i = 0; i < merge->groups_count; i++) {
        TRY(swap_group(transaction, collection, &merge->groups[i], shards, merge->shards, err));
    }
    merge_group_t *added_since = arena_array(transaction->staged.arena, merge_group_t, 1);
    TRY(merge_into_shards(added_since, &transaction->staged, collection, merge->shards, err));
    TRY(swap_group(transaction, collection, added_since, shards, merge->shards, err));
    collection->shards = shards;
    collection->shards_count = merge->shards;
    return STATUS_OK;
}

/* A prepared merge arrives in a message or through the inbox, so it is not trusted. */
static bool is_well_formed(const prepared_merge_t *merge) {
    for (size_t i = 0; i < merge->groups_count; i++) {
        const merge_group_t *group = &merge->groups[i];
        for (size_t j = 0; j < group->outputs_count; j++) {
            if (group->outputs[j].shard >= merge->shards ||
                (j && group->outputs[j].shard <= group->outputs[j - 1].shard)) {
                return false;
            }
        }
    }
    return merge->shards <= LIMIT_SHARDS;
}

/* Whether the merge had sources, and all have gone, as they do in a replace or a restore. */
static bool has_lost_its_sources(const collection_entry_t *collection,
                                 const prepared_merge_t *merge) {
    intern_t names = {0};
    for (size_t i = 0; i < merge->groups_count; i++) {
        for (size_t j = 0; j < merge->groups[i].sources_count; j++) {
            intern_add(&names, merge->groups[i].sources[j].file.name);
        }
    }
    bool lost = intern_count(&names) > 0;
    for (size_t i = 0; lost && i < collection->shards_count; i++) {
        const shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; lost && j < shard->segments_count; j++) {
            lost = intern_find(&names, shard->segments[j].file.name) == INTERN_ABSENT;
        }
    }
    intern_free(&names);
    return lost;
}

static status_t check_assumptions(const collection_entry_t *collection,
                                  const prepared_merge_t *merge, failure_t *err) {
    if (!is_well_formed(merge)) {
        return failure_set(err, STATUS_INVALID, "the shards of a merge order make no sense");
    }
    if (collection->shards_count != merge->old_shards) {
        return failure_set(err, STATUS_CONFLICT,
                           "collection \"%.*s\" went from %" PRIu32 " shards to %zu during a merge",
                           SLICE_ARGS(collection->name), merge->old_shards,
                           collection->shards_count);
    }
    if (collection->alterations != merge->alterations) {
        return failure_set(err, STATUS_CONFLICT,
                           "collection \"%.*s\" was altered or restored during a merge",
                           SLICE_ARGS(collection->name));
    }
    if (merge->trained_count && has_lost_its_sources(collection, merge)) {
        return failure_set(
            err, STATUS_CONFLICT,
            "the vectors of collection \"%.*s\" were replaced while a codec was trained on them",
            SLICE_ARGS(collection->name));
    }
    for (size_t i = 0; i < merge->trained_count; i++) {
        TRY(training_check_final(collection, &merge->trained[i], true, err));
    }
    for (size_t i = 0; i < merge->assumed_count; i++) {
        if (!collection_find_codec(collection, &merge->assumed[i])) {
            return failure_set(err, STATUS_CONFLICT,
                               "the codec of field \"%.*s\" changed during a merge",
                               SLICE_ARGS(merge->assumed[i].field));
        }
    }
    return STATUS_OK;
}

status_t merge_apply(transaction_t *transaction, slice_t name, const prepared_merge_t *merge,
                     failure_t *err) {
    collection_entry_t *collection = transaction_collection(transaction, name);
    if (!collection) {
        return failure_set(err, STATUS_CONFLICT, "collection \"%.*s\" went away during a merge",
                           SLICE_ARGS(name));
    }
    TRY(check_assumptions(collection, merge, err));
    transaction_add_codecs(
        transaction, collection,
        &(collection_entry_t){.codecs = merge->trained, .codecs_count = merge->trained_count});
    if (merge->shards != merge->old_shards) {
        return reshard(transaction, collection, merge, err);
    }
    for (size_t i = 0; i < merge->groups_count; i++) {
        TRY(swap_group(transaction, collection, &merge->groups[i], collection->shards,
                       merge->shards, err));
    }
    return STATUS_OK;
}
