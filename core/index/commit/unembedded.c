#include "core/index/commit/unembedded.h"

#include "core/embed/documents.h"
#include "core/segment/vectors/vectors.h"

typedef struct {
    const document_writer_t *writer;
    const field_t *field;
    document_reader_t *reader;
    arena_t arena; /* of one document */
} unembedded_search_t;

static status_t check_document(unembedded_search_t *search, slice_t id, slice_t stored,
                               failure_t *err) {
    value_t document;
    arena_reset(&search->arena);
    TRY(pack_parse(&document, stored, &search->arena, err));
    if (embed_text(&document, search->field, &search->arena).size) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\" would have no vectors for the documents that the "
                           "collection has already, such as \"%.*s\"; add it with `alter`, which "
                           "embeds them",
                           SLICE_ARGS(search->field->name), SLICE_ARGS(id));
    }
    return STATUS_OK;
}

static status_t check_segment(unembedded_search_t *search, const segment_entry_t *entry,
                              failure_t *err) {
    transaction_t *transaction = search->writer->transaction;
    view_t view;
    TRY(reader_pool_view(transaction->staged.readers, entry, &view, err));
    vectors_t vectors = vectors_open(segment_file(view.segment), search->field->name);
    for (uint32_t row = 0; row < entry->rows; row++) {
        vector_range_t own =
            vectors.count ? vectors_of_rows(&vectors, row, row + 1) : (vector_range_t){0};
        if (own.first < own.end) {
            continue;
        }
        slice_t id = segment_id(view.segment, row);
        row_location_t live;
        TRY(transaction_find(transaction, search->writer->collection, id, &live, err));
        if (live.entry == entry) {
            slice_t stored = segment_stored(view.segment, row, search->reader);
            TRY(view_check(&view, err));
            TRY(check_document(search, id, stored, err));
        }
    }
    return view_check(&view, err);
}

static status_t check_field(unembedded_search_t *search, failure_t *err) {
    const collection_entry_t *collection = search->writer->collection;
    const document_t *document;
    for (size_t at = 0;
         (document = pending_next(search->writer->pending, collection->name, &at));) {
        if (!document_field(document, search->field->name)) {
            TRY(check_document(search, document->id, document->stored, err));
        }
    }
    for (size_t i = 0; i < collection->shards_count; i++) {
        for (size_t j = 0; j < collection->shards[i].segments_count; j++) {
            TRY(check_segment(search, &collection->shards[i].segments[j], err));
        }
    }
    return STATUS_OK;
}

status_t unembedded_check(const document_writer_t *writer, const schema_t *before, failure_t *err) {
    const schema_t *schema = &writer->collection->schema;
    status_t status = STATUS_OK;
    for (const field_t *field = NULL;
         !status && (field = schema_newly_embedded(before, schema, field));) {
        unembedded_search_t search = {writer, field, .reader = document_reader_new()};
        status = check_field(&search, err);
        document_reader_destroy(&search.reader);
        arena_free(&search.arena);
    }
    return status;
}
