/* A copier's look at the node's store or mirror. It may block on either. */
#pragma once

#include "core/index/replicate/mirror.h"
#include "proto/fleet_messages.h"

/* `journal` is NULL for the fleet in one process, which leaves new manifests to its next copy. */
store_polled_t inspect_store(store_t *store, const char *journal, const poll_store_t *poll_store,
                             arena_t *arena);
store_polled_t inspect_mirror(store_t *mirror, arena_t *arena);

/* lineage_check. Where the lineages cannot tell, it compares `known` with the manifest of that
 * number which the store still has, or for a mirror, its sources. */
MUST_CHECK status_t inspect_ancestry(const mirror_t *mirror, const lineage_t *found,
                                     const lineage_t *known, failure_t *err);
