/* Applies a change's parts in order. An id is live in at most one place, a segment or the pending
 * documents, so writing a document first deletes it wherever it is. */
#include "core/index/commit/apply.h"

#include <inttypes.h>

#include "core/base/bits.h"
#include "core/base/hash.h"
#include "core/index/commit/addition.h"
#include "core/index/commit/merge_apply.h"
#include "core/index/commit/packed_list.h"
#include "core/index/commit/patch.h"
#include "core/index/commit/rebuild_apply.h"
#include "core/index/commit/unembedded.h"
#include "core/index/commit/widening_apply.h"
#include "core/index/manifest/rebuild_state.h"
#include "core/index/manifest/recall.h"
#include "core/schema/title.h"
#include "core/schema/widening.h"
#include "core/search/filter/scan.h"

/* Deletes the segment's live rows that pass the filter, and counts them. */
static status_t delete_passing(transaction_t *transaction, const segment_entry_t *entry,
                               const filter_t *filter, const schema_t *schema, uint64_t *deleted,
                               arena_t *arena, failure_t *err) {
    span_t span = {0};
    TRY(reader_pool_view(transaction->staged.readers, entry, &span.view, err));
    uint32_t rows = span.end_row = segment_rows(span.view.segment);
    span.mask = view_live(&span.view);
    scan_t *scan;
    TRY(filter_scan_new(&scan, filter, schema, true, &span, 1, arena, err));
    while (scan->step(scan)) {
    }
    scan->destroy(scan);
    for (size_t row = 0; (row = bitset_next(span.mask, row, rows)) < rows; row++) {
        *deleted += transaction_delete_row(transaction, entry, &span.view, (uint32_t)row);
    }
    return view_check(&span.view, err);
}

static status_t delete_all_passing(transaction_t *transaction, const collection_entry_t *collection,
                                   const filter_t *filter, uint64_t *deleted, failure_t *err) {
    if (filter->conditions_count == 0) {
        return failure_set(err, STATUS_INVALID,
                           "the filter of a delete is empty; to delete every document, say "
                           "\"%.*s EXISTS\"",
                           SLICE_ARGS(filter_id_name(&collection->schema)));
    }
    arena_t arena = {0};
    status_t status = STATUS_OK;
    for (size_t i = 0; i < collection->shards_count; i++) {
        const shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; !status && j < shard->segments_count; j++) {
            arena_reset(&arena);
            status = delete_passing(transaction, &shard->segments[j], filter, &collection->schema,
                                    deleted, &arena, err);
        }
    }
    arena_free(&arena);
    return status;
}

/* The filter comes before the documents of its change, so it sees the types that the fields had
 * `before`, which are those of the segments too. */
static status_t delete_where(transaction_t *transaction, const collection_entry_t *collection,
                             const schema_t *before, const value_t *where, uint64_t *deleted,
                             failure_t *err) {
    arena_t arena = {0};
    collection_entry_t narrow = *collection;
    narrow.schema = widening_undo(before, &collection->schema, &arena);
    filter_t filter;
    bool failed = filter_compile(&filter, where, &narrow.schema, &arena, err) ||
                  delete_all_passing(transaction, &narrow, &filter, deleted, err);
    arena_free(&arena);
    return failed ? failure_code(err) : STATUS_OK;
}

static status_t delete_ids(const document_writer_t *writer, bytes_t ids, uint64_t *deleted,
                           failure_t *err) {
    packed_list_t list;
    TRY(packed_list_open(&list, ids, err));
    for (size_t i = 0; i < list.count; i++) {
        slice_t id;
        TRY(packed_list_next_id(&list, &id, writer->transaction->staged.arena, err));
        TRY(upsert_delete(writer, id, deleted, err));
    }
    return STATUS_OK;
}

/* Drops the pending documents. Counts them and the stored ones, which the caller drops. */
static uint64_t clear_documents(transaction_t *transaction, pending_t *pending,
                                collection_entry_t *collection) {
    uint64_t documents = transaction_documents(transaction, collection);
    const document_t *document;
    for (size_t at = 0; (document = pending_next(pending, collection->name, &at));) {
        documents += pending_set(pending, collection->name, document->id, NULL);
    }
    return documents;
}

static bool has_addition(const change_t *change) {
    return change->addition.shards_count > 0;
}

static bool has_schema(const change_t *change) {
    return change->schema.kind != VALUE_NULL;
}

/* For `replace`. An addition was built from the reset schema, and brings that schema along. */
static status_t reset_collection(transaction_t *transaction, collection_entry_t *collection,
                                 const change_t *change, const schema_t *given, failure_t *err) {
    arena_t *arena = transaction->staged.arena;
    schema_t stored = collection->schema;
    size_t shards = change->shards ? change->shards : collection->shards_count;
    *collection = (collection_entry_t){.name = collection->name,
                                       .schema = change->addition.schema,
                                       .shards = arena_array(arena, shard_entry_t, shards),
                                       .shards_count = shards,
                                       .rebuild = collection->rebuild,
                                       .rebuild_count = collection->rebuild_count,
                                       .stopped = collection->stopped,
                                       .stopped_count = collection->stopped_count,
                                       .alterations = collection->alterations,
                                       .last_alteration = collection->last_alteration,
                                       .last_alteration_count = collection->last_alteration_count};
    if (!has_addition(change)) {
        schema_t empty = schema_default();
        TRY(schema_after_replace(&collection->schema, &stored, given, arena, err));
        TRY(title_infer(&collection->schema, &empty, NULL, NULL, arena, err));
    }
    schema_keep_known(&collection->schema, &stored, arena);
    return STATUS_OK;
}

static status_t declare(collection_entry_t *collection, const change_t *change,
                        const schema_t *given, arena_t *arena, failure_t *err) {
    if (change->shards && change->shards != collection->shards_count) {
        return failure_set(err, STATUS_CONFLICT,
                           "collection \"%.*s\" exists with %zu shard%s, not %" PRIu32
                           "; `reshard` changes that",
                           SLICE_ARGS(collection->name), collection->shards_count,
                           collection->shards_count == 1 ? "" : "s", change->shards);
    }
    schema_t stored = collection->schema;
    TRY(schema_merge(&collection->schema, &stored, given, arena, err));
    return title_infer(&collection->schema, &stored, NULL, NULL, arena, err);
}

/* Finds the change's collection, or creates it if the change has a schema or documents. */
static status_t find_collection(collection_entry_t **out, transaction_t *transaction,
                                const change_t *change, failure_t *err) {
    *out = transaction_collection(transaction, change->collection);
    if (*out) {
        return STATUS_OK;
    }
    if (!has_addition(change) && !has_schema(change) && !change->packed.upserts.size) {
        const collection_entry_t *missing;
        TRY(manifest_require(&transaction->manifest, change->collection, !change->token.size,
                             &missing, err));
    }
    schema_t schema = has_addition(change) ? change->addition.schema : schema_default();
    size_t fallback = has_addition(change) ? change->addition.shards_count : change->default_shards;
    size_t shards = change->shards ? change->shards : MAXIMUM(fallback, 1);
    *out = transaction_add_collection(transaction, change->collection, &schema, shards);
    return STATUS_OK;
}

static status_t prepare_collection(transaction_t *transaction, pending_t *pending,
                                   collection_entry_t *collection, const change_t *change,
                                   outcome_t *outcome, failure_t *err) {
    schema_t given = schema_default();
    if (has_schema(change)) {
        TRY(schema_parse(&given, &change->schema, transaction->staged.arena, err));
    }
    if (change->replace) {
        outcome->deleted = clear_documents(transaction, pending, collection);
        TRY(reset_collection(transaction, collection, change, &given, err));
    }
    return has_schema(change) ? declare(collection, change, &given, transaction->staged.arena, err)
                              : STATUS_OK;
}

digest_t change_digest_collection(const collection_entry_t *collection) {
    if (!collection) {
        return 0;
    }
    buffer_t packed = {0};
    record_pack(collection_entry_record(), collection, &packed);
    digest_t digest = hash_bytes(buffer_slice(&packed)) | 1;
    buffer_free(&packed);
    return digest;
}

/* A prepared change whose segments no longer fit is deferred, to be prepared again. */
static status_t defer_if_outdated(const change_t *change, status_t status, failure_t *err) {
    bool outdated =
        status == STATUS_INVALID || status == STATUS_CONFLICT || status == STATUS_EXPIRED;
    if (outdated && change->may_defer && change->prepared.done) {
        err->code = STATUS_OVERLOADED;
        return STATUS_OVERLOADED;
    }
    return status;
}

static status_t add_prebuilt(const document_writer_t *writer, const change_t *change,
                             outcome_t *outcome, digest_t *digest, failure_t *err) {
    status_t status = addition_apply(writer->transaction, writer->pending, writer->collection,
                                     change, outcome, digest, err);
    return defer_if_outdated(change, status, err);
}

status_t change_apply_patched(const document_writer_t *writer, const change_t *change,
                              outcome_t *outcome, digest_t *digest, failure_t *err) {
    change_t patched = *change;
    patched.addition = *change->prepared.patched;
    TRY(collection_check_shards(patched.addition.shards_count, err));
    return add_prebuilt(writer, &patched, outcome, digest, err);
}

/* Unless the collection `is_unchanged` since the preparation, checks by their digest that the
 * patched documents are still the same. One that is deleted or pending is missing from it. */
static status_t add_patched(const document_writer_t *writer, const change_t *change,
                            bool is_unchanged, outcome_t *outcome, failure_t *err) {
    digest_t found = 0;
    TRY(change_apply_patched(writer, change, outcome, is_unchanged ? NULL : &found, err));
    return is_unchanged || found == change->prepared.unpatched_digest
               ? STATUS_OK
               : upsert_defer("a document that it patches has changed", err);
}

static status_t merge_prebuilt_schema(const document_writer_t *writer, const change_t *change,
                                      const collection_entry_t *prebuilt, failure_t *err) {
    schema_t stored = writer->collection->schema;
    status_t status = schema_merge(&writer->collection->schema, &stored, &prebuilt->schema,
                                   writer->transaction->staged.arena, err);
    return defer_if_outdated(change, status, err);
}

/* Upserts are read first, so that the filter may name the fields that they bring. */
static status_t edit_documents(const document_writer_t *writer, const change_t *change,
                               const schema_t *before, bool is_unchanged, outcome_t *outcome,
                               failure_t *err) {
    transaction_t *transaction = writer->transaction;
    collection_entry_t *collection = writer->collection;
    documents_t upserts;
    TRY(upsert_read(writer, change->packed.upserts, &upserts, err));
    schema_t parsed = collection->schema;
    if (change->delete_where.kind != VALUE_NULL) {
        TRY(has_addition(change) ? merge_prebuilt_schema(writer, change, &change->addition, err)
                                 : STATUS_OK);
        TRY(delete_where(transaction, collection, before, &change->delete_where, &outcome->deleted,
                         err));
    }
    bytes_t ids = change->packed.delete_ids;
    TRY(change->prepared.done ? addition_delete_sorted(transaction, writer->pending, collection,
                                                       ids, &outcome->deleted, err)
                              : delete_ids(writer, ids, &outcome->deleted, err));
    TRY(upsert_put(writer, upserts, outcome, err));
    TRY(patch_apply(writer, change->packed.patches, outcome, err));
    bool has_patched = change->prepared.patched_count;
    /* The patches may widen a field that the addition has too. */
    TRY(has_patched ? merge_prebuilt_schema(writer, change, change->prepared.patched, err)
                    : STATUS_OK);
    TRY(has_addition(change) ? add_prebuilt(writer, change, outcome, NULL, err) : STATUS_OK);
    TRY(has_patched ? add_patched(writer, change, is_unchanged, outcome, err) : STATUS_OK);
    bool has_widened = widening_needs_rebuild(before, &collection->schema) ||
                       widening_needs_rebuild(&parsed, &collection->schema);
    return has_widened ? widening_fit_pending(writer, err) : STATUS_OK;
}

/* Fields that other writes have inferred meanwhile are merged with those of the addition. */
static status_t check_preparation(const preparation_t *prepared,
                                  const collection_entry_t *collection, failure_t *err) {
    if (prepared->collection_digest && !collection) {
        return upsert_defer("its collection has been dropped", err);
    }
    if (prepared->assumed_count && collection &&
        !schema_is_inferred_from(&collection->schema, prepared->assumed)) {
        return upsert_defer("its collection's schema has changed", err);
    }
    return STATUS_OK;
}

/* Removes the collection with this name, if there is one, and counts its documents. */
static uint64_t remove_collection(transaction_t *transaction, pending_t *pending, slice_t name) {
    collection_entry_t *collection = transaction_collection(transaction, name);
    if (!collection) {
        return 0;
    }
    uint64_t documents = clear_documents(transaction, pending, collection);
    collection_remove(collection);
    return documents;
}

/* Puts `entry` in the place of whatever has this name. */
static void swap_in(transaction_t *transaction, pending_t *pending, slice_t name,
                    collection_entry_t entry, outcome_t *outcome) {
    outcome->deleted = remove_collection(transaction, pending, name);
    collection_entry_t *collection =
        transaction_add_collection(transaction, name, &entry.schema, entry.shards_count);
    *collection = entry;
    collection->name = name;
    transaction_detach(transaction, collection);
    outcome->added = transaction_documents(transaction, collection);
}

static status_t restore_collection(transaction_t *transaction, pending_t *pending,
                                   const change_t *change, outcome_t *outcome, failure_t *err) {
    if (!has_addition(change)) {
        return upsert_defer("it restores files", err);
    }
    staged_files_t *staged = &transaction->staged;
    TRY(defer_if_outdated(change, addition_check_files(staged->store, change, staged->arena, err),
                          err));
    collection_entry_t entry = change->addition;
    rebuild_reset(&entry, manifest_collection(&transaction->manifest, change->collection));
    swap_in(transaction, pending, change->collection, entry, outcome);
    return STATUS_OK;
}

static status_t rename_collection(transaction_t *transaction, pending_t *pending,
                                  collection_entry_t *collection, const change_t *change,
                                  outcome_t *outcome, failure_t *err) {
    slice_t name = change->rename_to;
    TRY(collection_check_name(name, err));
    if (slice_equal(name, change->collection)) {
        return failure_set(err, STATUS_INVALID, "collection \"%.*s\" has that name already",
                           SLICE_ARGS(name));
    }
    const collection_entry_t *taken = manifest_collection(&transaction->manifest, name);
    if (taken && !change->replace) {
        return failure_set(
            err, STATUS_CONFLICT,
            "there is a collection \"%.*s\" already; \"replace\" (--replace) drops it",
            SLICE_ARGS(name));
    }
    collection_entry_t entry = *collection;
    /* What was prepared for the name must not seem to fit this collection, nor be made to fit by
     * an alteration that was never meant for it. */
    entry.last_alteration_count = 0;
    if (taken) {
        entry.alterations = MAXIMUM(entry.alterations, taken->alterations) + 1;
    }
    collection_remove(collection);
    swap_in(transaction, pending, name, entry, outcome);
    return STATUS_OK;
}

/* The ids of the documents that a collection has already would not be found by their words. */
static status_t check_ids_stay_bare(const schema_t *before, const schema_t *after, failure_t *err) {
    slice_t name = before->id_field;
    if (schema_is_bare_id(before, name) && !schema_is_bare_id(after, name)) {
        return failure_set(
            err, STATUS_INVALID,
            "the collection's ids in \"%.*s\" are not indexed; make that a text field with `alter`",
            SLICE_ARGS(name));
    }
    return STATUS_OK;
}

status_t change_try(transaction_t *transaction, pending_t *pending, const change_t *change,
                    outcome_t *outcome, failure_t *err) {
    collection_entry_t *collection = transaction_collection(transaction, change->collection);
    const preparation_t *prepared = &change->prepared;
    TRY(check_preparation(prepared, collection, err));
    bool is_unchanged = prepared->patched_count &&
                        prepared->collection_digest == change_digest_collection(collection);
    bool crosses_alteration = collection && has_addition(change) && !prepared->done &&
                              change->addition.alterations != collection->alterations;
    TRY(collection_check_shards(MAXIMUM(change->shards, change->addition.shards_count), err));
    TRY(collection_check_shards(change->default_shards, err));
    if (change->restore) {
        return restore_collection(transaction, pending, change, outcome, err);
    }
    TRY(find_collection(&collection, transaction, change, err));
    if (change->rename_to.size) {
        return rename_collection(transaction, pending, collection, change, outcome, err);
    }
    if (change->drop) {
        outcome->deleted = remove_collection(transaction, pending, change->collection);
        return STATUS_OK;
    }
    if (prepared_merge_is_set(&change->merge)) {
        transaction_detach(transaction, collection);
        return merge_apply(transaction, change->collection, &change->merge, err);
    }
    if (change->rebuild.kind != STEP_NONE) {
        return rebuild_apply(transaction, collection, &change->rebuild, err);
    }
    if (change->recalls.field.size) {
        recall_store(collection, &change->recalls, transaction->staged.arena);
        return STATUS_OK;
    }
    change_t fitted = *change;
    if (crosses_alteration) {
        TRY(rebuild_addition(&transaction->staged, &fitted.addition, collection, err));
        change = &fitted;
    }
    schema_t before = collection->schema;
    bool keeps_documents =
        !change->replace &&
        (collection_documents(collection) || pending_next(pending, collection->name, &(size_t){0}));
    TRY(prepare_collection(transaction, pending, collection, change, outcome, err));
    widened_fields_t noted = {0};
    for (size_t i = 0; i < change->widens_count; i++) {
        arena_push(transaction->staged.arena, noted.items, noted.count, change->widens[i]);
    }
    schema_t indexed = change->replace ? schema_default() : before;
    document_writer_t writer = {transaction, pending, collection, change->may_defer, &noted};
    TRY(edit_documents(&writer, change, &indexed, is_unchanged, outcome, err));
    widening_report(outcome, &indexed, &collection->schema, &noted, transaction->staged.arena);
    TRY(keeps_documents ? check_ids_stay_bare(&before, &collection->schema, err) : STATUS_OK);
    TRY(change->replace ? STATUS_OK : unembedded_check(&writer, &before, err));
    collection->churn += outcome->added + outcome->replaced + outcome->deleted;
    /* Once stored, a setting is no longer one that this write gave. */
    collection->schema.k1_given = collection->schema.b_given = false;
    collection->schema.synonyms_given = false;
    return STATUS_OK;
}

status_t change_apply(transaction_t *transaction, pending_t *pending, const change_t *change,
                      outcome_t *outcome, failure_t *err) {
    const collection_entry_t *found = transaction_collection(transaction, change->collection);
    collection_entry_t before = found ? *found : (collection_entry_t){0};
    TRY(change_try(transaction, pending, change, outcome, err));
    return outcome->widened_count
               ? widening_fit_segments(transaction,
                                       transaction_collection(transaction, change->collection),
                                       &before, change, err)
               : STATUS_OK;
}
