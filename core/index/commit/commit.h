/* Group commit: many changes become one version. */
#pragma once

#include "core/index/commit/change.h"
#include "core/index/manifest/snapshot.h"

/* Applies the first `*decided` (at least one) of the changes, in order, as one version, and returns
 * once that is durable. Each gets a result; one that fails leaves no trace and fails no other. The
 * files of decided changes that the version does not need are removed. `newest` is the caller's
 * snapshot (NULL at first), and is brought up to date.
 *
 * If nothing is altered no version is made, unless `record_failures` asks for one, so that other
 * processes can read the results in it. With no changes at all, that only records `generation`.
 *
 * A failure of the call decides nothing and removes none of the changes' files. It is `conflict` if
 * the newest version has a higher generation. After `incomplete` the version may have been made. */
MUST_CHECK status_t changes_commit(store_t *store, snapshot_t **newest, uint64_t generation,
                                   const change_t *changes, size_t count, bool record_failures,
                                   size_t *decided, change_result_t *results, arena_t *arena,
                                   failure_t *err);
