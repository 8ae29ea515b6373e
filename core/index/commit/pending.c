/* Only when documents are flushed are they routed to shards, coded, and fitted to the schema. */
#include "core/index/commit/pending.h"

#include "core/segment/build.h"
#include "core/text/analysis.h"

struct undo_entry {
    uint32_t number;
    document_t *document;
};

void pending_free(pending_t *pending) {
    intern_free(&pending->keys);
    free(pending->documents.items);
    free(pending->undo_log.items);
    buffer_free(&pending->key);
    *pending = (pending_t){0};
}

static slice_t make_key(pending_t *pending, slice_t collection, slice_t id) {
    pending->key.size = 0;
    buffer_append_slice(&pending->key, collection);
    buffer_append_byte(&pending->key, '/');
    buffer_append_slice(&pending->key, id);
    return buffer_slice(&pending->key);
}

const document_t *pending_get(pending_t *pending, slice_t collection, slice_t id) {
    uint32_t number = intern_find(&pending->keys, make_key(pending, collection, id));
    return number < pending->documents.count ? pending->documents.items[number] : NULL;
}

bool pending_set(pending_t *pending, slice_t collection, slice_t id, document_t *document) {
    if (!document && !pending_get(pending, collection, id)) {
        return false;
    }
    uint32_t number = intern_add(&pending->keys, make_key(pending, collection, id));
    if (number == pending->documents.count) {
        list_push(&pending->documents, NULL);
    }
    document_t *earlier = pending->documents.items[number];
    list_push(&pending->undo_log, (struct undo_entry){number, earlier});
    pending->documents.items[number] = document;
    return earlier != NULL;
}

document_t *pending_next(const pending_t *pending, slice_t collection, size_t *at) {
    while (*at < pending->documents.count) {
        slice_t key = intern_key(&pending->keys, (uint32_t)*at);
        document_t *document = pending->documents.items[(*at)++];
        if (document &&
            slice_equal((slice_t){key.data, key.size - document->id.size - 1}, collection)) {
            return document;
        }
    }
    return NULL;
}

void pending_savepoint(pending_t *pending) {
    pending->undo_log.count = 0;
}

void pending_rollback(pending_t *pending) {
    while (pending->undo_log.count) {
        struct undo_entry undo = pending->undo_log.items[--pending->undo_log.count];
        pending->documents.items[undo.number] = undo.document;
    }
}

/* A later change may have widened an int field to float. After any other widening, the
 * documents have been parsed again. */
static void update_fields(document_t *document, const schema_t *schema, arena_t *arena) {
    for (size_t i = 0; i < document->field_count; i++) {
        field_values_t *values = (field_values_t *)&document->fields[i];
        const field_t *field = schema_field(schema, values->field->name);
        if (field->type != values->field->type) {
            double *reals = arena_array(arena, double, values->count);
            for (size_t j = 0; j < values->count; j++) {
                reals[j] = (double)values->integers[j];
            }
            values->reals = reals;
        }
        values->field = field;
    }
}

typedef struct {
    document_t *documents;
    size_t count;
} shard_documents_t;

static int compare_ids(const void *a, const void *b) {
    return slice_compare(((const document_t *)a)->id, ((const document_t *)b)->id);
}

static status_t add_segment(staged_files_t *staged, collection_entry_t *collection,
                            shard_entry_t *shard, shard_documents_t batch, failure_t *err) {
    segment_entry_t entry = {.rows = (uint32_t)batch.count, .analysis = analysis_digest()};
    codec_set_t codecs;
    sort_array(batch.documents, batch.count, sizeof(document_t), compare_ids);
    TRY(reader_pool_codecs(staged->readers, collection, &codecs, staged->arena, err));
    TRY(staged_files_begin(staged, err));
    TRY(segment_build(staged->writer, batch.documents, entry.rows, &collection->schema, &codecs,
                      err));
    TRY(staged_files_finish(staged, "seg", &entry.file, err));
    arena_push(staged->arena, shard->segments, shard->segments_count, entry);
    return STATUS_OK;
}

status_t pending_flush(pending_t *pending, transaction_t *transaction,
                       collection_entry_t *collection, failure_t *err) {
    arena_t *arena = transaction->staged.arena;
    shard_documents_t *batches = arena_array(arena, shard_documents_t, collection->shards_count);
    document_t *document;
    for (size_t at = 0; (document = pending_next(pending, collection->name, &at));) {
        shard_documents_t *batch = &batches[shard_of(document->id, collection->shards_count)];
        update_fields(document, &collection->schema, arena);
        arena_push(arena, batch->documents, batch->count, *document);
        pending->documents.items[at - 1] = NULL;
    }
    for (size_t i = 0; i < collection->shards_count; i++) {
        if (batches[i].count) {
            TRY(add_segment(&transaction->staged, collection, &collection->shards[i], batches[i],
                            err));
        }
    }
    return STATUS_OK;
}
