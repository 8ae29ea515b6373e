/* Completes a write that has widened inferred fields, in the same transaction. */
#pragma once

#include "core/index/commit/change.h"
#include "core/index/commit/upsert.h"

/* Parses the pending documents again, under the collection's present schema. */
MUST_CHECK status_t widening_fit_pending(const document_writer_t *writer, failure_t *err);

/* Rebuilds the segments that the collection had `before` the change, if its schema has widened
 * since. The change may bring most of that work along. If much is left, a change that `may_defer`
 * is deferred; for any other, the committer does it all. */
MUST_CHECK status_t widening_fit_segments(transaction_t *transaction,
                                          collection_entry_t *collection,
                                          const collection_entry_t *before, const change_t *change,
                                          failure_t *err);

/* Adds the fields that a finished input widens in `stored`, with their causes. */
void widening_note(widened_fields_t *noted, const schema_t *stored, const input_t *input,
                   arena_t *arena);
/* Lists in the outcome the fields that have widened since `before`, with the causes in `noted`. */
void widening_report(outcome_t *outcome, const schema_t *before, const schema_t *after,
                     const widened_fields_t *noted, arena_t *arena);
