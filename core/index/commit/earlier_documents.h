/* A collection's documents as an input sees them. Files are opened only when one is asked for. */
#pragma once

#include "core/index/commit/upsert.h"

/* As they are in the writer's transaction. NULL if the collection has no shards yet. */
earlier_t *earlier_in_transaction(const document_writer_t *writer);

/* As they are in `collection`, of a manifest of this `version`. NULL if `collection` is. For an
 * ingest that `replaces` them all, a document that cannot be read is missing. */
earlier_t *earlier_in_store(store_t *store, uint64_t version, const collection_entry_t *collection,
                            bool replaces);
