/* What a manifest says. versions.c keeps manifests in the store. */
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

const collection_entry_t *manifest_collection(const manifest_t *manifest, slice_t name) {
    for (size_t i = 0; i < manifest->collections_count; i++) {
        if (slice_equal(manifest->collections[i].name, name)) {
            return &manifest->collections[i];
        }
    }
    return NULL;
}

status_t manifest_require(const manifest_t *manifest, slice_t name, bool lists_others,
                          const collection_entry_t **collection, failure_t *err) {
    TRY(collection_check_name(name, err));
    *collection = manifest_collection(manifest, name);
    if (*collection) {
        return STATUS_OK;
    }
    buffer_t names = {0};
    for (size_t i = 0; lists_others && i < manifest->collections_count; i++) {
        slice_t other = manifest->collections[i].name;
        if (!collection_is_internal(other)) {
            buffer_printf(&names, "%s%.*s", names.size ? ", " : "", SLICE_ARGS(other));
        }
    }
    failure_format(err, STATUS_NOT_FOUND, "there is no collection \"%.*s\"%s%s", SLICE_ARGS(name),
                   lists_others ? "; the database has " : "",
                   names.size     ? names.data
                   : lists_others ? "none"
                                  : "");
    buffer_free(&names);
    return failure_code(err);
}

status_t manifest_narrow(manifest_t *manifest, slice_t name, bool lists_others, failure_t *err) {
    if (name.size) {
        const collection_entry_t *collection;
        TRY(manifest_require(manifest, name, lists_others, &collection, err));
        manifest->collections += collection - manifest->collections;
        manifest->collections_count = 1;
    }
    return STATUS_OK;
}

void manifest_remove_collection(manifest_t *manifest, const collection_entry_t *collection) {
    size_t at = (size_t)(collection - manifest->collections);
    memmove(&manifest->collections[at], collection + 1,
            (--manifest->collections_count - at) * sizeof *collection);
}

size_t manifest_file_entries(const manifest_t *manifest, file_entry_t **files, arena_t *arena) {
    size_t count = 0;
    *files = NULL;
    for (size_t i = 0; i < manifest->collections_count; i++) {
        const collection_entry_t *collection = &manifest->collections[i];
        for (size_t j = 0; j < collection->codecs_count; j++) {
            arena_push(arena, *files, count, collection->codecs[j].file);
        }
        for (size_t j = 0; collection->rebuild_count && j < collection->rebuild->groups_count; j++) {
            const rebuild_group_t *group = &collection->rebuild->groups[j];
            for (size_t k = 0; k < group->outputs_count; k++) {
                arena_push(arena, *files, count, group->outputs[k].file);
            }
        }
        for (size_t j = 0; j < collection->shards_count; j++) {
            const shard_entry_t *shard = &collection->shards[j];
            for (size_t k = 0; k < shard->segments_count; k++) {
                arena_push(arena, *files, count, shard->segments[k].file);
                for (size_t n = 0; n < segment_deletion_file_count(&shard->segments[k]); n++) {
                    arena_push(arena, *files, count,
                               *segment_deletion_file(&shard->segments[k], n));
                }
            }
        }
    }
    return count;
}

void manifest_files(const manifest_t *manifest, intern_t *names) {
    arena_t arena = {0};
    file_entry_t *files;
    for (size_t i = 0, count = manifest_file_entries(manifest, &files, &arena); i < count; i++) {
        intern_add(names, files[i].name);
    }
    arena_free(&arena);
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
