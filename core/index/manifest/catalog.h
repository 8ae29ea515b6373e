/* A catalog is the collections of one version, as a shared_map_t from their names to their entries.
 * Versions share the entries that they have in common.
 *
 * It is stored as *deltas*: JSON that turns one catalog into another. docs/format.md has their
 * form. */
#pragma once

#include "core/base/shared_map.h"
#include "core/index/manifest/manifest.h"

/* NULL if there is none. */
const collection_entry_t *catalog_get(const shared_map_t *catalog, slice_t name);
/* Stores a copy of the entry, or removes its collection if it has no shards. Returns false, and
 * leaves the catalog alone, if it says the same already. */
bool catalog_put(shared_map_t **catalog, const collection_entry_t *entry);

/* The result borrows from both catalogs. */
value_t catalog_delta(const shared_map_t *from, const shared_map_t *to, arena_t *arena);
/* `corrupt` if the delta, or a collection that it leads to, makes no sense. */
MUST_CHECK status_t catalog_apply(shared_map_t **catalog, const value_t *delta, failure_t *err);
