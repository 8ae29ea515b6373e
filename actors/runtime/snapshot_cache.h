/* The snapshots that a node's replica has published, for its scanners to borrow, and their
 * manifests for its coordinators. It is the only thing that actors share, and any thread may use
 * it. */
#pragma once

#include "core/index/manifest/snapshot.h"

typedef struct snapshot_cache snapshot_cache_t;

snapshot_cache_t *snapshot_cache_new(void);
void snapshot_cache_destroy(snapshot_cache_t **cache);

/* A new reference, or NULL. */
snapshot_t *snapshot_cache_borrow(snapshot_cache_t *cache, uint64_t version, int64_t now_ns);

/* Takes a reference of its own. If the cache is full, the snapshot longest unused makes room. */
void snapshot_cache_put(snapshot_cache_t *cache, snapshot_t *snapshot, int64_t now_ns);

/* Copies the manifest of a snapshot that is here, or one that was put by itself. */
bool snapshot_cache_get_manifest(snapshot_cache_t *cache, uint64_t version, int64_t now_ns,
                                 manifest_t *out, arena_t *arena);
/* Keeps a copy, for a coordinator that needs a version which this node need not open. */
void snapshot_cache_put_manifest(snapshot_cache_t *cache, const manifest_t *manifest,
                                 int64_t now_ns);

/* Drops the snapshots not borrowed since `since_ns`, except that of `kept_version`. Returns whether
 * any other snapshot remains. */
bool snapshot_cache_evict(snapshot_cache_t *cache, int64_t since_ns, uint64_t kept_version);

/* The newest version that queries may use. The replica sets it before it tells any other node. */
void snapshot_cache_set_current(snapshot_cache_t *cache, uint64_t version);
uint64_t snapshot_cache_current(const snapshot_cache_t *cache);
