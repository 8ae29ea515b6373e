/* Whether the token that asked for some work is still in COLLECTION_TOKENS. Tokens are named by
 * their ids, and an empty id, for work that no stored token asked for, always passes. One that is
 * gone is `unauthorized`. */
#pragma once

#include "core/index/commit/pending.h"

/* In a version that is being drafted. */
MUST_CHECK status_t tokens_require(transaction_t *transaction, pending_t *pending, slice_t token,
                                   failure_t *err);

/* In the newest version. `*tokens` is the caller's cache: NULL at first, and to be released. */
MUST_CHECK status_t tokens_require_newest(snapshot_t **tokens, store_t *store, slice_t token,
                                          failure_t *err);
