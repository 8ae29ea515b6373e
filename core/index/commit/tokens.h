/* Checks that the token that asked for some work is still in COLLECTION_TOKENS; a revoked one is
 * `unauthorized`. `token` is an id. It is empty, and passes, if no stored token was used. */
#pragma once

#include "core/index/commit/pending.h"

/* Checks in the version that is being drafted. */
MUST_CHECK status_t tokens_require(transaction_t *transaction, pending_t *pending, slice_t token,
                                   failure_t *err);

/* Checks in the newest version. `*tokens` is the caller's cache: NULL at first; release it. */
MUST_CHECK status_t tokens_require_newest(snapshot_t **tokens, store_t *store, slice_t token,
                                          failure_t *err);
