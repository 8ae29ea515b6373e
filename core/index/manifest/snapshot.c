/* A snapshot opens all its files at once, so that clean-up cannot take one from under it. */
#include "core/index/manifest/snapshot.h"

#include <inttypes.h>

#include "core/index/manifest/lineage.h"

typedef struct {
    view_t *views;
    const failure_t *failure; /* NULL if every file opened */
} open_shard_t;

struct snapshot {
    atomic_size_t references;
    arena_t arena;
    manifest_t manifest;
    reader_pool_t *readers;
    open_shard_t **shards;   /* by collection, then by shard */
    bool whole;              /* no shard has a failure */
    const failure_t *expiry; /* if the version was cleaned up before its files were open */
};

static bool includes_nothing(const scope_t *scope, const collection_entry_t *collection,
                             uint32_t shard) {
    (void)scope, (void)collection, (void)shard;
    return false;
}

const scope_t NO_SHARDS = {includes_nothing};

/* Clean-up removes a manifest before its files. So if the manifest is there, the file is lost. */
status_t snapshot_detect_expiry(store_t *store, uint64_t version, failure_t *err) {
    arena_t arena = {0};
    manifest_t manifest;
    failure_t absence;
    if (manifest_read(&manifest, store, version, &arena, &absence) == STATUS_EXPIRED) {
        *err = absence;
    }
    arena_free(&arena);
    return failure_code(err);
}

static void fail_shard(snapshot_t *self, open_shard_t *shard, const failure_t *failure) {
    shard->failure = memcpy(arena_array(&self->arena, failure_t, 1), failure, sizeof *failure);
    self->whole = false;
    if (failure->code == STATUS_EXPIRED) {
        self->expiry = shard->failure;
    }
}

static open_shard_t *open_collection(snapshot_t *self, store_t *store,
                                     const collection_entry_t *collection, const scope_t *scope) {
    open_shard_t *shards = arena_array(&self->arena, open_shard_t, collection->shards_count);
    codec_set_t *codecs = arena_array(&self->arena, codec_set_t, 1);
    bool has_codecs = false;
    for (uint32_t i = 0; i < collection->shards_count; i++) {
        failure_t err;
        if (scope && !scope->includes(scope, collection, i)) {
            failure_format(&err, STATUS_UNAVAILABLE,
                           "shard %" PRIu32 " of collection \"%.*s\" is not open here", i,
                           SLICE_ARGS(collection->name));
            fail_shard(self, &shards[i], &err);
            continue;
        }
        has_codecs = has_codecs ||
                     !reader_pool_codecs(self->readers, collection, codecs, &self->arena, &err);
        const shard_entry_t *entry = &collection->shards[i];
        if (!has_codecs || reader_pool_views(self->readers, entry->segments, entry->segments_count,
                                             &shards[i].views, &self->arena, &err)) {
            snapshot_detect_expiry(store, self->manifest.version, &err);
            fail_shard(self, &shards[i], &err);
            continue;
        }
        for (size_t j = 0; j < entry->segments_count; j++) {
            shards[i].views[j].codecs = codecs;
        }
    }
    return shards;
}

/* Takes over the arena that the manifest lives in. */
static snapshot_t *open_files(store_t *store, manifest_t manifest, arena_t arena,
                              const scope_t *scope, const snapshot_t *earlier) {
    snapshot_t *self = zalloc(sizeof *self);
    *self = (snapshot_t){.references = 1, .arena = arena, .manifest = manifest, .whole = true};
    self->readers = reader_pool_new(store, earlier ? earlier->readers : NULL);
    self->shards = arena_array(&self->arena, open_shard_t *, manifest.collections_count);
    for (size_t i = 0; i < manifest.collections_count; i++) {
        self->shards[i] = open_collection(self, store, &manifest.collections[i], scope);
    }
    return self;
}

snapshot_t *snapshot_new(store_t *store, const manifest_t *manifest, const snapshot_t *earlier) {
    arena_t arena = {0};
    manifest_t copy;
    record_clone(manifest_record(), &copy, manifest, &arena);
    return open_files(store, copy, arena, NULL, earlier);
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
    if (!scope && earlier && earlier->whole && version == earlier->manifest.version &&
        !reader_pool_has_damage(earlier->readers)) {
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
    snapshot_t *self = open_files(store, manifest, arena, scope, earlier);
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

snapshot_t *snapshot_retain(snapshot_t *snapshot) {
    atomic_fetch_add(&snapshot->references, 1);
    return snapshot;
}

void snapshot_release(snapshot_t **snapshot) {
    snapshot_t *self = *snapshot;
    *snapshot = NULL;
    if (self && atomic_fetch_sub(&self->references, 1) == 1) {
        reader_pool_destroy(&self->readers);
        arena_free(&self->arena);
        free(self);
    }
}

const manifest_t *snapshot_manifest(const snapshot_t *snapshot) {
    return &snapshot->manifest;
}

const reader_pool_t *snapshot_reader_pool(const snapshot_t *snapshot) {
    return snapshot->readers;
}

status_t snapshot_shard(const snapshot_t *snapshot, const collection_entry_t *collection,
                        uint32_t shard, const view_t **views, failure_t *err) {
    size_t position = (size_t)(collection - snapshot->manifest.collections);
    assert(position < snapshot->manifest.collections_count && shard < collection->shards_count);
    const open_shard_t *open = &snapshot->shards[position][shard];
    if (open->failure) {
        *err = *open->failure;
        return failure_code(err);
    }
    *views = open->views;
    return STATUS_OK;
}
