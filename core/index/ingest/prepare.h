/* Does the slow part of a write ahead of its commit, without the lease: embedding its documents,
 * building their segments in bounded memory, sorting the ids that it deletes, rebuilding the
 * collection for a field that it widens, and bringing back the
 * files that it restores. */
#pragma once

#include "core/index/commit/change.h"
#include "core/io/store/store.h"

/* Whether a packed change is of the kind that can be prepared. */
static inline bool change_is_preparable(const change_t *change) {
    bool has_lists = change_has_documents(change) || change->packed.delete_ids.size;
    return (has_lists || change->restore) && !change->packed.schema.size && !change->replace &&
           !change->drop && !change->addition.shards_count && !change_is_maintenance(change);
}

/* Turns such a change into an equivalent one whose documents are in the store as segments. `out`
 * borrows from `change`. If the change repeats an idempotency key, nothing is built, and `known` is
 * the first outcome; otherwise `known` is all zeros.
 *
 * It fails as the commit would have, or as `overloaded` if it is worth another try, or if the
 * change `may_defer` and patches large documents or widens a large collection. A failure leaves no
 * new file. `*version` is the newest version that the caller knows of, or 0, and is brought up to
 * date. */
MUST_CHECK status_t change_prepare(change_t *out, outcome_t *known, store_t *store,
                                   uint64_t *version, const change_t *change, arena_t *arena,
                                   failure_t *err);
