/* Commits a merge that was prepared from an earlier version. */
#pragma once

#include "core/index/commit/transaction.h"
#include "core/index/merge/merge.h"

/* Swaps the outputs in, as the first edit of a transaction, and reads no file of the older version.
 * Rows deleted since stay deleted, segments added since are kept (and resharded, if the merge
 * reshards), and a group whose sources another merge has taken is dropped. It is `conflict` if the
 * collection has since been resharded, or has dropped an assumed codec. */
MUST_CHECK status_t merge_apply(transaction_t *transaction, slice_t collection,
                                const prepared_merge_t *merge, failure_t *err);
