/* Commits a merge that was prepared from an earlier version. */
#pragma once

#include "core/index/commit/transaction.h"
#include "core/index/merge/merge.h"

/* Swaps the outputs in, as the first edit of a transaction, and reads no file of the older version.
 * Rows deleted since stay deleted, segments added since are kept (and resharded, if the merge
 * reshards), and a group whose sources another merge has taken is dropped. It is `conflict` if the
 * collection has since been resharded, altered or restored, or has dropped an assumed codec. */
MUST_CHECK status_t merge_apply(transaction_t *transaction, slice_t collection,
                                const prepared_merge_t *merge, failure_t *err);

/* Deletes the rows of the group's outputs, which lie in `shards` shards, whose ids are no longer
 * live in `sources`: those of its sources that the collection still has, as they are now. */
MUST_CHECK status_t merge_carry_over_deletes(transaction_t *transaction, const merge_group_t *group,
                                             const shard_entry_t *sources, size_t shards,
                                             failure_t *err);
