/* Files keep their names, and never change. So a copy that starts again, after an interruption or
 * because its version was cleaned up, sends only what the target lacks. */
#include "core/index/replicate/copy.h"

#include <unistd.h>

#include "core/base/system.h"
#include "core/index/manifest/staged_files.h"

RECORD_DEFINE(copied)

enum { CHUNK_BYTES = 1 << 20, MOST_TRIES = 20 };

typedef struct {
    store_t *source;
    store_t *target;
    progress_t *progress;
    arena_t *arena;
    intern_t arrived; /* and verified */
} database_copy_t;

static status_t send_from(int fd, store_t *target, const char *name, uint64_t size,
                          failure_t *err) {
    draft_t draft;
    TRY(store_draft(target, &draft, err));
    char *chunk = zalloc(CHUNK_BYTES);
    bool failed = false;
    for (uint64_t at = 0; !failed && at < size; at += CHUNK_BYTES) {
        slice_t bytes = {chunk, MINIMUM(size - at, (uint64_t)CHUNK_BYTES)};
        failed = fd_read_at(fd, chunk, bytes.size, at, name, err) ||
                 fd_write(draft.fd, bytes, name, err);
    }
    free(chunk);
    if (failed) {
        store_abandon(target, draft);
        return failure_code(err);
    }
    return store_publish(target, draft, name, err);
}

static status_t copy_file(database_copy_t *copy, const file_entry_t *file, failure_t *err) {
    const char *name = arena_copy(copy->arena, file->name).data;
    bool exists;
    TRY(store_exists(copy->target, name, &exists, err));
    if (!exists) {
        int fd;
        TRY(reader_pool_verify_file(copy->source, file, err));
        TRY(store_open_file(copy->source, name, &fd, err));
        status_t status = send_from(fd, copy->target, name, file->stamp.size, err);
        close(fd);
        TRY(status);
    }
    return reader_pool_verify_file(copy->target, file, err);
}

static status_t copy_files(database_copy_t *copy, const manifest_t *manifest, copied_t *copied,
                           failure_t *err) {
    file_entry_t *files;
    size_t count = manifest_file_entries(manifest, &files, copy->arena);
    *copied = (copied_t){.version = manifest->version, .files = count};
    for (size_t i = 0; i < count; i++) {
        if (intern_find(&copy->arrived, files[i].name) == INTERN_ABSENT) {
            TRY(copy_file(copy, &files[i], err));
            intern_add(&copy->arrived, files[i].name);
        }
        copied->bytes += files[i].stamp.size;
        progress_report(copy->progress, "copying", i + 1, count);
    }
    for (size_t i = 0; i < manifest->collections_count; i++) {
        copied->collections += !collection_is_internal(manifest->collections[i].name);
    }
    return STATUS_OK;
}

static status_t require_empty(store_t *target, failure_t *err) {
    uint64_t version;
    TRY(manifest_find_newest(target, 0, &version, err));
    return version ? failure_set(err, STATUS_INVALID,
                                 "%s holds a database already: copy to a new or empty place",
                                 target->location)
                   : STATUS_OK;
}

static status_t copy_newest(database_copy_t *copy, slice_t collection, copied_t *copied,
                            failure_t *err) {
    uint64_t version;
    manifest_t manifest;
    TRY(manifest_find_newest(copy->source, 0, &version, err));
    TRY(manifest_read(&manifest, copy->source, version, copy->arena, err));
    TRY(manifest_narrow(&manifest, collection, true, err));
    const collection_entry_t *tokens = manifest_collection(&manifest, SLICE(COLLECTION_TOKENS));
    if (tokens) { /* access to the original gives no access to the copy */
        manifest_remove_collection(&manifest, tokens);
    }
    if (copy_files(copy, &manifest, copied, err)) {
        return snapshot_detect_expiry(copy->source, version, err);
    }
    copied->uuid = manifest_new_uuid(copy->arena);
    TRY(require_empty(copy->target, err));
    return manifest_write(&(manifest_t){.format = manifest.format,
                                        .uuid = copied->uuid,
                                        .version = version,
                                        .written = version,
                                        .collections = manifest.collections,
                                        .collections_count = manifest.collections_count},
                          copy->target, err);
}

status_t copy_database(store_t *source, store_t *target, slice_t collection, progress_t *progress,
                       copied_t *out, arena_t *arena, failure_t *err) {
    TRY(require_empty(target, err));
    database_copy_t copy = {
        .source = source, .target = target, .progress = progress, .arena = arena};
    status_t status = STATUS_EXPIRED;
    for (int tries = 0; status == STATUS_EXPIRED && tries < MOST_TRIES; tries++) {
        status = copy_newest(&copy, collection, out, err);
    }
    intern_free(&copy.arrived);
    return status;
}
