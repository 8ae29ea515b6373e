/* Checksums come first, file by file, so that one damaged file hides no other. The segments that
 * pass are then walked, and checked against their shard. */
#include "core/index/maintain/verify.h"

#include <inttypes.h>

#include "core/base/bits.h"
#include "core/index/manifest/checkpoint.h"
#include "core/index/manifest/deletion_entries.h"
#include "core/index/manifest/staleness.h"
#include "core/segment/id_merge.h"

enum { SAMPLE_IDS = 16, MOST_TRIES = 20 };

typedef struct {
    sampled_ids_t chosen;
    uint64_t stride;
    uint64_t seen;
} sampler_t;

/* The snapshot keeps the files open, so that clean-up can only interrupt the checksums. */
struct verifier {
    store_t *store;
    slice_t wanted;
    bool lists_others; /* as for manifest_require */
    bool all_words;    /* as for verify_words */
    arena_t *arena;
    int tries;

    snapshot_t *snapshot; /* NULL until a try has started */
    reader_pool_t *readers;
    manifest_t manifest;
    collections_t collections;
    verified_t report;
    intern_t damaged;
    file_entries_t files;

    /* The position of the next step. */
    size_t file;
    size_t collection;
    uint32_t shard;
    size_t segment;

    codec_set_t *codecs; /* this and `sampler` are of the current collection */
    sampler_t sampler;
    view_t *views; /* of the current shard, or NULL between shards */
};

static void report_damage(verifier_t *verifier, slice_t file, const failure_t *failure) {
    if (intern_add(&verifier->damaged, file) == verifier->report.damaged_count) {
        damage_t damage = {arena_copy(verifier->arena, file),
                           arena_copy(verifier->arena, slice_of(failure->message))};
        arena_push(verifier->arena, verifier->report.damaged, verifier->report.damaged_count,
                   damage);
    }
}

/* Only `corrupt` is damage. Any other failure says nothing of the file, and is returned. */
static status_t report_if_corrupt(verifier_t *verifier, slice_t file, const failure_t *failure) {
    if (failure->code != STATUS_CORRUPT) {
        return failure_code(failure);
    }
    report_damage(verifier, file, failure);
    return STATUS_OK;
}

static bool is_reported(const verifier_t *verifier, slice_t file) {
    return intern_find(&verifier->damaged, file) != INTERN_ABSENT;
}

static status_t check_sums(verifier_t *verifier, const file_entry_t *file, failure_t *err) {
    verifier->report.bytes += file->stamp.size;
    if (reader_pool_verify_file(verifier->store, file, err)) {
        manifest_detect_expiry(verifier->store, verifier->manifest.version, err);
        return report_if_corrupt(verifier, file->name, err);
    }
    return STATUS_OK;
}

/* `codecs` is NULL if any is damaged. */
static status_t open_codecs(verifier_t *verifier, const collection_entry_t *collection,
                            codec_set_t **codecs, failure_t *err) {
    bool whole = true;
    *codecs = arena_array(verifier->arena, codec_set_t, 1);
    for (size_t i = 0; i < collection->codecs_count; i++) {
        collection_entry_t one = {.codecs = &collection->codecs[i], .codecs_count = 1};
        if (reader_pool_codecs(verifier->readers, &one, *codecs, verifier->arena, err)) {
            TRY(report_if_corrupt(verifier, one.codecs->file.name, err));
            whole = false;
        }
    }
    if (!whole) {
        *codecs = NULL;
        return STATUS_OK;
    }
    return reader_pool_codecs(verifier->readers, collection, *codecs, verifier->arena, err);
}

/* The file to blame for damage in a segment's deletions: one that has been reported, or else the
 * oldest, or the segment itself if they are all in the manifest. */
static slice_t suspect_of_deletions(const verifier_t *verifier, const segment_entry_t *entry) {
    size_t count = segment_deletion_file_count(entry);
    for (size_t i = 0; i < count; i++) {
        if (is_reported(verifier, segment_deletion_file(entry, i)->name)) {
            return segment_deletion_file(entry, i)->name;
        }
    }
    return count ? entry->deletions.name : entry->file.name;
}

/* `view` stays zeros unless the segment and its deletions are sound. */
static status_t check_segment(verifier_t *verifier, const segment_entry_t *entry,
                              const schema_t *schema, const codec_set_t *codecs, view_t *view,
                              failure_t *err) {
    segment_entry_t opened = {.file = entry->file, .rows = entry->rows};
    view_t found;
    if (is_reported(verifier, entry->file.name)) {
        return STATUS_OK;
    }
    if (reader_pool_view(verifier->readers, &opened, &found, err)) {
        return report_if_corrupt(verifier, entry->file.name, err);
    }
    slice_t suspect = suspect_of_deletions(verifier, entry);
    if (!is_reported(verifier, suspect) &&
        reader_pool_view(verifier->readers, entry, &found, err)) {
        TRY(report_if_corrupt(verifier, suspect, err));
    }
    found.codecs = codecs;
    verify_view(&found, schema);
    if (file_check(segment_file(found.segment), err)) {
        return report_if_corrupt(verifier, entry->file.name, err);
    }
    if (view_check(&found, err)) {
        return report_if_corrupt(verifier, suspect, err);
    }
    const field_t *differs = segment_is_stale(entry, schema)
                                 ? NULL
                                 : verify_words(found.segment, schema, verifier->all_words);
    if (differs) {
        failure_format(
            err, STATUS_CORRUPT,
            "%.*s has other words in field \"%.*s\" than this build makes of its documents",
            SLICE_ARGS(entry->file.name), SLICE_ARGS(differs->name));
        report_damage(verifier, entry->file.name, err);
    }
    *view = is_reported(verifier, suspect) ? (view_t){0} : found;
    return STATUS_OK;
}

static void check_ids(verifier_t *verifier, const collection_entry_t *collection, uint32_t shard,
                      const view_t *views, sampler_t *sampler) {
    const shard_entry_t *entry = &collection->shards[shard];
    id_merge_t merged = {0};
    for (size_t i = 0; i < entry->segments_count; i++) {
        if (views[i].segment) {
            id_merge_add_segment(&merged, views[i].segment, i, 0);
        }
    }
    id_cursor_t last = {0};
    for (const id_cursor_t *at; (at = id_merge_least(&merged)); id_merge_step(&merged)) {
        slice_t file = entry->segments[at->run].file.name;
        const uint64_t *live = view_live(&views[at->run]);
        failure_t why;
        if (shard_of(at->id, collection->shards_count) != shard) {
            report_damage(verifier, file,
                          failure_format(&why, STATUS_CORRUPT,
                                         "%.*s has the id \"%.*s\", which is not of shard %" PRIu32,
                                         SLICE_ARGS(file), SLICE_ARGS(at->id), shard));
        }
        if (live && !bitset_test(live, at->row)) {
            continue;
        }
        if (last.segment && slice_equal(last.id, at->id)) {
            report_damage(verifier, file,
                          failure_format(&why, STATUS_CORRUPT,
                                         "the id \"%.*s\" is live in %.*s and in %.*s",
                                         SLICE_ARGS(at->id), SLICE_ARGS(file),
                                         SLICE_ARGS(entry->segments[last.run].file.name)));
        }
        last = *at;
        if (sampler->seen++ % sampler->stride == 0) {
            arena_push(verifier->arena, sampler->chosen.ids, sampler->chosen.ids_count,
                       arena_copy(verifier->arena, at->id));
        }
    }
    free(merged.items);
}

/* Checks the next segment, or after a shard's last segment, the shard's ids. */
static status_t check_next_part(verifier_t *verifier, const collection_entry_t *collection,
                                failure_t *err) {
    uint64_t documents = collection_documents(collection);
    const shard_entry_t *shard = &collection->shards[verifier->shard];
    if (!verifier->views && verifier->shard == 0) {
        verifier->sampler =
            (sampler_t){.chosen.collection = arena_copy(verifier->arena, collection->name),
                        .stride = documents / SAMPLE_IDS + 1};
        TRY(open_codecs(verifier, collection, &verifier->codecs, err));
    }
    if (!verifier->views) {
        verifier->views = arena_array(verifier->arena, view_t, shard->segments_count);
        verifier->segment = 0;
    }
    if (verifier->segment < shard->segments_count) {
        size_t at = verifier->segment++;
        return check_segment(verifier, &shard->segments[at], &collection->schema, verifier->codecs,
                             &verifier->views[at], err);
    }
    check_ids(verifier, collection, verifier->shard++, verifier->views, &verifier->sampler);
    verifier->views = NULL;
    if (verifier->shard < collection->shards_count) {
        return STATUS_OK;
    }
    verifier->shard = 0;
    verifier->collection++;
    if (!collection_is_internal(collection->name)) {
        verifier->report.documents += documents;
        verifier->report.stale += collection_stale_documents(collection);
        arena_push(verifier->arena, verifier->report.samples, verifier->report.samples_count,
                   verifier->sampler.chosen);
    }
    return STATUS_OK;
}

static status_t choose_collections(verifier_t *verifier, failure_t *err) {
    if (!verifier->wanted.size) {
        verifier->collections = manifest_collections(&verifier->manifest, verifier->arena);
        return STATUS_OK;
    }
    verifier->collections =
        (collections_t){arena_array(verifier->arena, const collection_entry_t *, 1), 1};
    return manifest_require(&verifier->manifest, verifier->wanted, verifier->lists_others,
                            verifier->collections.items, err);
}

static status_t start_try(verifier_t *verifier, failure_t *err) {
    TRY(snapshot_open(&verifier->snapshot, verifier->store, NULL, err));
    verifier->readers = reader_pool_new(verifier->store);
    verifier->manifest = *snapshot_manifest(verifier->snapshot);
    verifier->report.version = verifier->manifest.version;
    checkpoints_verify(&verifier->manifest, verifier->store);
    TRY(choose_collections(verifier, err));
    verifier->files =
        manifest_file_entries(&verifier->manifest, verifier->collections, verifier->arena);
    verifier->report.files = verifier->files.count;
    return STATUS_OK;
}

static void end_try(verifier_t *verifier) {
    intern_free(&verifier->damaged);
    reader_pool_destroy(&verifier->readers);
    snapshot_release(&verifier->snapshot);
    *verifier = (verifier_t){.store = verifier->store,
                             .wanted = verifier->wanted,
                             .lists_others = verifier->lists_others,
                             .all_words = verifier->all_words,
                             .arena = verifier->arena,
                             .tries = verifier->tries + 1};
}

verifier_t *verifier_new(store_t *store, slice_t collection, bool lists_others, bool all_words,
                         arena_t *arena) {
    verifier_t *verifier = zalloc(sizeof *verifier);
    *verifier = (verifier_t){.store = store,
                             .wanted = collection,
                             .lists_others = lists_others,
                             .all_words = all_words,
                             .arena = arena};
    return verifier;
}

void verifier_destroy(verifier_t **verifier) {
    if (*verifier) {
        end_try(*verifier);
        free(*verifier);
        *verifier = NULL;
    }
}

status_t verifier_step(verifier_t *verifier, const verified_t **report, failure_t *err) {
    status_t status = STATUS_OK;
    *report = NULL;
    if (!verifier->snapshot) {
        status = start_try(verifier, err);
    } else if (verifier->file < verifier->report.files) {
        status = check_sums(verifier, verifier->files.items[verifier->file++], err);
    } else if (verifier->collection < verifier->collections.count) {
        status = check_next_part(verifier, verifier->collections.items[verifier->collection], err);
    } else {
        *report = &verifier->report;
    }
    if (status == STATUS_EXPIRED && verifier->tries + 1 < MOST_TRIES) {
        end_try(verifier);
        return STATUS_OK;
    }
    return status;
}
