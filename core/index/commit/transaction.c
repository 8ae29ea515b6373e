/* Optimistic commits. A version is a create-only file, so of two writers exactly one makes it, and
 * the other starts again from there. A race is lost only to a commit, so the whole always advances.
 */
#include "core/index/commit/transaction.h"

#include <inttypes.h>

#include "core/base/bits.h"
#include "core/base/system.h"
#include "core/index/manifest/lineage.h"
#include "core/index/merge/merge.h"
#include "core/segment/vectors/vectors.h"

struct pending_deletes {
    uint64_t *dying; /* a bit for each row */
    uint32_t *saved; /* for each word of those, the last mark that has its earlier value */
};

struct marked_word {
    uint64_t *word;
    uint64_t value;
};

collection_entry_t *transaction_collection(transaction_t *transaction, slice_t name) {
    return (collection_entry_t *)manifest_collection(&transaction->manifest, name);
}

collection_entry_t *transaction_add_collection(transaction_t *transaction, slice_t name,
                                               const schema_t *schema, size_t shard_count) {
    arena_t *arena = transaction->staged.arena;
    manifest_t *manifest = &transaction->manifest;
    collection_entry_t collection = {.name = name,
                                     .schema = *schema,
                                     .shards = arena_array(arena, shard_entry_t, shard_count),
                                     .shards_count = shard_count};
    arena_push(arena, manifest->collections, manifest->collections_count, collection);
    return &manifest->collections[manifest->collections_count - 1];
}

void transaction_remove_collection(transaction_t *transaction, collection_entry_t *collection) {
    manifest_t *manifest = &transaction->manifest;
    size_t later = --manifest->collections_count - (size_t)(collection - manifest->collections);
    memmove(collection, collection + 1, later * sizeof *collection);
}

/* Two writers may have trained the same codec, each into a file of its own. */
static void add_codec(collection_entry_t *collection, codec_entry_t codec, arena_t *arena) {
    size_t at = 0;
    while (at < collection->codecs_count &&
           !(collection->codecs[at].digest == codec.digest &&
             slice_equal(collection->codecs[at].field, codec.field))) {
        at++;
    }
    if (at == collection->codecs_count) {
        arena_push(arena, collection->codecs, collection->codecs_count, codec);
    } else if (codec.trained_on <= collection->codecs[at].trained_on) {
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
    if (bitset_test(deletes->dying, row)) {
        return false;
    }
    size_t at = row / 64;
    if (deletes->saved[at] != transaction->marks) {
        deletes->saved[at] = transaction->marks;
        list_push(&transaction->marked_words,
                  (struct marked_word){&deletes->dying[at], deletes->dying[at]});
    }
    bitset_set(deletes->dying, row);
    return true;
}

/* NULL if no row of the segment is. */
static const uint64_t *dying_rows(const transaction_t *transaction, const segment_entry_t *entry) {
    uint32_t number = intern_find(&transaction->deleting_from, entry->file.name);
    return number < transaction->pending_deletes.count
               ? transaction->pending_deletes.items[number].dying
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
            const uint64_t *dying = dying_rows(transaction, &shard->segments[i]);
            out->entry = dying && bitset_test(dying, out->row) ? NULL : &shard->segments[i];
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
            const uint64_t *dying = dying_rows(transaction, &shard->segments[j]);
            for (size_t k = 0; dying && k < bitset_words(shard->segments[j].rows); k++) {
                documents -= (uint64_t)__builtin_popcountll(dying[k]);
            }
        }
    }
    return documents;
}

void transaction_savepoint(transaction_t *transaction) {
    transaction->marks++;
    transaction->marked_words.count = 0;
    transaction->marked_collections.count = 0;
    for (size_t i = 0; i < transaction->manifest.collections_count; i++) {
        list_push(&transaction->marked_collections, transaction->manifest.collections[i]);
    }
}

void transaction_detach(transaction_t *transaction, collection_entry_t *collection) {
    arena_t *arena = transaction->staged.arena;
    collection_entry_t source = *collection;
    collection->codecs = NULL;
    collection->codecs_count = 0;
    transaction_add_codecs(transaction, collection, &source);
    collection->shards = arena_array(arena, shard_entry_t, source.shards_count);
    for (size_t i = 0; i < source.shards_count; i++) {
        shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; j < source.shards[i].segments_count; j++) {
            arena_push(arena, shard->segments, shard->segments_count, source.shards[i].segments[j]);
        }
    }
}

void transaction_rollback(transaction_t *transaction) {
    for (size_t i = 0; i < transaction->marked_words.count; i++) {
        *transaction->marked_words.items[i].word = transaction->marked_words.items[i].value;
    }
    manifest_t *manifest = &transaction->manifest;
    manifest->collections = NULL;
    manifest->collections_count = 0;
    for (size_t i = 0; i < transaction->marked_collections.count; i++) {
        arena_push(transaction->staged.arena, manifest->collections, manifest->collections_count,
                   transaction->marked_collections.items[i]);
    }
}

static status_t write_pending_deletes(transaction_t *transaction, collection_entry_t *collection,
                                      failure_t *err) {
    for (size_t i = 0; i < collection->shards_count; i++) {
        shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; j < shard->segments_count; j++) {
            const uint64_t *dying = dying_rows(transaction, &shard->segments[j]);
            if (dying) {
                TRY(staged_files_write_deletions(&transaction->staged, &shard->segments[j], dying,
                                                 &collection->schema, err));
            }
        }
        shard_drop_dead(shard);
    }
    return STATUS_OK;
}

/* A segment that cannot be read may be repaired, so it keeps every codec. */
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

static void pack_collections(const manifest_t *manifest, buffer_t *out) {
    for (size_t i = 0; i < manifest->collections_count; i++) {
        record_pack(collection_entry_record(), &manifest->collections[i], out);
    }
}

static bool hold_the_same(const manifest_t *a, const manifest_t *b) {
    buffer_t packed[2] = {0};
    pack_collections(a, &packed[0]);
    pack_collections(b, &packed[1]);
    bool alike = slice_equal(buffer_slice(&packed[0]), buffer_slice(&packed[1]));
    buffer_free(&packed[0]);
    buffer_free(&packed[1]);
    return alike;
}

/* Leaves the version as it is if the edits come to nothing. */
static status_t draft(transaction_t *transaction, const manifest_t *base, const editor_t *editor,
                      failure_t *err) {
    arena_t *arena = transaction->staged.arena;
    manifest_t *next = &transaction->manifest;
    *next = (manifest_t){.format = base->format,
                         .uuid = base->uuid,
                         .version = base->version,
                         .written = base->written,
                         .generation = base->generation,
                         .parent_generation = base->generation};
    for (size_t i = 0; i < base->collections_count; i++) {
        arena_push(arena, next->collections, next->collections_count, base->collections[i]);
        transaction_detach(transaction, &next->collections[i]);
    }
    TRY(editor->edit(transaction, editor->context, err));
    for (size_t i = 0; i < next->collections_count; i++) {
        TRY(write_pending_deletes(transaction, &next->collections[i], err));
        TRY(merge_recode(&transaction->staged, &next->collections[i], err));
        drop_unused_codecs(&next->collections[i], transaction->staged.readers);
    }
    if (transaction->forced || !hold_the_same(next, base)) {
        next->uuid = base->version ? base->uuid : manifest_new_uuid(arena);
        next->version++;
        lineage_t parent = lineage_of(base);
        lineage_extend(next, &parent, transaction->staged.store, arena);
    }
    return STATUS_OK;
}

static status_t attempt(store_t *store, snapshot_t **newest, const editor_t *editor, bool *lost,
                        failure_t *err) {
    snapshot_t *base = *newest;
    arena_t arena = {0};
    transaction_t transaction = {.staged = staged_files_open(store, base, &arena)};
    status_t status = draft(&transaction, snapshot_manifest(base), editor, err);
    bool differs = !status && transaction.manifest.version > snapshot_manifest(base)->version;
    if (differs) {
        status = manifest_write(&transaction.manifest, store, err);
    }
    *lost = differs && status == STATUS_CONFLICT;
    staged_files_close(&transaction.staged);
    if (status == STATUS_OK && differs) {
        *newest = snapshot_new(store, &transaction.manifest, base);
        snapshot_release(&base);
    }
    if (status != STATUS_INCOMPLETE) {
        files_discard(store, transaction.staged.files, transaction.staged.file_count,
                      status ? NULL : snapshot_manifest(*newest));
    }
    intern_free(&transaction.deleting_from);
    free(transaction.pending_deletes.items);
    free(transaction.marked_collections.items);
    free(transaction.marked_words.items);
    arena_free(&arena);
    return status;
}

status_t transaction_commit(store_t *store, snapshot_t **newest, const editor_t *editor,
                            failure_t *err) {
    status_t status = snapshot_refresh(newest, store, err);
    for (bool lost = !status; lost;) {
        uint64_t version = snapshot_manifest(*newest)->version;
        status = attempt(store, newest, editor, &lost, err);
        if (lost && snapshot_refresh(newest, store, err)) {
            status = failure_code(err);
        }
        /* A store that refuses a version and yet shows no newer one must not keep us here. */
        lost = lost && snapshot_manifest(*newest)->version > version;
    }
    return status;
}
