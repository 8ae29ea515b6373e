#include "core/index/manifest/inventory.h"

status_t manifest_narrow(manifest_t *manifest, slice_t name, failure_t *err) {
    if (name.size) {
        const collection_entry_t *collection;
        TRY(manifest_require(manifest, name, &collection, err));
        manifest->collections += collection - manifest->collections;
        manifest->collections_count = 1;
    }
    return STATUS_OK;
}

size_t manifest_file_entries(const manifest_t *manifest, file_entry_t **files, arena_t *arena) {
    size_t count = 0;
    *files = NULL;
    for (size_t i = 0; i < manifest->collections_count; i++) {
        const collection_entry_t *collection = &manifest->collections[i];
        for (size_t j = 0; j < collection->codecs_count; j++) {
            arena_push(arena, *files, count, collection->codecs[j].file);
        }
        for (size_t j = 0; j < collection->shards_count; j++) {
            const shard_entry_t *shard = &collection->shards[j];
            for (size_t k = 0; k < shard->segments_count; k++) {
                arena_push(arena, *files, count, shard->segments[k].file);
                if (shard->segments[k].deletions.name.size) {
                    arena_push(arena, *files, count, shard->segments[k].deletions);
                }
            }
        }
    }
    return count;
}

status_t snapshot_refresh_collections(snapshot_t **snapshot, store_t *store, const slice_t *names,
                                      size_t count, failure_t *err) {
    uint64_t version = *snapshot ? snapshot_manifest(*snapshot)->version : 0;
    arena_t arena = {0};
    manifest_t whole;
    bool failed = manifest_find_newest(store, version, &version, err) ||
                  manifest_read(&whole, store, version, &arena, err);
    if (!failed) {
        manifest_t part = whole;
        part.collections = NULL;
        part.collections_count = part.verdicts_count = 0;
        for (size_t i = 0; i < count; i++) {
            const collection_entry_t *collection = manifest_collection(&whole, names[i]);
            if (collection) {
                arena_push(&arena, part.collections, part.collections_count, *collection);
            }
        }
        snapshot_t *earlier = *snapshot;
        *snapshot = snapshot_new(store, &part, earlier);
        snapshot_release(&earlier);
    }
    arena_free(&arena);
    return failed ? failure_code(err) : STATUS_OK;
}
