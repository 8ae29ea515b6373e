#include "core/index/ingest/collection_reader.h"

#include "core/index/commit/patch.h"

static status_t fetch(stored_documents_t *documents, slice_t id, value_t *out, arena_t *arena,
                      failure_t *err) {
    collection_reader_t *self = (collection_reader_t *)documents;
    self->was_read = true;
    *out = (value_t){0};
    if (!self->collection) {
        return STATUS_OK;
    }
    if (!self->reader) {
        self->reader = document_reader_new();
        self->snapshot = snapshot_of_manifest(self->manifest);
        transaction_open(&self->transaction, self->store, self->snapshot, &self->arena);
    }
    row_location_t location;
    TRY(transaction_find(&self->transaction, self->collection, id, &location, err));
    return location.entry ? segment_document(location.view.segment, location.row, true,
                                             self->reader, out, arena, err)
                          : STATUS_OK;
}

static status_t patch(stored_documents_t *documents, value_t *document, const value_t *changes,
                      arena_t *arena, failure_t *err) {
    const collection_entry_t *collection = ((collection_reader_t *)documents)->collection;
    schema_t schema = collection ? collection->schema : schema_default();
    return patch_merge(document, changes, &schema, arena, err);
}

collection_reader_t collection_reader_of(store_t *store, const manifest_t *manifest,
                                         const collection_entry_t *collection) {
    return (collection_reader_t){.documents = {fetch, patch},
                                 .store = store,
                                 .manifest = manifest,
                                 .collection = collection};
}

void collection_reader_close(collection_reader_t *reader) {
    if (reader->reader) {
        transaction_close(&reader->transaction);
    }
    document_reader_destroy(&reader->reader);
    snapshot_release(&reader->snapshot);
    arena_free(&reader->arena);
}
