/* Adds a change's prebuilt segments, its `addition`, to a collection. */
#pragma once

#include "core/index/commit/change.h"
#include "core/index/commit/pending.h"

/* The new documents replace those with the same ids, and are counted in `outcome`. It is `expired`
 * if one of the new files has gone. The hash of each replaced document is added to any `digest`. */
MUST_CHECK status_t addition_apply(transaction_t *transaction, pending_t *pending,
                                   collection_entry_t *collection, const change_t *change,
                                   outcome_t *outcome, digest_t *digest, failure_t *err);

/* Deletes the documents whose ids are in a sorted msgpack array, and counts them in `deleted`. */
MUST_CHECK status_t addition_delete_sorted(transaction_t *transaction, pending_t *pending,
                                           const collection_entry_t *collection, bytes_t ids,
                                           uint64_t *deleted, failure_t *err);

/* `expired` if one of the change's own files that its addition or its widening needs has left the
 * store. */
MUST_CHECK status_t addition_check_files(store_t *store, const change_t *change, arena_t *arena,
                                         failure_t *err);
