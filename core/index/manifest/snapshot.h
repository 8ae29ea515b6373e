/* One version of a database with its files open. Immutable, reference-counted and thread-safe. */
#pragma once

#include "core/index/manifest/reader_pool.h"

typedef struct snapshot snapshot_t;

/* Opens the newest version, sharing the collections that `earlier` (which may be NULL) has open. */
MUST_CHECK status_t snapshot_open(snapshot_t **out, store_t *store, const snapshot_t *earlier,
                                  failure_t *err);

/* Selects the shards to open. It is used only during the call that it is passed to. */
typedef struct scope {
    bool (*includes)(const struct scope *self, const collection_entry_t *collection,
                     uint32_t shard);
} scope_t;

/* For a transaction that opens the few files that it needs by itself. */
extern const scope_t NO_SHARDS;

/* Opens a given version, with the failures of manifest_read. It is also `expired` if clean-up
 * removes it meanwhile. The files of shards outside `scope` (NULL for all) are never opened, and
 * snapshot_shard fails for those shards as `unavailable`. */
MUST_CHECK status_t snapshot_open_version(snapshot_t **out, store_t *store, uint64_t version,
                                          const scope_t *scope, const snapshot_t *earlier,
                                          failure_t *err);

/* Replaces `*snapshot` (which may be NULL) with the newest version. A failure leaves it alone. */
MUST_CHECK status_t snapshot_refresh(snapshot_t **snapshot, store_t *store, failure_t *err);
/* Like snapshot_refresh, but opens only the named collections. */
MUST_CHECK status_t snapshot_refresh_collections(snapshot_t **snapshot, store_t *store,
                                                 const slice_t *names, size_t count,
                                                 failure_t *err);
/* Opens the files of a manifest that the caller already has. The manifest is copied. */
snapshot_t *snapshot_new(store_t *store, const manifest_t *manifest, const snapshot_t *earlier);
/* A snapshot that opens nothing, and serves only to share a copy of the manifest. */
snapshot_t *snapshot_of_manifest(const manifest_t *manifest);
snapshot_t *snapshot_retain(snapshot_t *snapshot);
void snapshot_release(snapshot_t **snapshot);

const manifest_t *snapshot_manifest(const snapshot_t *snapshot);

/* The collections in which a shard is not open, or a reader has met damage. */
collections_t snapshot_damaged_collections(const snapshot_t *snapshot, arena_t *arena);

/* One view for each of the shard's segments, in the manifest's order. `collection` is from this
 * snapshot's manifest. A file that could not be opened fails here, and only for its own shard. */
MUST_CHECK status_t snapshot_shard(const snapshot_t *snapshot, const collection_entry_t *collection,
                                   uint32_t shard, const view_t **views, failure_t *err);
