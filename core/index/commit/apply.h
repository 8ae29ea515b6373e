/* What one change does to a transaction. */
#pragma once

#include "core/index/commit/change.h"
#include "core/index/commit/upsert.h"

/* Adds its counts to `outcome`. After a failure the caller rolls back. A filter, a merge or a
 * rename sees only segments, so the caller first flushes the collection's pending documents. */
MUST_CHECK status_t change_apply(transaction_t *transaction, pending_t *pending,
                                 const change_t *change, outcome_t *outcome, failure_t *err);

/* The same, for a transaction that will not be committed. It does not rebuild the collection's
 * segments if the change widens a field. */
MUST_CHECK status_t change_try(transaction_t *transaction, pending_t *pending,
                               const change_t *change, outcome_t *outcome, failure_t *err);

/* Only adds the patched documents of a prepared change. `digest` is as for addition_apply. */
MUST_CHECK status_t change_apply_patched(const document_writer_t *writer, const change_t *change,
                                         outcome_t *outcome, digest_t *digest, failure_t *err);

/* A hash of the collection's entry, to detect changes to it. It is 0 only for NULL. */
digest_t change_digest_collection(const collection_entry_t *collection);
