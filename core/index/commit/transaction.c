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

struct wound {
    uint64_t *dying; /* a bit for each row */
    uint32_t *saved; /* for each word of those, the last mark that has its earlier value */
};

struct marked_word {
    uint64_t *word;
    uint64_t value;
};

collection_entry_t *revision_collection(revision_t *revision, slice_t name) {
    return (collection_entry_t *)manifest_collection(&revision->manifest, name);
}

collection_entry_t *revision_add_collection(revision_t *revision, slice_t name,
                                            const schema_t *schema, size_t shard_count) {
    arena_t *arena = revision->workshop.arena;
    manifest_t *manifest = &revision->manifest;
    collection_entry_t collection = {.name = name,
                                     .schema = *schema,
                                     .shards = arena_array(arena, shard_entry_t, shard_count),
                                     .shards_count = shard_count};
    arena_push(arena, manifest->collections, manifest->collections_count, collection);
    return &manifest->collections[manifest->collections_count - 1];
}

void revision_remove_collection(revision_t *revision, collection_entry_t *collection) {
    manifest_t *manifest = &revision->manifest;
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

void revision_add_codecs(revision_t *revision, collection_entry_t *collection,
                         const collection_entry_t *source) {
    for (size_t i = 0; i < source->codecs_count; i++) {
        add_codec(collection, source->codecs[i], revision->workshop.arena);
    }
}

bool revision_kill(revision_t *revision, const segment_entry_t *entry, const view_t *view,
                   uint32_t row) {
    const uint64_t *live = view_live(view);
    if (live && !bitset_test(live, row)) {
        return false;
    }
    uint32_t number = intern_add(&revision->wounded, entry->file.name);
    if (number == revision->wounds.count) {
        arena_t *arena = revision->workshop.arena;
        size_t words = bitset_words(entry->rows);
        list_push(&revision->wounds, (struct wound){arena_array(arena, uint64_t, words),
                                                    arena_array(arena, uint32_t, words)});
    }
    const struct wound *wound = &revision->wounds.items[number];
    if (bitset_test(wound->dying, row)) {
        return false;
    }
    size_t at = row / 64;
    if (wound->saved[at] != revision->marks) {
        wound->saved[at] = revision->marks;
        list_push(&revision->marked_words,
                  (struct marked_word){&wound->dying[at], wound->dying[at]});
    }
    bitset_set(wound->dying, row);
    return true;
}

/* NULL if no row of the segment is. */
static const uint64_t *dying_rows(const revision_t *revision, const segment_entry_t *entry) {
    uint32_t number = intern_find(&revision->wounded, entry->file.name);
    return number < revision->wounds.count ? revision->wounds.items[number].dying : NULL;
}

/* Newest first, since a document that was written lately is likely to be written again. */
status_t revision_find(revision_t *revision, const collection_entry_t *collection, slice_t id,
                       location_t *out, failure_t *err) {
    const shard_entry_t *shard = &collection->shards[shard_of(id, collection->shards_count)];
    *out = (location_t){0};
    for (size_t i = shard->segments_count; i-- > 0 && !out->entry;) {
        TRY(shelf_view(revision->workshop.shelf, &shard->segments[i], &out->view, err));
        if (view_find(&out->view, id, &out->row)) {
            const uint64_t *dying = dying_rows(revision, &shard->segments[i]);
            out->entry = dying && bitset_test(dying, out->row) ? NULL : &shard->segments[i];
        }
        TRY(view_check(&out->view, err));
    }
    return STATUS_OK;
}

uint64_t revision_documents(const revision_t *revision, const collection_entry_t *collection) {
    uint64_t documents = collection_documents(collection);
    for (size_t i = 0; i < collection->shards_count; i++) {
        const shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; j < shard->segments_count; j++) {
            const uint64_t *dying = dying_rows(revision, &shard->segments[j]);
            for (size_t k = 0; dying && k < bitset_words(shard->segments[j].rows); k++) {
                documents -= (uint64_t)__builtin_popcountll(dying[k]);
            }
        }
    }
    return documents;
}

void revision_mark(revision_t *revision) {
    revision->marks++;
    revision->marked_words.count = 0;
    revision->marked_collections.count = 0;
    for (size_t i = 0; i < revision->manifest.collections_count; i++) {
        list_push(&revision->marked_collections, revision->manifest.collections[i]);
    }
}

void revision_detach(revision_t *revision, collection_entry_t *collection) {
    arena_t *arena = revision->workshop.arena;
    collection_entry_t source = *collection;
    collection->codecs = NULL;
    collection->codecs_count = 0;
    revision_add_codecs(revision, collection, &source);
    collection->shards = arena_array(arena, shard_entry_t, source.shards_count);
    for (size_t i = 0; i < source.shards_count; i++) {
        shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; j < source.shards[i].segments_count; j++) {
            arena_push(arena, shard->segments, shard->segments_count, source.shards[i].segments[j]);
        }
    }
}

void revision_undo(revision_t *revision) {
    for (size_t i = 0; i < revision->marked_words.count; i++) {
        *revision->marked_words.items[i].word = revision->marked_words.items[i].value;
    }
    manifest_t *manifest = &revision->manifest;
    manifest->collections = NULL;
    manifest->collections_count = 0;
    for (size_t i = 0; i < revision->marked_collections.count; i++) {
        arena_push(revision->workshop.arena, manifest->collections, manifest->collections_count,
                   revision->marked_collections.items[i]);
    }
}

static status_t bury_dying(revision_t *revision, collection_entry_t *collection, failure_t *err) {
    for (size_t i = 0; i < collection->shards_count; i++) {
        shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; j < shard->segments_count; j++) {
            const uint64_t *dying = dying_rows(revision, &shard->segments[j]);
            if (dying) {
                TRY(workshop_bury(&revision->workshop, &shard->segments[j], dying,
                                  &collection->schema, err));
            }
        }
        shard_drop_dead(shard);
    }
    return STATUS_OK;
}

/* A segment that cannot be read may be repaired, so it keeps every codec. */
static bool may_be_in_use(const codec_entry_t *codec, const collection_entry_t *collection,
                          shelf_t *shelf) {
    for (size_t i = 0; i < collection->shards_count; i++) {
        for (size_t j = 0; j < collection->shards[i].segments_count; j++) {
            view_t view;
            failure_t damage;
            if (shelf_view(shelf, &collection->shards[i].segments[j], &view, &damage) ||
                vectors_open(segment_file(view.segment), codec->field).codec_digest ==
                    codec->digest ||
                view_check(&view, &damage)) {
                return true;
            }
        }
    }
    return false;
}

static void drop_unused_codecs(collection_entry_t *collection, shelf_t *shelf) {
    size_t kept = 0;
    for (size_t i = 0; i < collection->codecs_count; i++) {
        const field_t *field = schema_field(&collection->schema, collection->codecs[i].field);
        if ((field && field->codes_only) ||
            may_be_in_use(&collection->codecs[i], collection, shelf)) {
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
static status_t draft(revision_t *revision, const manifest_t *base, const editor_t *editor,
                      failure_t *err) {
    arena_t *arena = revision->workshop.arena;
    manifest_t *next = &revision->manifest;
    *next = (manifest_t){.format = base->format,
                         .uuid = base->uuid,
                         .version = base->version,
                         .written = base->written,
                         .generation = base->generation,
                         .parent_generation = base->generation};
    for (size_t i = 0; i < base->collections_count; i++) {
        arena_push(arena, next->collections, next->collections_count, base->collections[i]);
        revision_detach(revision, &next->collections[i]);
    }
    TRY(editor->edit(revision, editor->context, err));
    for (size_t i = 0; i < next->collections_count; i++) {
        TRY(bury_dying(revision, &next->collections[i], err));
        TRY(merge_recode(&revision->workshop, &next->collections[i], err));
        drop_unused_codecs(&next->collections[i], revision->workshop.shelf);
    }
    if (revision->forced || !hold_the_same(next, base)) {
        next->uuid = base->version ? base->uuid : manifest_new_uuid(arena);
        next->version++;
        lineage_t parent = lineage_of(base);
        lineage_extend(next, &parent, revision->workshop.store, arena);
    }
    return STATUS_OK;
}

static status_t attempt(store_t *store, snapshot_t **newest, const editor_t *editor, bool *lost,
                        failure_t *err) {
    snapshot_t *base = *newest;
    arena_t arena = {0};
    revision_t revision = {.workshop = workshop_open(store, base, &arena)};
    status_t status = draft(&revision, snapshot_manifest(base), editor, err);
    bool differs = !status && revision.manifest.version > snapshot_manifest(base)->version;
    if (differs) {
        status = manifest_write(&revision.manifest, store, err);
    }
    *lost = differs && status == STATUS_CONFLICT;
    workshop_close(&revision.workshop);
    if (status == STATUS_OK && differs) {
        *newest = snapshot_new(store, &revision.manifest, base);
        snapshot_release(&base);
    }
    if (status != STATUS_INCOMPLETE) {
        files_discard(store, revision.workshop.files, revision.workshop.file_count,
                      status ? NULL : snapshot_manifest(*newest));
    }
    intern_free(&revision.wounded);
    free(revision.wounds.items);
    free(revision.marked_collections.items);
    free(revision.marked_words.items);
    arena_free(&arena);
    return status;
}

status_t revision_commit(store_t *store, snapshot_t **newest, const editor_t *editor,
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
