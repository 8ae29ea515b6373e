/* Optimistic commits. A version is a create-only file, so of two writers exactly one makes it, and
 * the other starts again from there. A writer loses only to a commit, so one always advances. */
#include "core/index/commit/transaction.h"

#include <inttypes.h>

#include "core/base/bits.h"
#include "core/index/manifest/lineage.h"
#include "core/index/merge/merge.h"
#include "core/segment/vectors/vectors.h"

struct pending_deletes {
    uint64_t *deleted;  /* a bit for each row */
    uint32_t *saved_at; /* for each word of `deleted`, the last savepoint that saved its value */
};

struct saved_word {
    uint64_t *word;
    uint64_t value;
};

collection_entry_t *transaction_collection(transaction_t *transaction, slice_t name) {
    manifest_t *manifest = &transaction->manifest;
    if (!manifest_collection(manifest, name)) {
        return NULL;
    }
    size_t edits = manifest->edits_count;
    collection_entry_t *collection = manifest_edit(manifest, name, transaction->staged.arena);
    if (manifest->edits_count > edits) {
        transaction_detach(transaction, collection);
    }
    return collection;
}

collection_entry_t *transaction_add_collection(transaction_t *transaction, slice_t name,
                                               const schema_t *schema, size_t shard_count) {
    arena_t *arena = transaction->staged.arena;
    collection_entry_t *collection = manifest_edit(&transaction->manifest, name, arena);
    *collection = (collection_entry_t){.name = collection->name,
                                       .schema = *schema,
                                       .shards = arena_array(arena, shard_entry_t, shard_count),
                                       .shards_count = shard_count};
    return collection;
}

/* Two writers may have trained the same codec, each into a file of its own. */
static void add_codec(collection_entry_t *collection, codec_entry_t codec, arena_t *arena) {
    const codec_entry_t *same = collection_find_codec(collection, &codec);
    size_t at = same ? (size_t)(same - collection->codecs) : collection->codecs_count;
    if (!same) {
        arena_push(arena, collection->codecs, collection->codecs_count, codec);
    } else if (codec.trained_on <= same->trained_on) {
        return;
    }
    codec_entry_t *codecs = collection->codecs;
    for (; at + 1 < collection->codecs_count; at++) {
        codecs[at] = codecs[at + 1];
    }
    for (; at > 0 && codecs[at - 1].trained_on > codec.trained_on; at--) {
        codecs[at] = codecs[at - 1];
    }
    codecs[at] = codec;
}

void transaction_add_codecs(transaction_t *transaction, collection_entry_t *collection,
                            const collection_entry_t *source) {
    for (size_t i = 0; i < source->codecs_count; i++) {
        add_codec(collection, source->codecs[i], transaction->staged.arena);
    }
}

bool transaction_delete_row(transaction_t *transaction, const segment_entry_t *entry,
                            const view_t *view, uint32_t row) {
    const uint64_t *live = view_live(view);
    if (live && !bitset_test(live, row)) {
        return false;
    }
    uint32_t number = intern_add(&transaction->deleting_from, entry->file.name);
    if (number == transaction->pending_deletes.count) {
        arena_t *arena = transaction->staged.arena;
        size_t words = bitset_words(entry->rows);
        list_push(&transaction->pending_deletes,
                  (struct pending_deletes){arena_array(arena, uint64_t, words),
                                           arena_array(arena, uint32_t, words)});
    }
    const struct pending_deletes *deletes = &transaction->pending_deletes.items[number];
    if (bitset_test(deletes->deleted, row)) {
        return false;
    }
    size_t at = row / 64;
    if (deletes->saved_at[at] != transaction->savepoints) {
        deletes->saved_at[at] = transaction->savepoints;
        list_push(&transaction->saved_words,
                  (struct saved_word){&deletes->deleted[at], deletes->deleted[at]});
    }
    bitset_set(deletes->deleted, row);
    return true;
}

const uint64_t *transaction_pending_deletes(const transaction_t *transaction,
                                            const segment_entry_t *entry) {
    uint32_t number = intern_find(&transaction->deleting_from, entry->file.name);
    return number < transaction->pending_deletes.count
               ? transaction->pending_deletes.items[number].deleted
               : NULL;
}

/* Newest first, since a document that was written lately is likely to be written again. */
status_t transaction_find(transaction_t *transaction, const collection_entry_t *collection,
                          slice_t id, row_location_t *out, failure_t *err) {
    const shard_entry_t *shard = &collection->shards[shard_of(id, collection->shards_count)];
    *out = (row_location_t){0};
    for (size_t i = shard->segments_count; i-- > 0 && !out->entry;) {
        TRY(reader_pool_view(transaction->staged.readers, &shard->segments[i], &out->view, err));
        if (view_find(&out->view, id, &out->row)) {
            const uint64_t *deleted = transaction_pending_deletes(transaction, &shard->segments[i]);
            out->entry = deleted && bitset_test(deleted, out->row) ? NULL : &shard->segments[i];
        }
        TRY(view_check(&out->view, err));
    }
    return STATUS_OK;
}

uint64_t transaction_documents(const transaction_t *transaction,
                               const collection_entry_t *collection) {
    uint64_t documents = collection_documents(collection);
    for (size_t i = 0; i < collection->shards_count; i++) {
        const shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; j < shard->segments_count; j++) {
            const uint64_t *deleted = transaction_pending_deletes(transaction, &shard->segments[j]);
            for (size_t k = 0; deleted && k < bitset_words(shard->segments[j].rows); k++) {
                documents -= (uint64_t)__builtin_popcountll(deleted[k]);
            }
        }
    }
    return documents;
}

void transaction_savepoint(transaction_t *transaction) {
    transaction->savepoints++;
    transaction->saved_words.count = 0;
    transaction->saved_collections.count = 0;
    for (size_t i = 0; i < transaction->manifest.edits_count; i++) {
        list_push(&transaction->saved_collections, *transaction->manifest.edits[i]);
    }
}

void transaction_detach(transaction_t *transaction, collection_entry_t *collection) {
    arena_t *arena = transaction->staged.arena;
    collection_entry_t source = *collection;
    collection->codecs = NULL;
    collection->codecs_count = 0;
    for (size_t i = 0; i < source.codecs_count; i++) {
        arena_push(arena, collection->codecs, collection->codecs_count, source.codecs[i]);
    }
    collection->shards = arena_array(arena, shard_entry_t, source.shards_count);
    for (size_t i = 0; i < source.shards_count; i++) {
        shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; j < source.shards[i].segments_count; j++) {
            arena_push(arena, shard->segments, shard->segments_count, source.shards[i].segments[j]);
        }
    }
}

void transaction_rollback(transaction_t *transaction) {
    for (size_t i = 0; i < transaction->saved_words.count; i++) {
        *transaction->saved_words.items[i].word = transaction->saved_words.items[i].value;
    }
    manifest_t *manifest = &transaction->manifest;
    manifest->edits_count = transaction->saved_collections.count;
    for (size_t i = 0; i < manifest->edits_count; i++) {
        *manifest->edits[i] = transaction->saved_collections.items[i];
    }
}

static status_t write_pending_deletes(transaction_t *transaction, collection_entry_t *collection,
                                      failure_t *err) {
    for (size_t i = 0; i < collection->shards_count; i++) {
        shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; j < shard->segments_count; j++) {
            const uint64_t *deleted = transaction_pending_deletes(transaction, &shard->segments[j]);
            if (deleted) {
                TRY(staged_files_write_deletions(&transaction->staged, &shard->segments[j], deleted,
                                                 &collection->schema, err));
            }
        }
        shard_drop_dead(shard);
    }
    return STATUS_OK;
}

/* A segment that cannot be read may yet be repaired, so it counts as using every codec. */
static bool may_be_in_use(const codec_entry_t *codec, const collection_entry_t *collection,
                          reader_pool_t *readers) {
    for (size_t i = 0; i < collection->shards_count; i++) {
        for (size_t j = 0; j < collection->shards[i].segments_count; j++) {
            view_t view;
            failure_t damage;
            if (reader_pool_view(readers, &collection->shards[i].segments[j], &view, &damage) ||
                vectors_open(segment_file(view.segment), codec->field).codec_digest ==
                    codec->digest ||
                view_check(&view, &damage)) {
                return true;
            }
        }
    }
    return false;
}

static void drop_unused_codecs(collection_entry_t *collection, reader_pool_t *readers) {
    size_t kept = 0;
    for (size_t i = 0; i < collection->codecs_count; i++) {
        const field_t *field = schema_field(&collection->schema, collection->codecs[i].field);
        if ((field && field->codes_only) ||
            may_be_in_use(&collection->codecs[i], collection, readers)) {
            collection->codecs[kept++] = collection->codecs[i];
        }
    }
    collection->codecs_count = kept;
}

void transaction_open(transaction_t *out, store_t *store, const snapshot_t *base, arena_t *arena) {
    const manifest_t *stored = snapshot_manifest(base);
    *out = (transaction_t){.staged = staged_files_open(store, arena)};
    manifest_t *next = &out->manifest;
    *next = (manifest_t){.format = stored->format,
                         .uuid = stored->uuid,
                         .version = stored->version,
                         .written = stored->written,
                         .generation = stored->generation,
                         .parent_generation = stored->generation,
                         .copied_from = stored->copied_from};
    next->catalog = stored->catalog;
    next->checkpoint = stored->checkpoint;
    *next = manifest_copy(next, arena);
}

void transaction_close(transaction_t *transaction) {
    staged_files_close(&transaction->staged);
    intern_free(&transaction->deleting_from);
    free(transaction->pending_deletes.items);
    free(transaction->saved_collections.items);
    free(transaction->saved_words.items);
}

/* Makes the draft the child of `base`, unless it changes nothing. */
static status_t number_draft(transaction_t *transaction, const manifest_t *base, failure_t *err) {
    arena_t *arena = transaction->staged.arena;
    manifest_t *next = &transaction->manifest;
    bool altered;
    if (manifest_settle(next, &altered, arena, err)) {
        return failure_wrap(err, "make version %" PRIu64, next->version + 1);
    }
    if (altered || transaction->forced) {
        next->uuid = next->uuid.size ? next->uuid : manifest_new_uuid(arena);
        next->version++;
        lineage_t parent = lineage_of(base);
        lineage_extend(next, &parent, transaction->staged.store, arena);
    }
    return STATUS_OK;
}

/* Makes the edits. The version's number stays as it is if they change nothing. */
static status_t draft(transaction_t *transaction, const manifest_t *base,
                      const transaction_editor_t *editor, failure_t *err) {
    manifest_t *next = &transaction->manifest;
    TRY(editor->edit(transaction, editor->context, err));
    for (size_t i = 0; i < next->edits_count; i++) {
        TRY(write_pending_deletes(transaction, next->edits[i], err));
        TRY(merge_recode(&transaction->staged, next->edits[i], err));
        drop_unused_codecs(next->edits[i], transaction->staged.readers);
    }
    return number_draft(transaction, base, err);
}

static status_t attempt(store_t *store, snapshot_t **newest, const transaction_editor_t *editor,
                        bool *lost, failure_t *err) {
    snapshot_t *base = *newest;
    arena_t arena = {0};
    transaction_t transaction;
    transaction_open(&transaction, store, base, &arena);
    status_t status = draft(&transaction, snapshot_manifest(base), editor, err);
    bool differs = !status && transaction.manifest.version > snapshot_manifest(base)->version;
    if (differs) {
        status = manifest_write(&transaction.manifest, store, &arena, err);
    }
    *lost = differs && status == STATUS_CONFLICT;
    intern_t needed = {0};
    if (!status && transaction.staged.file_count) {
        manifest_files_beyond(&transaction.manifest, snapshot_manifest(base), &needed);
    }
    if (!status && differs) {
        *newest = snapshot_new(store, &transaction.manifest, base);
        snapshot_release(&base);
    }
    transaction_close(&transaction);
    if (status != STATUS_INCOMPLETE) {
        files_discard(store, transaction.staged.files, transaction.staged.file_count, &needed);
    }
    intern_free(&needed);
    arena_free(&arena);
    return status;
}

status_t transaction_commit(store_t *store, snapshot_t **newest, const transaction_editor_t *editor,
                            failure_t *err) {
    status_t status = snapshot_refresh(newest, store, err);
    for (bool lost = !status; lost;) {
        uint64_t version = snapshot_manifest(*newest)->version;
        status = attempt(store, newest, editor, &lost, err);
        if (lost && snapshot_refresh(newest, store, err)) {
            status = failure_code(err);
        }
        /* Do not loop for ever on a store that refuses a version and yet shows no newer one. */
        lost = lost && snapshot_manifest(*newest)->version > version;
    }
    return status;
}

status_t transaction_commit_unopened(store_t *store, uint64_t version,
                                     const transaction_editor_t *editor, failure_t *err) {
    snapshot_t *base;
    TRY(snapshot_open_version(&base, store, version, &NO_SHARDS, NULL, err));
    arena_t arena = {0};
    transaction_t transaction;
    transaction_open(&transaction, store, base, &arena);
    status_t status = editor->edit(&transaction, editor->context, err);
    if (!status) {
        status = number_draft(&transaction, snapshot_manifest(base), err);
    }
    if (!status && transaction.manifest.version > version) {
        status = manifest_write(&transaction.manifest, store, &arena, err);
    }
    transaction_close(&transaction);
    arena_free(&arena);
    snapshot_release(&base);
    return status;
}
