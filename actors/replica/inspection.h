/* How a copier polls the node's store or mirror. These calls may block. */
#pragma once

#include "core/index/replicate/mirror.h"
#include "proto/fleet_messages.h"

/* `journal` is NULL for the fleet in one process, whose polls do not read new manifests. */
store_polled_t inspect_store(store_t *store, const char *journal, const poll_store_t *request,
                             arena_t *arena);
store_polled_t inspect_mirror(store_t *mirror, arena_t *arena);

/* Like lineage_check. If the two lineages are too far apart to tell, it compares `known` with the
 * manifest of the same number, from the store or, for a mirror, from its sources. */
MUST_CHECK status_t inspect_ancestry(const mirror_t *mirror, const lineage_t *found,
                                     const lineage_t *known, failure_t *err);
