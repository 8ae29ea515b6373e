/* The stored documents that the actions of a bulk file look at, in one version of a collection. */
#pragma once

#include "core/index/commit/transaction.h"
#include "core/input/stored_documents.h"
#include "core/segment/stored.h"

typedef struct {
    stored_documents_t documents;
    bool was_read; /* so the ingest holds only as long as the collection stays as it is */

    store_t *store;
    const manifest_t *manifest;
    const collection_entry_t *collection;
    transaction_t transaction; /* which is never committed; open once `reader` is set */
    snapshot_t *snapshot;
    document_reader_t *reader;
    arena_t arena;
} collection_reader_t;

/* Opens no file until a document is fetched. `collection` is of the manifest, or else NULL. */
collection_reader_t collection_reader_of(store_t *store, const manifest_t *manifest,
                                         const collection_entry_t *collection);
void collection_reader_close(collection_reader_t *reader);
