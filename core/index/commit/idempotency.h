/* Idempotency keys. Each is kept for at least a day, with a hash of its change and the outcome. */
#pragma once

#include "core/index/commit/change.h"
#include "core/index/commit/pending.h"

enum { IDEMPOTENCY_KEPT_S = 24 * 3600, IDEMPOTENCY_SWEPT_EVERY_S = 3600 };

/* Hashes what the user asked for in an opened change, leaving out whatever differs in a retry. */
int64_t idempotency_digest(const change_t *change);

/* Looks up the key of an opened change. If it is `known`, `outcome` is that of its first use. A key
 * that was used for a different change is a `conflict`. */
MUST_CHECK status_t idempotency_find(transaction_t *transaction, pending_t *pending,
                                     const change_t *change, bool *known, outcome_t *outcome,
                                     failure_t *err);
/* Stores the key, and now and then deletes old ones. After a failure the caller rolls back. */
MUST_CHECK status_t idempotency_record(transaction_t *transaction, pending_t *pending,
                                       const change_t *change, const outcome_t *outcome,
                                       failure_t *err);
