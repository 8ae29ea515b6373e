/* Commits the steps of a rebuild, and fits to an altered collection what was built before. */
#pragma once

#include "core/index/commit/change.h"
#include "core/index/commit/transaction.h"

/* Like a merge, a step is the first edit of its transaction. It is `conflict` if the collection's
 * rebuild has moved on since it was prepared, or if the schema has changed other than by inference.
 * The switch rebuilds the few segments that were written meanwhile, and carries over the deletes.
 */
MUST_CHECK status_t rebuild_apply(transaction_t *transaction, collection_entry_t *collection,
                                  const rebuild_step_t *step, failure_t *err);

/* Puts the outputs of a rebuild that has caught up in the place of its sources, and carries over
 * the deletes, pending ones included. */
MUST_CHECK status_t rebuild_switch(transaction_t *transaction, collection_entry_t *collection,
                                   const rebuild_t *rebuild, failure_t *err);

/* Gives prebuilt segments the alteration that the collection has had since they were built, as if
 * they had been committed just before it. It is `conflict` if it has had several, or if that would
 * keep the committer long. The addition's old lists are not written to. */
MUST_CHECK status_t rebuild_addition(staged_files_t *staged, collection_entry_t *addition,
                                     const collection_entry_t *collection, failure_t *err);

/* Builds prebuilt segments again under `schema`, which has been merged with theirs. It is for a
 * write that lost a race to choose the title or a field's type, and it takes as long as building
 * them did. */
MUST_CHECK status_t rebuild_addition_under(staged_files_t *staged, collection_entry_t *addition,
                                           const schema_t *schema, failure_t *err);
