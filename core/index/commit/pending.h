/* A group's documents that are in no segment yet, by collection and id. All zeros is empty. */
#pragma once

#include "core/index/commit/transaction.h"

typedef struct {
    intern_t keys;                    /* a collection's name, a slash and an id */
    LIST(document_t *) documents;     /* by the number of the key; NULL for none */
    LIST(struct undo_entry) undo_log; /* since the last savepoint */
    buffer_t key;
} pending_t;

void pending_free(pending_t *pending);

/* NULL if there is none. */
const document_t *pending_get(pending_t *pending, slice_t collection, slice_t id);
/* Keeps a document, which lives in the transaction's arena, or with NULL removes it. Returns
 * whether there was one with that id. */
bool pending_set(pending_t *pending, slice_t collection, slice_t id, document_t *document);
/* Iterates over the collection's documents, from `*at` = 0 until NULL. It tolerates removals. */
document_t *pending_next(const pending_t *pending, slice_t collection, size_t *at);

/* As transaction_savepoint and transaction_rollback. */
void pending_savepoint(pending_t *pending);
void pending_rollback(pending_t *pending);

/* Moves the collection's documents into one new segment for each shard that has any. This cannot be
 * rolled back, so call it before a savepoint. */
MUST_CHECK status_t pending_flush(pending_t *pending, transaction_t *transaction,
                                  collection_entry_t *collection, failure_t *err);
