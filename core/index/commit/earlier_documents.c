#include "core/index/commit/earlier_documents.h"

#include "core/base/bits.h"
#include "core/base/cancel.h"
#include "core/base/pack.h"
#include "core/segment/vectors/vectors.h"

typedef struct {
    earlier_t earlier;
    const collection_entry_t *collection;
    reader_pool_t *readers;
    document_reader_t *reader; /* made for the first document */

    document_writer_t writer; /* either this, or what follows */
    store_t *store;
    uint64_t version;
    bool replaces;
} earlier_documents_t;

static status_t read_row(earlier_documents_t *self, const view_t *view, uint32_t row,
                         const field_t *field, earlier_document_t *out, arena_t *arena,
                         failure_t *err) {
    self->reader = self->reader ? self->reader : document_reader_new();
    *out = (earlier_document_t){0};
    if (!field) {
        selection_t all = {.vectors = true, .keeps_cells = true};
        return segment_select(view->segment, row, all, self->reader, &out->stored, arena, err);
    }
    slice_t stored = arena_copy(arena, segment_stored(view->segment, row, self->reader));
    vectors_t vectors = vectors_open(segment_file(view->segment), field->name);
    if (vectors.count && !vectors_lack_originals(&vectors) && vectors_fit(&vectors, field)) {
        out->vector_count = vectors_of_row(&vectors, row, &out->vectors);
    }
    TRY(view_check(view, err));
    return pack_parse(&out->stored, stored, arena, err);
}

static status_t find_in_transaction(earlier_t *earlier, slice_t id, const field_t *field,
                                    earlier_document_t *out, arena_t *arena, failure_t *err) {
    earlier_documents_t *self = (earlier_documents_t *)earlier;
    const document_t *pending = pending_get(self->writer.pending, self->collection->name, id);
    *out = (earlier_document_t){0};
    if (pending) {
        const field_values_t *values = document_field(pending, field->name);
        if (values && field->type == FIELD_VECTOR) {
            *out = (earlier_document_t){.vectors = values->vectors, .vector_count = values->count};
        }
        return pack_parse(&out->stored, pending->stored, arena, err);
    }
    row_location_t location;
    TRY(transaction_find(self->writer.transaction, self->collection, id, &location, err));
    return location.entry ? read_row(self, &location.view, location.row, field, out, arena, err)
                          : STATUS_OK;
}

/* A replace is a way to repair a damaged collection, so damage must not stop it. */
static status_t judge(const earlier_documents_t *self, status_t status, failure_t *err) {
    if (!self->store || (status != STATUS_CORRUPT && status != STATUS_NOT_FOUND)) {
        return status;
    }
    return self->replaces ? STATUS_OK : manifest_detect_expiry(self->store, self->version, err);
}

static status_t find_in_shard(earlier_documents_t *self, slice_t id, const field_t *field,
                              earlier_document_t *out, arena_t *arena, failure_t *err) {
    const collection_entry_t *collection = self->collection;
    const shard_entry_t *shard = &collection->shards[shard_of(id, collection->shards_count)];
    for (size_t i = 0; i < shard->segments_count; i++) {
        view_t view;
        uint32_t row;
        TRY(reader_pool_view(self->readers, &shard->segments[i], &view, err));
        if (view_find(&view, id, &row)) {
            return read_row(self, &view, row, field, out, arena, err);
        }
        TRY(view_check(&view, err));
    }
    return STATUS_OK;
}

static status_t find_in_store(earlier_t *earlier, slice_t id, const field_t *field,
                              earlier_document_t *out, arena_t *arena, failure_t *err) {
    earlier_documents_t *self = (earlier_documents_t *)earlier;
    earlier_document_t found = {0};
    status_t status = find_in_shard(self, id, field, &found, arena, err);
    *out = status ? (earlier_document_t){0} : found;
    return judge(self, status, err);
}

static status_t visit_segment(earlier_documents_t *self, const segment_entry_t *entry,
                              const field_t *field, earlier_visit_fn *visit, void *context,
                              failure_t *err) {
    view_t view;
    TRY(reader_pool_view(self->readers, entry, &view, err));
    const uint64_t *live = view_live(&view);
    arena_t arena = {0};
    bool failed = false;
    for (uint32_t row = 0; !failed && row < entry->rows; row++) {
        earlier_document_t document;
        arena_reset(&arena);
        failed = (!live || bitset_test(live, row)) &&
                 (cancel_check(err) || read_row(self, &view, row, field, &document, &arena, err) ||
                  visit(context, &document, &arena, err));
    }
    arena_free(&arena);
    return failed ? failure_code(err) : STATUS_OK;
}

static status_t each(earlier_t *earlier, const field_t *field, earlier_visit_fn *visit,
                     void *context, failure_t *err) {
    earlier_documents_t *self = (earlier_documents_t *)earlier;
    for (size_t i = 0; i < self->collection->shards_count; i++) {
        const shard_entry_t *shard = &self->collection->shards[i];
        for (size_t j = 0; j < shard->segments_count; j++) {
            TRY(judge(self, visit_segment(self, &shard->segments[j], field, visit, context, err),
                      err));
        }
    }
    return STATUS_OK;
}

static void destroy(earlier_t *earlier) {
    earlier_documents_t *self = (earlier_documents_t *)earlier;
    if (self->store) {
        reader_pool_destroy(&self->readers);
    }
    document_reader_destroy(&self->reader);
    free(self);
}

static earlier_documents_t *earlier_new(const collection_entry_t *collection) {
    earlier_documents_t *self = zalloc(sizeof *self);
    self->earlier = (earlier_t){collection->schema, collection_documents(collection), .each = each,
                                .destroy = destroy};
    self->collection = collection;
    return self;
}

earlier_t *earlier_in_transaction(const document_writer_t *writer) {
    if (!writer->collection->shards_count) {
        return NULL;
    }
    earlier_documents_t *self = earlier_new(writer->collection);
    self->earlier.find = find_in_transaction;
    self->readers = writer->transaction->staged.readers;
    self->writer = *writer;
    return &self->earlier;
}

earlier_t *earlier_in_store(store_t *store, uint64_t version, const collection_entry_t *collection,
                            bool replaces) {
    if (!collection) {
        return NULL;
    }
    earlier_documents_t *self = earlier_new(collection);
    self->earlier.find = find_in_store;
    self->readers = reader_pool_new(store);
    self->store = store;
    self->version = version;
    self->replaces = replaces;
    return &self->earlier;
}
