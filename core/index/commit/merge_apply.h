/* Commits a merge that was prepared from an earlier version. */
#pragma once

#include "core/index/commit/transaction.h"
#include "core/index/merge/merge.h"

/* Swaps the outputs in, as the first edit of a transaction. Rows that have died since stay dead,
 * segments that have been added are kept (and recut, for a new number of shards), and a group that
 * another order has overtaken is dropped. It reads no file of the version that the order was
 * prepared from. If the collection has since been resharded, or has let go of an assumed codec, it
 * is `conflict`. */
MUST_CHECK status_t merge_apply(transaction_t *transaction, slice_t collection,
                                const prepared_merge_t *order, failure_t *err);
