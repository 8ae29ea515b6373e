/* Checkpoints keep manifests small. A manifest names a chain of them, and holds only a delta
 * (catalog.h) against the catalog that the chain leads to. Each checkpoint is a file with a delta
 * against the one before it. */
#pragma once

#include "core/index/manifest/catalog.h"
#include "core/io/store/store.h"

/* Sets the manifest's catalog: that of its `checkpoints`, with `delta` (which may be NULL) applied.
 * A checkpoint that this process holds already is not read again. Damage is `corrupt`. */
MUST_CHECK status_t checkpoints_load(manifest_t *manifest, const value_t *delta, store_t *store,
                                     arena_t *arena, failure_t *err);

/* Gives the delta with which a manifest that has no edits is to be stored, and sets its
 * `checkpoints`. If the delta would be large, it first goes into a new checkpoint, whose name is
 * `added`; otherwise that is empty. The checkpoints of another store are never used. */
MUST_CHECK status_t checkpoints_save(manifest_t *manifest, store_t *store, value_t *delta,
                                     slice_t *added, arena_t *arena, failure_t *err);

/* Reads the manifest's checkpoints from the store again. If one is damaged, this process's next
 * commit starts a new chain from the collections that it has in memory. */
void checkpoints_verify(const manifest_t *manifest, store_t *store);

/* Makes the arena hold a reference to a checkpoint, which may be NULL, and returns it. */
struct checkpoint *checkpoint_hold(struct checkpoint *checkpoint, arena_t *arena);
