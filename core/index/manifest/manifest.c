/* A manifest's entries. collections.c finds them, and versions.c keeps manifests in the store. */
#include "core/index/manifest/manifest.h"

#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/index/manifest/deletion_entries.h"

RECORD_DEFINE(file_entry)
RECORD_DEFINE(segment_entry)
RECORD_DEFINE(shard_entry)
RECORD_DEFINE(codec_entry)
RECORD_DEFINE(recall_table)
RECORD_DEFINE(collection_entry)
RECORD_DEFINE(writer_entry)
RECORD_DEFINE(copy_source)
RECORD_DEFINE(manifest)

/* A manifest may hold thousands of results, so each has only its failure or only its outcome. */
static value_t encode_change_result(const record_type_t *type, const void *in, arena_t *arena) {
    const change_result_t *result = in;
    value_t object = record_encode_fields(type, in, arena);
    object.members[1] = object.members[result->failure.code ? 1 : 2];
    object.count = 2;
    return object;
}

const record_type_t *change_result_record(void) {
    typedef change_result_t self_t;
    static const record_field_t fields[] = {FIELDS_change_result(RECORD_ONE, RECORD_MANY)};
    static const record_type_t type = {sizeof(self_t), encode_change_result, record_decode_fields,
                                       fields, COUNT_OF(fields)};
    return &type;
}

/* Whether the text is not empty, and has only ASCII letters, digits and `others`. */
static bool is_made_of(slice_t text, const char *others) {
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        bool letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
        if (!letter && !(byte >= '0' && byte <= '9') && !(byte && strchr(others, byte))) {
            return false;
        }
    }
    return text.size > 0;
}

status_t collection_check_name(slice_t name, failure_t *err) {
    if (name.size > LIMIT_COLLECTION_BYTES) {
        return failure_set(err, STATUS_LIMIT,
                           "a collection's name has %zu bytes, and the limit is %d", name.size,
                           LIMIT_COLLECTION_BYTES);
    }
    if (!is_made_of(name, "_-")) {
        return failure_set(err, STATUS_INVALID,
                           "\"%.*s\" cannot name a collection: use letters, digits, _ and -",
                           SLICE_ARGS(name));
    }
    return STATUS_OK;
}

status_t collection_check_shards(size_t count, failure_t *err) {
    if (count > LIMIT_SHARDS) {
        return failure_set(err, STATUS_LIMIT, "%zu shards are more than the limit of %d", count,
                           LIMIT_SHARDS);
    }
    return STATUS_OK;
}

codec_entry_t collection_codec(const collection_entry_t *collection, slice_t field) {
    for (size_t i = collection ? collection->codecs_count : 0; i-- > 0;) {
        if (slice_equal(collection->codecs[i].field, field)) {
            return collection->codecs[i];
        }
    }
    return (codec_entry_t){0};
}

uint64_t collection_documents(const collection_entry_t *collection) {
    uint64_t documents = 0;
    for (size_t i = 0; i < collection->shards_count; i++) {
        const shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; j < shard->segments_count; j++) {
            documents += shard->segments[j].rows - shard->segments[j].dead_rows;
        }
    }
    return documents;
}

void collection_remove(collection_entry_t *collection) {
    *collection = (collection_entry_t){.name = collection->name};
}

void collection_file_entries(const collection_entry_t *collection, file_entries_t *files,
                             arena_t *arena) {
    for (size_t j = 0; j < collection->codecs_count; j++) {
        arena_push(arena, files->items, files->count, &collection->codecs[j].file);
    }
    for (size_t j = 0; collection->rebuild_count && j < collection->rebuild->groups_count; j++) {
        const rebuild_group_t *group = &collection->rebuild->groups[j];
        for (size_t k = 0; k < group->outputs_count; k++) {
            arena_push(arena, files->items, files->count, &group->outputs[k].file);
        }
    }
    for (size_t j = 0; j < collection->shards_count; j++) {
        const shard_entry_t *shard = &collection->shards[j];
        for (size_t k = 0; k < shard->segments_count; k++) {
            arena_push(arena, files->items, files->count, &shard->segments[k].file);
            for (size_t n = 0; n < segment_deletion_file_count(&shard->segments[k]); n++) {
                arena_push(arena, files->items, files->count,
                           (file_entry_t *)segment_deletion_file(&shard->segments[k], n));
            }
        }
    }
}

void collection_files(const collection_entry_t *collection, intern_t *names) {
    arena_t arena = {0};
    file_entries_t files = {0};
    collection_file_entries(collection, &files, &arena);
    for (size_t i = 0; i < files.count; i++) {
        intern_add(names, files.items[i]->name);
    }
    arena_free(&arena);
}

static status_t check_shard(const shard_entry_t *shard, failure_t *err) {
    for (size_t i = 0; i < shard->segments_count; i++) {
        const segment_entry_t *entry = &shard->segments[i];
        if (!segment_entry_is_consistent(entry)) {
            return failure_set(err, STATUS_CORRUPT, "the counts of rows of %.*s make no sense",
                               SLICE_ARGS(entry->file.name));
        }
    }
    return STATUS_OK;
}

static status_t check_file_names(const collection_entry_t *collection, failure_t *err) {
    intern_t names = {0};
    collection_files(collection, &names);
    status_t status = STATUS_OK;
    for (uint32_t i = 0; !status && i < intern_count(&names); i++) {
        status = manifest_check_file(intern_key(&names, i), err);
    }
    intern_free(&names);
    return status;
}

status_t collection_check(const collection_entry_t *collection, failure_t *err) {
    if (!collection_is_internal(collection->name)) {
        TRY(collection_check_name(collection->name, err));
    }
    if (collection->shards_count == 0 || collection->shards_count > LIMIT_SHARDS) {
        return failure_set(err, STATUS_CORRUPT, "collection \"%.*s\" has %zu shards",
                           SLICE_ARGS(collection->name), collection->shards_count);
    }
    for (size_t i = 0; i < collection->shards_count; i++) {
        TRY(check_shard(&collection->shards[i], err));
    }
    return check_file_names(collection, err);
}

status_t manifest_check_file(slice_t name, failure_t *err) {
    return manifest_allows_file(name)
               ? STATUS_OK
               : failure_set(err, STATUS_CORRUPT, "\"%.*s\" is no file in " MANIFEST_FILES "/",
                             SLICE_ARGS(name));
}

bool manifest_allows_file(slice_t name) {
    slice_t folder = SLICE(MANIFEST_FILES "/");
    return slice_starts_with(name, folder) && is_made_of(slice_from(name, folder.size), "_-.") &&
           name.data[folder.size] != '.';
}

uint32_t shard_of(slice_t id, size_t shard_count) {
    return (uint32_t)((__uint128_t)hash_bytes(id) * shard_count >> 64);
}

const codec_entry_t *collection_find_codec(const collection_entry_t *collection,
                                           const codec_entry_t *wanted) {
    for (size_t i = 0; i < collection->codecs_count; i++) {
        const codec_entry_t *codec = &collection->codecs[i];
        if (codec->digest == wanted->digest && slice_equal(codec->field, wanted->field)) {
            return codec;
        }
    }
    return NULL;
}
