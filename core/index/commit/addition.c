/* Replaced rows are found by a merge join of the new ids with those of the shard's segments. */
#include "core/index/commit/addition.h"

#include "core/base/hash.h"
#include "core/index/commit/packed_list.h"
#include "core/index/commit/rebuild_apply.h"
#include "core/index/merge/merge.h"
#include "core/index/merge/training.h"
#include "core/schema/suggest_fields.h"
#include "core/schema/title.h"
#include "core/schema/widening.h"
#include "core/segment/id_merge.h"

static void add_views(id_merge_t *merged, const view_t *views, size_t count) {
    for (size_t i = 0; i < count; i++) {
        id_merge_add_segment(merged, views[i].segment, i, 0);
    }
}

/* Adds up the hashes of the documents that are replaced, in whatever order they come. */
typedef struct {
    digest_t *sum;               /* NULL if none is wanted */
    document_reader_t **readers; /* one for each segment, so that each block is read once */
    arena_t arena;
    buffer_t packed;
} digester_t;

static status_t digest_row(digester_t *self, const id_cursor_t *row, failure_t *err) {
    if (!self->readers[row->run]) {
        self->readers[row->run] = document_reader_new();
    }
    value_t document;
    arena_reset(&self->arena);
    TRY(segment_document(row->segment, (uint32_t)row->row, true, self->readers[row->run], &document,
                         &self->arena, err));
    self->packed.size = 0;
    pack_append(&self->packed, &document);
    *self->sum += hash_bytes(buffer_slice(&self->packed));
    return STATUS_OK;
}

static void digester_free(digester_t *self, size_t segments) {
    for (size_t i = 0; self->readers && i < segments; i++) {
        document_reader_destroy(&self->readers[i]);
    }
    free(self->readers);
    arena_free(&self->arena);
    buffer_free(&self->packed);
}

/* Deletes the shard's live rows that have any of the ids in `deleting`, and counts them. */
static status_t delete_ids(transaction_t *transaction, const shard_entry_t *shard,
                           id_merge_t *deleting, uint64_t *deleted, digest_t *digest,
                           failure_t *err) {
    if (!id_merge_least(deleting)) {
        return STATUS_OK;
    }
    view_t *views;
    TRY(reader_pool_views(transaction->staged.readers, shard->segments, shard->segments_count,
                          &views, transaction->staged.arena, err));
    id_merge_t stored = {0};
    add_views(&stored, views, shard->segments_count);
    const id_cursor_t *wanted;
    const id_cursor_t *found;
    digester_t digester = {.sum = digest};
    digester.readers =
        digest ? zalloc_array(shard->segments_count, sizeof *digester.readers) : NULL;
    status_t status = STATUS_OK;
    while (!status && (wanted = id_merge_least(deleting)) && (found = id_merge_least(&stored))) {
        int order = slice_compare(wanted->id, found->id);
        if (order < 0) {
            id_merge_skip(deleting, found->id);
        } else if (order > 0) {
            id_merge_skip(&stored, wanted->id);
        } else {
            bool was_live = transaction_delete_row(transaction, &shard->segments[found->run],
                                                   &views[found->run], (uint32_t)found->row);
            *deleted += was_live;
            status = was_live && digest ? digest_row(&digester, found, err) : STATUS_OK;
            id_merge_step(&stored);
        }
    }
    free(stored.items);
    digester_free(&digester, shard->segments_count);
    return status ? status : views_check(views, shard->segments_count, err);
}

/* The segments of all shards are walked together, so that the ids are read once. */
status_t addition_delete_sorted(transaction_t *transaction, pending_t *pending,
                                const collection_entry_t *collection, bytes_t ids,
                                uint64_t *deleted, failure_t *err) {
    arena_t *arena = transaction->staged.arena;
    packed_list_t list;
    TRY(packed_list_open(&list, ids, err));
    shard_entry_t all = {0};
    for (size_t i = 0; list.count && i < collection->shards_count; i++) {
        for (size_t j = 0; j < collection->shards[i].segments_count; j++) {
            arena_push(arena, all.segments, all.segments_count, collection->shards[i].segments[j]);
        }
    }
    view_t *views;
    TRY(reader_pool_views(transaction->staged.readers, all.segments, all.segments_count, &views,
                          arena, err));
    id_merge_t stored = {0};
    add_views(&stored, views, all.segments_count);
    status_t status = STATUS_OK;
    slice_t id;
    for (size_t i = 0; i < list.count && !(status = packed_list_next_id(&list, &id, arena, err));
         i++) {
        *deleted += pending_set(pending, collection->name, id, NULL);
        const id_cursor_t *found;
        for (int order;
             (found = id_merge_least(&stored)) && (order = slice_compare(found->id, id)) <= 0;) {
            if (order < 0) {
                id_merge_skip(&stored, id);
            } else {
                *deleted += transaction_delete_row(transaction, &all.segments[found->run],
                                                   &views[found->run], (uint32_t)found->row);
                id_merge_step(&stored);
            }
        }
    }
    free(stored.items);
    return status ? status : views_check(views, all.segments_count, err);
}

/* The new segments' dead rows are joined too: each has lost to a live new row with the same id. */
static status_t add_segments(transaction_t *transaction, shard_entry_t *shard,
                             const shard_entry_t *added, uint64_t *replaced, digest_t *digest,
                             failure_t *err) {
    view_t *views;
    TRY(reader_pool_views(transaction->staged.readers, added->segments, added->segments_count,
                          &views, transaction->staged.arena, err));
    id_merge_t deleting = {0};
    add_views(&deleting, views, added->segments_count);
    status_t status = delete_ids(transaction, shard, &deleting, replaced, digest, err);
    free(deleting.items);
    TRY(status);
    for (size_t i = 0; i < added->segments_count; i++) {
        arena_push(transaction->staged.arena, shard->segments, shard->segments_count,
                   added->segments[i]);
    }
    return views_check(views, added->segments_count, err);
}

/* Asks the store, since a file that is cached or already open would not show that it is gone. */
status_t addition_check_files(store_t *store, const change_t *change, arena_t *arena,
                              failure_t *err) {
    intern_t needed = {0};
    collection_files(&change->addition, &needed);
    if (change->rebuilt_count) {
        collection_files(change->rebuilt, &needed);
    }
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < change->files_count; i++) {
        slice_t name = arena_copy(arena, change->files[i]);
        bool exists = true;
        if (manifest_allows_file(name) && intern_find(&needed, name) != INTERN_ABSENT) {
            status = store_exists(store, name.data, &exists, err);
        }
        if (!status && !exists) {
            status = failure_set(err, STATUS_EXPIRED,
                                 "%s/%s was built for this write, but has been removed before it "
                                 "could be committed: write the documents again",
                                 store->location, name.data);
        }
    }
    intern_free(&needed);
    return status;
}

/* Whether the collection or the change names the codec's file. If not, clean-up may remove it. */
static bool is_kept(const codec_entry_t *codec, const collection_entry_t *collection,
                    const change_t *change) {
    const codec_entry_t *own = collection_find_codec(collection, codec);
    bool kept = own && slice_equal(own->file.name, codec->file.name);
    for (size_t i = 0; i < change->files_count; i++) {
        kept |= slice_equal(change->files[i], codec->file.name);
    }
    return kept;
}

/* The addition, rebuilt if the shards or the codecs that it assumed are out of date. */
static status_t bring_up_to_date(collection_entry_t *out, staged_files_t *staged,
                                 const collection_entry_t *collection, const change_t *change,
                                 failure_t *err) {
    const collection_entry_t *built = &change->addition;
    *out = *built;
    out->codecs = arena_array(staged->arena, codec_entry_t, built->codecs_count);
    out->codecs_count = 0;
    for (size_t i = 0; i < built->codecs_count; i++) {
        bool kept = is_kept(&built->codecs[i], collection, change);
        TRY(training_check_final(collection, &built->codecs[i], kept, err));
        if (kept) {
            out->codecs[out->codecs_count++] = built->codecs[i];
        }
    }
    if (out->codecs_count == built->codecs_count && out->shards_count == collection->shards_count) {
        return STATUS_OK;
    }
    return merge_reshard_addition(staged, out, collection->shards_count, err);
}

static status_t replace_pending(transaction_t *transaction, pending_t *pending, slice_t collection,
                                const collection_entry_t *addition, uint64_t *replaced,
                                failure_t *err) {
    const document_t *document;
    for (size_t at = 0; (document = pending_next(pending, collection, &at));) {
        row_location_t location;
        TRY(transaction_find(transaction, addition, document->id, &location, err));
        if (location.entry) {
            *replaced += pending_set(pending, collection, document->id, NULL);
        }
    }
    return STATUS_OK;
}

status_t addition_apply(transaction_t *transaction, pending_t *pending,
                        collection_entry_t *collection, const change_t *change, outcome_t *outcome,
                        digest_t *digest, failure_t *err) {
    staged_files_t *staged = &transaction->staged;
    schema_t stored = collection->schema;
    collection_entry_t addition;
    TRY(schema_merge(&collection->schema, &stored, &change->addition.schema, staged->arena, err));
    if (collection_documents(&change->addition) &&
        !suggest_fields_compatible(&change->addition.schema, &collection->schema)) {
        return failure_set(err, STATUS_CONFLICT,
                           "the collection's suggestions were set up while these documents were "
                           "being indexed: write them again");
    }
    const field_t *embedded =
        schema_newly_embedded(&change->addition.schema, &collection->schema, NULL);
    if (embedded && collection_documents(&change->addition)) {
        return failure_set(err, STATUS_CONFLICT,
                           "field \"%.*s\" became embedded while these documents were being "
                           "indexed: write them again",
                           SLICE_ARGS(embedded->name));
    }
    TRY(addition_check_files(staged->store, change, staged->arena, err));
    TRY(bring_up_to_date(&addition, staged, collection, change, err));
    if (!title_compatible(&addition.schema, &collection->schema) ||
        widening_needs_rebuild(&addition.schema, &collection->schema)) {
        TRY(rebuild_addition_under(staged, &addition, &collection->schema, err));
    }
    transaction_detach(transaction, collection);
    transaction_add_codecs(transaction, collection, &addition);
    uint64_t replaced = 0;
    TRY(replace_pending(transaction, pending, collection->name, &addition, &replaced, err));
    for (size_t i = 0; i < collection->shards_count; i++) {
        TRY(add_segments(transaction, &collection->shards[i], &addition.shards[i], &replaced,
                         digest, err));
    }
    outcome->replaced += replaced;
    outcome->added += collection_documents(&addition) - replaced;
    return STATUS_OK;
}
