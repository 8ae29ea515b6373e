/* A snapshot opens all its files at once, so that clean-up cannot take one from under it. It shares
 * with an earlier snapshot the collections that have not changed, so a new version costs only as
 * much as its commit did. */
#include "core/index/manifest/snapshot.h"

#include <inttypes.h>

#include "core/index/manifest/catalog.h"
#include "core/index/manifest/lineage.h"

typedef struct {
    view_t *views;
    const failure_t *failure; /* NULL if every file opened */
} open_shard_t;

typedef struct {
    shared_item_t item;
    arena_t arena;
    reader_pool_t *readers;
    open_shard_t *shards;
} open_collection_t;

struct snapshot {
    atomic_size_t references;
    arena_t arena;
    manifest_t manifest;
    shared_map_t *collections; /* of open_collection_t */
    shared_map_t *partial;     /* those of them in which a shard has a failure */
    uint64_t damage_count;     /* file_damage_count before it opened anything */
    const failure_t *expiry;   /* if the version was cleaned up before its files were open */
};

static bool includes_nothing(const scope_t *scope, const collection_entry_t *collection,
                             uint32_t shard) {
    (void)scope, (void)collection, (void)shard;
    return false;
}

const scope_t NO_SHARDS = {includes_nothing};

static void close_collection(shared_item_t *item) {
    open_collection_t *open = (open_collection_t *)item;
    reader_pool_destroy(&open->readers);
    arena_free(&open->arena);
    free(open);
}

static void fail_shard(snapshot_t *self, open_collection_t *open, uint32_t shard,
                       const failure_t *failure) {
    failure_t *kept = memcpy(arena_array(&open->arena, failure_t, 1), failure, sizeof *failure);
    open->shards[shard].failure = kept;
    shared_map_put(&self->partial, &open->item);
    if (failure->code == STATUS_EXPIRED) {
        self->expiry = kept;
    }
}

static void open_shards(snapshot_t *self, open_collection_t *open, store_t *store,
                        const collection_entry_t *collection, const scope_t *scope) {
    codec_set_t *codecs = arena_array(&open->arena, codec_set_t, 1);
    bool has_codecs = false;
    for (uint32_t i = 0; i < collection->shards_count; i++) {
        failure_t err;
        if (scope && !scope->includes(scope, collection, i)) {
            failure_format(&err, STATUS_UNAVAILABLE,
                           "shard %" PRIu32 " of collection \"%.*s\" is not open here", i,
                           SLICE_ARGS(collection->name));
            fail_shard(self, open, i, &err);
            continue;
        }
        has_codecs = has_codecs ||
                     !reader_pool_codecs(open->readers, collection, codecs, &open->arena, &err);
        const shard_entry_t *entry = &collection->shards[i];
        if (!has_codecs || reader_pool_views(open->readers, entry->segments, entry->segments_count,
                                             &open->shards[i].views, &open->arena, &err)) {
            manifest_detect_expiry(store, self->manifest.version, &err);
            fail_shard(self, open, i, &err);
            continue;
        }
        for (size_t j = 0; j < entry->segments_count; j++) {
            open->shards[i].views[j].codecs = codecs;
        }
    }
}

/* The open collection borrows from its entry. Every snapshot that shares it shares that entry too.
 */
static void reopen(snapshot_t *self, store_t *store, slice_t name, const scope_t *scope) {
    const collection_entry_t *collection = catalog_get(self->manifest.catalog, name);
    if (!collection) {
        shared_map_remove(&self->collections, name);
        return;
    }
    open_collection_t *open = zalloc(sizeof *open);
    open->item.key = collection->name;
    open->item.destroy = close_collection;
    open->readers = reader_pool_new(store);
    open->shards = arena_array(&open->arena, open_shard_t, collection->shards_count);
    shared_map_put(&self->collections, &open->item);
    open_shards(self, open, store, collection, scope);
}

static bool may_have_new_damage(const snapshot_t *snapshot) {
    return snapshot->damage_count != file_damage_count();
}

collections_t snapshot_damaged_collections(const snapshot_t *snapshot, arena_t *arena) {
    const shared_map_t *suspects =
        may_have_new_damage(snapshot) ? snapshot->collections : snapshot->partial;
    slice_t *names;
    size_t count = shared_map_differences(suspects, NULL, &names, arena);
    collections_t damaged = {0};
    for (size_t i = 0; i < count; i++) {
        const shared_item_t *open = shared_map_get(suspects, names[i]);
        if (shared_map_get(snapshot->partial, names[i]) ||
            reader_pool_has_damage(((const open_collection_t *)open)->readers)) {
            arena_push(arena, damaged.items, damaged.count,
                       catalog_get(snapshot->manifest.catalog, names[i]));
        }
    }
    return damaged;
}

snapshot_t *snapshot_of_manifest(const manifest_t *manifest) {
    snapshot_t *self = zalloc(sizeof *self);
    *self = (snapshot_t){.references = 1, .damage_count = file_damage_count()};
    self->manifest = manifest_copy(manifest, &self->arena);
    return self;
}

static snapshot_t *open_files(store_t *store, const manifest_t *manifest, const scope_t *scope,
                              const snapshot_t *earlier) {
    snapshot_t *self = snapshot_of_manifest(manifest);
    earlier = scope ? NULL : earlier;
    self->collections = earlier ? shared_map_retain(earlier->collections) : NULL;
    const shared_map_t *before = earlier ? earlier->manifest.catalog : NULL;
    arena_t arena = {0};
    slice_t *changed;
    size_t count = shared_map_differences(self->manifest.catalog, before, &changed, &arena);
    collections_t damaged =
        earlier ? snapshot_damaged_collections(earlier, &arena) : (collections_t){0};
    for (size_t i = 0; i < count; i++) {
        reopen(self, store, changed[i], scope);
    }
    for (size_t i = 0; i < damaged.count; i++) { /* it may have been repaired */
        if (catalog_get(self->manifest.catalog, damaged.items[i]->name) == damaged.items[i]) {
            reopen(self, store, damaged.items[i]->name, scope);
        }
    }
    arena_free(&arena);
    return self;
}

snapshot_t *snapshot_new(store_t *store, const manifest_t *manifest, const snapshot_t *earlier) {
    return open_files(store, manifest, NULL, earlier);
}

static status_t check_history(const store_t *store, const manifest_t *found,
                              const manifest_t *earlier, failure_t *err) {
    lineage_t lineages[] = {lineage_of(found), lineage_of(earlier)};
    return lineage_check(store, &lineages[0], &lineages[1], err)
               ? failure_wrap(err, "%s", store->location)
               : STATUS_OK;
}

status_t snapshot_open_version(snapshot_t **out, store_t *store, uint64_t version,
                               const scope_t *scope, const snapshot_t *earlier, failure_t *err) {
    if (!scope && earlier && !earlier->partial && version == earlier->manifest.version &&
        !may_have_new_damage(earlier)) {
        *out = snapshot_retain((snapshot_t *)earlier);
        return STATUS_OK;
    }
    arena_t arena = {0};
    manifest_t manifest;
    if (manifest_read(&manifest, store, version, &arena, err) ||
        (earlier && check_history(store, &manifest, &earlier->manifest, err))) {
        arena_free(&arena);
        return failure_code(err);
    }
    snapshot_t *self = open_files(store, &manifest, scope, earlier);
    arena_free(&arena);
    if (self->expiry) {
        *err = *self->expiry;
        snapshot_release(&self);
        return failure_code(err);
    }
    *out = self;
    return STATUS_OK;
}

/* A version expires only once there is a later one, so each retry opens a later version. */
status_t snapshot_open(snapshot_t **out, store_t *store, const snapshot_t *earlier,
                       failure_t *err) {
    uint64_t known = earlier ? earlier->manifest.version : 0;
    for (uint64_t expired = 0;;) {
        uint64_t version;
        TRY(manifest_find_newest(store, known, &version, err));
        if (version < known) {
            failure_format(err, STATUS_MISMATCH,
                           "%s has gone back from version %" PRIu64 " to %" PRIu64, store->location,
                           known, version);
            return lineage_advise_recovery(store, err);
        }
        status_t status = snapshot_open_version(out, store, version, NULL, earlier, err);
        if (status != STATUS_EXPIRED || version <= expired) {
            return status;
        }
        expired = version;
    }
}

status_t snapshot_refresh(snapshot_t **snapshot, store_t *store, failure_t *err) {
    snapshot_t *newest = NULL;
    TRY(snapshot_open(&newest, store, *snapshot, err));
    snapshot_release(snapshot);
    *snapshot = newest;
    return STATUS_OK;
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
        part.catalog = NULL;
        part.verdicts_count = 0;
        for (size_t i = 0; i < count; i++) {
            const collection_entry_t *collection = manifest_collection(&whole, names[i]);
            if (collection) {
                *manifest_edit(&part, names[i], &arena) = *collection;
            }
        }
        snapshot_t *earlier = *snapshot;
        *snapshot = snapshot_new(store, &part, earlier);
        snapshot_release(&earlier);
    }
    arena_free(&arena);
    return failed ? failure_code(err) : STATUS_OK;
}

snapshot_t *snapshot_retain(snapshot_t *snapshot) {
    atomic_fetch_add(&snapshot->references, 1);
    return snapshot;
}

void snapshot_release(snapshot_t **snapshot) {
    snapshot_t *self = *snapshot;
    *snapshot = NULL;
    if (self && atomic_fetch_sub(&self->references, 1) == 1) {
        shared_map_release(&self->partial);
        shared_map_release(&self->collections);
        arena_free(&self->arena);
        free(self);
    }
}

const manifest_t *snapshot_manifest(const snapshot_t *snapshot) {
    return &snapshot->manifest;
}

status_t snapshot_shard(const snapshot_t *snapshot, const collection_entry_t *collection,
                        uint32_t shard, const view_t **views, failure_t *err) {
    assert(collection == catalog_get(snapshot->manifest.catalog, collection->name) &&
           shard < collection->shards_count);
    const shared_item_t *found = shared_map_get(snapshot->collections, collection->name);
    const open_shard_t *open = &((const open_collection_t *)found)->shards[shard];
    if (open->failure) {
        *err = *open->failure;
        return failure_code(err);
    }
    *views = open->views;
    return STATUS_OK;
}
