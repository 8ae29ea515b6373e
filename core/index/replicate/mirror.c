#include "core/index/replicate/mirror.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "core/base/system.h"
#include "core/io/store/directory.h"

/* The files that a shard needs, its collection's codecs first. */
static file_entries_t shard_files(const collection_entry_t *collection, uint32_t shard,
                                  arena_t *arena) {
    collection_entry_t part = *collection;
    part.shards += shard;
    part.shards_count = 1;
    part.rebuild_count = 0; /* no search reads its outputs */
    file_entries_t files = {0};
    collection_file_entries(&part, &files, arena);
    return files;
}

typedef struct {
    char text[256];
} stored_name_t;

static stored_name_t name_of(const file_entry_t *file) {
    stored_name_t name = {0};
    memcpy(name.text, file->name.data, MINIMUM(file->name.size, sizeof name.text - 1));
    return name;
}

static bool is_here(const mirror_t *mirror, const char *name) {
    bool exists = false;
    failure_t err;
    return mirror->file_source ? !store_exists(mirror->store, name, &exists, &err) && exists
                               : store_is_cached(mirror->store, name);
}

static void no_source(failure_t *err) {
    failure_format(err, STATUS_UNAVAILABLE, "no node that could have it is live");
}

/* Keeps the most informative of the sources' failures. `not_found` is the least. */
static void note_failure(failure_t *reported, size_t source, const failure_t *failure) {
    if (source == 0 || reported->code == STATUS_NOT_FOUND) {
        *reported = *failure;
    }
}

/* Whatever went wrong at a source or on the way, a retry may succeed. */
static status_t fail_unavailable(const char *name, failure_t *err) {
    err->code = STATUS_UNAVAILABLE;
    return failure_wrap(err, "fetch %s", name);
}

static status_t fetch_head(const mirror_t *mirror, uint32_t node, uint64_t version, manifest_t *out,
                           slice_t *bytes, arena_t *arena, failure_t *err) {
    manifest_name_t file = manifest_name(version);
    const char *name = file.text;
    int fd = memfd_create("manifest", MFD_CLOEXEC);
    if (fd < 0) {
        return failure_errno(err, "fetch %s", name);
    }
    status_t status = mirror->file_source->fetch(mirror->file_source, node, name, fd, err);
    size_t size = status ? 0 : (size_t)lseek(fd, 0, SEEK_END);
    char *data = arena_array(arena, char, size);
    status = status ? status : fd_read_at(fd, data, size, 0, name, err);
    close(fd);
    *bytes = (slice_t){data, size};
    return status ? status
                  : manifest_parse_head(out, *bytes, "another node's store", version, arena, err);
}

status_t mirror_fetch_head(const mirror_t *mirror, uint64_t version, manifest_t *out,
                           slice_t *bytes, arena_t *arena, failure_t *err) {
    no_source(err);
    for (size_t i = 0; i < mirror->source_count; i++) {
        failure_t failure;
        if (!fetch_head(mirror, mirror->sources[i], version, out, bytes, arena, &failure)) {
            return STATUS_OK;
        }
        note_failure(err, i, &failure);
    }
    return err->code == STATUS_NOT_FOUND
               ? failure_set(err, STATUS_EXPIRED, "no live node has version %" PRIu64 " any more",
                             version)
               : fail_unavailable(manifest_name(version).text, err);
}

status_t mirror_store_manifest(const mirror_t *mirror, uint64_t version, slice_t bytes,
                               failure_t *err) {
    return bytes.size ? store_put(mirror->store, manifest_name(version).text, bytes, err)
                      : STATUS_OK;
}

uint64_t mirror_missing_bytes(const mirror_t *mirror, const collection_entry_t *collection,
                              uint32_t shard) {
    uint64_t bytes = 0;
    arena_t arena = {0};
    file_entries_t files = shard_files(collection, shard, &arena);
    for (size_t i = 0; i < files.count; i++) {
        bytes += is_here(mirror, name_of(files.items[i]).text) ? 0 : files.items[i]->stamp.size;
    }
    arena_free(&arena);
    return bytes;
}

static status_t verify(int fd, const file_entry_t *entry, failure_t *err) {
    file_t *file;
    TRY(file_open(&file, fd, name_of(entry).text, entry->stamp, err));
    status_t status = file_verify(file, err);
    file_destroy(&file);
    return status;
}

/* What has arrived stays in the draft for the next source, unless it turns out to be wrong. */
static status_t fill(const mirror_t *mirror, const file_entry_t *file, int fd, failure_t *err) {
    stored_name_t name = name_of(file);
    no_source(err);
    for (size_t i = 0; i < mirror->source_count; i++) {
        failure_t failure;
        if (!mirror->file_source->fetch(mirror->file_source, mirror->sources[i], name.text, fd,
                                        &failure)) {
            if (!verify(fd, file, &failure)) {
                return STATUS_OK;
            }
            if (ftruncate(fd, 0)) {
                return failure_errno(err, "fetch %s", name.text);
            }
        }
        note_failure(err, i, &failure);
    }
    return fail_unavailable(name.text, err);
}

/* A damaged file is removed only once its replacement is whole. */
static status_t fetch_from_peers(const mirror_t *mirror, const file_entry_t *file, bool replaces,
                                 failure_t *err) {
    stored_name_t name = name_of(file);
    draft_t draft;
    TRY(directory_resume_draft(mirror->store, hash_bytes(file->name), &draft, err));
    if (!replaces && is_here(mirror, name.text)) { /* the other copier got it meanwhile */
        store_abandon(mirror->store, draft);
        return STATUS_OK;
    }
    if (fill(mirror, file, draft.fd, err) ||
        (replaces && store_remove(mirror->store, name.text, err))) {
        close(draft.fd);
        return failure_code(err);
    }
    return store_publish(mirror->store, draft, name.text, err);
}

static status_t verify_stored(const mirror_t *mirror, const file_entry_t *file, failure_t *err) {
    int fd;
    TRY(store_open_file(mirror->store, name_of(file).text, &fd, err));
    status_t status = verify(fd, file, err);
    close(fd);
    return status;
}

status_t mirror_fetch(const mirror_t *mirror, const collection_entry_t *collection, uint32_t shard,
                      failure_t *err) {
    return mirror_fetch_except(mirror, collection, shard, &(intern_t){0}, err);
}

status_t mirror_fetch_except(const mirror_t *mirror, const collection_entry_t *collection,
                             uint32_t shard, const intern_t *others, failure_t *err) {
    arena_t arena = {0};
    file_entries_t files = shard_files(collection, shard, &arena);
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < files.count; i++) {
        if (intern_find(others, files.items[i]->name) == INTERN_ABSENT &&
            !is_here(mirror, name_of(files.items[i]).text)) {
            status = mirror->file_source ? fetch_from_peers(mirror, files.items[i], false, err)
                                         : verify_stored(mirror, files.items[i], err);
        }
    }
    arena_free(&arena);
    return status;
}

static status_t repair_file(const mirror_t *mirror, const file_entry_t *file, failure_t *err) {
    if (!verify_stored(mirror, file, err)) {
        return STATUS_OK;
    }
    if (mirror->file_source) {
        return fetch_from_peers(mirror, file, true, err);
    }
    return store_uncache(mirror->store, name_of(file).text) ? verify_stored(mirror, file, err)
                                                            : failure_code(err);
}

status_t mirror_repair_checkpoints(const mirror_t *mirror, const manifest_t *head, failure_t *err) {
    for (size_t i = 0; i < head->checkpoints_count; i++) {
        TRY(repair_file(mirror, &head->checkpoints[i], err));
    }
    return STATUS_OK;
}

status_t mirror_repair(const mirror_t *mirror, const collection_entry_t *collection, uint32_t shard,
                       failure_t *err) {
    arena_t arena = {0};
    file_entries_t files = shard_files(collection, shard, &arena);
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < files.count; i++) {
        status = repair_file(mirror, files.items[i], err);
    }
    arena_free(&arena);
    return status;
}

/* Checkpoints that are here already are verified only if the manifest cannot be loaded. */
status_t mirror_fetch_manifest(const mirror_t *mirror, uint64_t version, manifest_t *out,
                               slice_t *bytes, arena_t *arena, failure_t *err) {
    manifest_t head;
    TRY(mirror_fetch_head(mirror, version, &head, bytes, arena, err));
    for (size_t i = 0; i < head.checkpoints_count; i++) {
        const file_entry_t *file = &head.checkpoints[i];
        TRY(is_here(mirror, name_of(file).text) ? STATUS_OK
                                                : fetch_from_peers(mirror, file, false, err));
    }
    status_t status = manifest_parse(out, *bytes, mirror->store, version, arena, err);
    if (status != STATUS_CORRUPT) {
        return status;
    }
    TRY(mirror_repair_checkpoints(mirror, &head, err));
    return manifest_parse(out, *bytes, mirror->store, version, arena, err);
}

status_t mirror_read_manifest(const mirror_t *mirror, uint64_t version, manifest_t *out,
                              slice_t *bytes, arena_t *arena, failure_t *err) {
    *bytes = (slice_t){0};
    status_t status = manifest_read(out, mirror->store, version, arena, err);
    if (!status || !mirror->file_source) {
        return status;
    }
    manifest_t head;
    if (status == STATUS_CORRUPT &&
        !manifest_read_head(&head, mirror->store, version, arena, err)) {
        TRY(mirror_repair_checkpoints(mirror, &head, err));
        return manifest_read(out, mirror->store, version, arena, err);
    }
    if (status == STATUS_CORRUPT && err->code == STATUS_CORRUPT) {
        TRY(store_remove(mirror->store, manifest_name(version).text, err));
    }
    return mirror_fetch_manifest(mirror, version, out, bytes, arena, err);
}

/* `previous` is the manifest that was last added, and lives in `held`. This one takes its place. */
static status_t add_wanted(const mirror_t *mirror, uint64_t version, const scope_t *scope,
                           manifest_t *previous, arena_t *held, intern_t *names, failure_t *err) {
    arena_t arena = {0};
    manifest_t manifest;
    if (manifest_read(&manifest, mirror->store, version, &arena, err)) {
        arena_free(&arena);
        return failure_code(err);
    }
    for (size_t i = 0; i < manifest.checkpoints_count; i++) {
        intern_add(names, manifest.checkpoints[i].name);
    }
    collections_t changed = manifest_changed_collections(&manifest, previous, &arena);
    for (size_t i = 0; i < changed.count; i++) {
        const collection_entry_t *collection = changed.items[i];
        for (uint32_t shard = 0; shard < collection->shards_count; shard++) {
            file_entries_t files = scope->includes(scope, collection, shard)
                                       ? shard_files(collection, shard, &arena)
                                       : (file_entries_t){0};
            for (size_t j = 0; j < files.count; j++) {
                intern_add(names, files.items[j]->name);
            }
        }
    }
    arena_free(held);
    *held = arena;
    *previous = manifest;
    return STATUS_OK;
}

/* A fetch that was cut off is soon resumed, unless its file has been merged away. */
static status_t remove_stale_drafts(const mirror_t *mirror, arena_t *arena, failure_t *err) {
    listing_t drafts;
    TRY(store_list(mirror->store, STORE_DRAFTS, &drafts, arena, err));
    for (size_t i = 0; i < drafts.count; i++) {
        if (drafts.now_ns - drafts.files[i].modified_ns > 600 * SECOND_NS) {
            TRY(store_remove(mirror->store, drafts.files[i].name.data, err));
        }
    }
    return STATUS_OK;
}

static status_t remove_unwanted(const mirror_t *mirror, uint64_t oldest, const scope_t *scope,
                                intern_t *wanted, arena_t *arena, failure_t *err) {
    listing_t files;
    listing_t versions;
    TRY(store_list(mirror->store, MANIFEST_FILES, &files, arena, err));
    TRY(store_list(mirror->store, STORE_VERSIONS, &versions, arena, err));
    manifest_t previous = {0};
    arena_t held = {0};
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < versions.count; i++) {
        uint64_t version = manifest_version_of(versions.files[i].name);
        if (version) {
            status = version < oldest
                         ? store_remove(mirror->store, versions.files[i].name.data, err)
                         : add_wanted(mirror, version, scope, &previous, &held, wanted, err);
        }
    }
    arena_free(&held);
    TRY(status);
    for (size_t i = 0; i < files.count; i++) {
        slice_t name = files.files[i].name;
        if (intern_find(wanted, name) == INTERN_ABSENT) {
            TRY(store_remove(mirror->store, name.data, err));
        }
    }
    return STATUS_OK;
}

status_t mirror_prune(const mirror_t *mirror, uint64_t oldest, const scope_t *scope,
                      failure_t *err) {
    arena_t arena = {0};
    intern_t wanted = {0};
    bool failed = remove_unwanted(mirror, oldest, scope, &wanted, &arena, err) ||
                  remove_stale_drafts(mirror, &arena, err);
    intern_free(&wanted);
    arena_free(&arena);
    return failed ? failure_wrap(err, "clean up the mirror") : STATUS_OK;
}
