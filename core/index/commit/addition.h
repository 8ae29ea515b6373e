/* Adding the segments that a change brings prebuilt. */
#pragma once

#include "core/index/commit/change.h"
#include "core/index/commit/pending.h"

/* Their documents replace those with the same ids, and are counted in `outcome`. It is `expired` if
 * one of their files has gone.
 * Unless `digest` is NULL, the hash of each stored document that it replaces is added to that. */
MUST_CHECK status_t addition_apply(transaction_t *transaction, pending_t *pending,
                                   collection_entry_t *collection, const change_t *change,
                                   outcome_t *outcome, digest_t *digest, failure_t *err);

/* Deletes the documents with these ids by the same join, and adds their number. `ids` is an array
 * in msgpack, in byte order. */
MUST_CHECK status_t addition_delete_sorted(transaction_t *transaction, pending_t *pending,
                                           const collection_entry_t *collection, bytes_t ids,
                                           uint64_t *deleted, failure_t *err);
