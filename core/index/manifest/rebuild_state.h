/* What a manifest says about a collection's rebuild. core/index/rebuild does the work. */
#pragma once

#include "core/index/manifest/manifest.h"

/* NULL if there is none. */
static inline const rebuild_t *collection_running_rebuild(const collection_entry_t *collection) {
    return collection->rebuild_count ? collection->rebuild : NULL;
}

/* Whether a rebuild is running, or stale segments call for one. */
bool rebuild_is_due(const collection_entry_t *collection);

/* Adds the names of the segments that are sources of the rebuild, which may be NULL. */
void rebuild_add_sources(const rebuild_t *rebuild, intern_t *names);
/* A copy of the shard without the segments that have these names. */
shard_entry_t shard_without(const shard_entry_t *shard, const intern_t *names, arena_t *arena);

typedef struct {
    uint64_t done;
    uint64_t total;
} rebuild_progress_t;

/* In live documents. It is an estimate while they are being deleted. */
rebuild_progress_t rebuild_progress(const collection_entry_t *collection);

/* For an entry that is brought back from an earlier version, in the place of `current` (which may
 * be NULL). No rebuild runs in it, and no merge or rebuild that was prepared before will fit it. */
void rebuild_reset(collection_entry_t *restored, const collection_entry_t *current);
