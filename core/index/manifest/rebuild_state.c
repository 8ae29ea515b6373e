#include "core/index/manifest/rebuild_state.h"

#include "core/index/manifest/staleness.h"

RECORD_DEFINE(rebuild_group)
RECORD_DEFINE(rebuild)
RECORD_DEFINE(stopped_alteration)

bool rebuild_is_due(const collection_entry_t *collection) {
    return collection_running_rebuild(collection) || collection_stale_documents(collection);
}

void rebuild_add_sources(const rebuild_t *rebuild, intern_t *names) {
    for (size_t i = 0; rebuild && i < rebuild->groups_count; i++) {
        for (size_t j = 0; j < rebuild->groups[i].sources_count; j++) {
            intern_add(names, rebuild->groups[i].sources[j].file.name);
        }
    }
}

shard_entry_t shard_without(const shard_entry_t *shard, const intern_t *names, arena_t *arena) {
    shard_entry_t rest = {0};
    for (size_t i = 0; i < shard->segments_count; i++) {
        if (intern_find(names, shard->segments[i].file.name) == INTERN_ABSENT) {
            arena_push(arena, rest.segments, rest.segments_count, shard->segments[i]);
        }
    }
    return rest;
}

/* The live rows that the collection has in the group's sources, up to as many as it has written. */
static uint64_t count_done(const collection_entry_t *collection, const rebuild_group_t *group) {
    if (group->shard >= collection->shards_count) {
        return 0;
    }
    const shard_entry_t *shard = &collection->shards[group->shard];
    uint64_t live = 0;
    for (size_t i = 0; i < shard->segments_count; i++) {
        const segment_entry_t *segment = &shard->segments[i];
        for (size_t j = 0; j < group->sources_count; j++) {
            bool is_source = slice_equal(group->sources[j].file.name, segment->file.name);
            live += is_source ? segment->rows - segment->dead_rows : 0;
        }
    }
    uint64_t written = 0;
    for (size_t i = 0; i < group->outputs_count; i++) {
        written += group->outputs[i].rows;
    }
    return MINIMUM(live, written);
}

rebuild_progress_t rebuild_progress(const collection_entry_t *collection) {
    const rebuild_t *rebuild = collection_running_rebuild(collection);
    rebuild_progress_t progress = {.total = rebuild && rebuild->alteration_count
                                                ? collection_documents(collection)
                                                : collection_stale_documents(collection)};
    for (size_t i = 0; rebuild && i < rebuild->groups_count; i++) {
        progress.done += count_done(collection, &rebuild->groups[i]);
    }
    progress.done = MINIMUM(progress.done, progress.total);
    return progress;
}

/* Where no alteration is undone, documents that were indexed meanwhile still fit. */
void rebuild_reset(collection_entry_t *restored, const collection_entry_t *current) {
    static alteration_t nothing;
    uint64_t alterations = current ? current->alterations : restored->alterations;
    restored->rebuild_count = restored->stopped_count = 0;
    restored->last_alteration = &nothing;
    restored->last_alteration_count = alterations == restored->alterations;
    restored->alterations = MAXIMUM(alterations, restored->alterations) + 1;
}
