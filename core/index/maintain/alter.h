/* Alterations and the rebuilding of stale segments, each step prepared as a change. */
#pragma once

#include "core/index/commit/change.h"
#include "core/index/rebuild/rebuild.h"

/* Prepares the next step towards `wanted`, which is `conflict` while another alteration runs. With
 * NULL, it is the next step of the rebuild that is running or due. The step is STEP_NONE if there
 * is nothing to do. A document that does not fit is the failure of a first step; a later one
 * becomes a step that stops the rebuild, so that whoever waits for it learns why.
 *
 * `collection` is from `base`. The change borrows nothing, and a failure leaves no new file. */
MUST_CHECK status_t rebuild_prepare(change_t *out, store_t *store, const snapshot_t *base,
                                    const collection_entry_t *collection,
                                    const alteration_t *wanted, size_t step_bytes, arena_t *arena,
                                    failure_t *err);

/* Whether the rebuild, which may be NULL, is for this alteration. */
bool rebuild_is_for(const rebuild_t *rebuild, const alteration_t *alteration);

/* Tells how an alteration stands, of which a step was committed after the collection had had
 * `alterations`. It is `done` or still running, or else this fails with what stopped it. */
MUST_CHECK status_t alteration_check(const alteration_t *alteration, uint64_t alterations,
                                     const collection_entry_t *collection, bool *done,
                                     failure_t *err);
