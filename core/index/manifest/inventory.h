/* The part of a version that a job has to cover. */
#pragma once

#include "core/index/manifest/snapshot.h"

/* Leaves only the named collection in the manifest; an empty name leaves all. Fails as
 * manifest_require does. */
MUST_CHECK status_t manifest_narrow(manifest_t *manifest, slice_t collection, failure_t *err);

/* Lists the entry of every file that the manifest needs, and returns their count. */
size_t manifest_file_entries(const manifest_t *manifest, file_entry_t **files, arena_t *arena);

/* Replaces `*snapshot` (which may be NULL) with one of the newest version that has only the named
 * collections, so that no other's files are opened. A failure leaves it alone. */
MUST_CHECK status_t snapshot_refresh_collections(snapshot_t **snapshot, store_t *store,
                                                 const slice_t *names, size_t count,
                                                 failure_t *err);
