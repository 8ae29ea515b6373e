/* Idempotency keys: each with a hash of its change and the outcome, for at least a day. */
#pragma once

#include "core/index/commit/change.h"
#include "core/index/commit/pending.h"

enum { IDEMPOTENCY_KEPT_S = 24 * 3600, IDEMPOTENCY_SWEPT_EVERY_S = 3600 };

/* Of what the user asked for in an opened change, and nothing that a retry would say otherwise. */
int64_t idempotency_digest(const change_t *change);

/* The change is opened, and has a key. If it is `known`, `outcome` is the first one; and if it was
 * used for another change, that is a `conflict`. */
MUST_CHECK status_t idempotency_find(transaction_t *transaction, pending_t *pending,
                                     const change_t *change, bool *known, outcome_t *outcome,
                                     failure_t *err);
/* Also forgets old keys now and then. A failure leaves edits behind, for the caller to undo. */
MUST_CHECK status_t idempotency_record(transaction_t *transaction, pending_t *pending,
                                       const change_t *change, const outcome_t *outcome,
                                       failure_t *err);
