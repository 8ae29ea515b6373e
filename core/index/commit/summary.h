/* What a version says of its own changes: the manifest's `changes`, and each collection's
 * `written`. */
#pragma once

#include "core/index/commit/change.h"
#include "core/index/commit/transaction.h"

/* Notes a change that has been applied, and will not be rolled back. `before` is the schema that
 * its collection had, or NULL if it was missing. A change that made no difference is not noted. */
void summary_add(transaction_t *transaction, const change_t *change, const outcome_t *outcome,
                 const schema_t *before);
