#include "actors/ingestor/merge_backlog.h"

void merge_backlog_free(merge_backlog_t *backlog) {
    arena_free(&backlog->arena);
    intern_free(&backlog->round);
    intern_free(&backlog->next_round);
}

void merge_backlog_add(merge_backlog_t *backlog, slice_t name) {
    intern_add(&backlog->next_round, name);
}

void merge_backlog_start_round(merge_backlog_t *backlog, const manifest_t *newest) {
    merge_backlog_t next = {.round = backlog->next_round};
    backlog->next_round = (intern_t){0};
    for (uint32_t i = backlog->taken; i < intern_count(&backlog->round); i++) {
        intern_add(&next.round, intern_key(&backlog->round, i));
    }
    collections_t changed = manifest_changed_collections(newest, &backlog->seen, &backlog->arena);
    for (size_t i = 0; i < changed.count; i++) {
        intern_add(&next.round, changed.items[i]->name);
    }
    next.seen = manifest_copy(newest, &next.arena);
    merge_backlog_free(backlog);
    *backlog = next;
}

const collection_entry_t *merge_backlog_take(merge_backlog_t *backlog, const manifest_t *newest) {
    const collection_entry_t *collection = NULL;
    while (!collection && backlog->taken < intern_count(&backlog->round)) {
        collection = manifest_collection(newest, intern_key(&backlog->round, backlog->taken++));
    }
    return collection;
}
