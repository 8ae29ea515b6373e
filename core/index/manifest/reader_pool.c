/* Files are mapped or parsed as they are opened, so no descriptor stays open. */
#include "core/index/manifest/reader_pool.h"

#include <inttypes.h>
#include <unistd.h>

#include "core/index/manifest/deletion_entries.h"
#include "core/index/manifest/open_files.h"

typedef enum { POOLED_SEGMENT, POOLED_DELETION_FILE, POOLED_DELETIONS, POOLED_CODEC } pooled_kind_t;

typedef struct {
    open_file_t open;
    pooled_kind_t kind;
    stamp_t stamp;
    uint32_t rows; /* of a segment */
    segment_t *segment;
    file_t *deletion_file;
    deletions_t *deletions; /* has no file of its own, but borrows a segment and deletion files */
    codec_t *codec;
} pooled_file_t;

struct reader_pool {
    store_t *store;
    intern_t names;
    LIST(pooled_file_t *) files; /* by the number of the name; deletions come after their files */
};

reader_pool_t *reader_pool_new(store_t *store) {
    reader_pool_t *readers = zalloc(sizeof *readers);
    readers->store = store;
    return readers;
}

static void destroy(open_file_t *file) {
    pooled_file_t *pooled = (pooled_file_t *)file;
    deletions_destroy(&pooled->deletions);
    file_destroy(&pooled->deletion_file);
    segment_destroy(&pooled->segment);
    codec_destroy(&pooled->codec);
    free(pooled);
}

void reader_pool_destroy(reader_pool_t **readers) {
    reader_pool_t *self = *readers;
    if (!self) {
        return;
    }
    for (size_t i = self->files.count; i-- > 0;) {
        open_file_release(&self->files.items[i]->open);
    }
    free(self->files.items);
    intern_free(&self->names);
    free(self);
    *readers = NULL;
}

static status_t read_section(slice_t *out, int fd, const char *name, stamp_t stamp,
                             const char *kind, arena_t *arena, failure_t *err) {
    file_t *file;
    TRY(file_open(&file, fd, name, stamp, err));
    section_t section = file_section(file, kind, (slice_t){0});
    const char *bytes = section_read(&section, 0, section.size);
    *out = arena_copy(arena, (slice_t){bytes, bytes ? section.size : 0});
    status_t status = file_check(file, err);
    file_destroy(&file);
    return status;
}

static status_t read_codec(codec_t **out, int fd, const char *name, stamp_t stamp, failure_t *err) {
    arena_t arena = {0};
    slice_t bytes;
    status_t status = read_section(&bytes, fd, name, stamp, CODEC_SECTION, &arena, err);
    if (!status && codec_parse(out, bytes, err)) {
        status = failure_wrap(err, "%s", name);
    }
    arena_free(&arena);
    return status;
}

static status_t read_file(pooled_file_t *pooled, int fd, const char *name, failure_t *err) {
    if (pooled->kind == POOLED_CODEC) {
        return read_codec(&pooled->codec, fd, name, pooled->stamp, err);
    }
    if (pooled->kind == POOLED_DELETION_FILE) {
        return file_open(&pooled->deletion_file, fd, name, pooled->stamp, err);
    }
    TRY(segment_open(&pooled->segment, fd, name, pooled->stamp, err));
    pooled->rows = segment_rows(pooled->segment);
    return STATUS_OK;
}

/* `path` is for messages. */
static status_t open_named(store_t *store, slice_t name, int *fd, const char **path, arena_t *arena,
                           failure_t *err) {
    TRY(manifest_check_file(name, err));
    *path = arena_printf(arena, "%s/%.*s", store->location, SLICE_ARGS(name)).data;
    status_t status = store_open_file(store, arena_copy(arena, name).data, fd, err);
    return status == STATUS_NOT_FOUND ? failure_set(err, STATUS_CORRUPT, "%s is missing", *path)
                                      : status;
}

/* Drops the cached copy, in case only that is damaged. True if there was one. */
static bool uncache(store_t *store, slice_t name) {
    arena_t arena = {0};
    bool was_cached =
        manifest_allows_file(name) && store_uncache(store, arena_copy(&arena, name).data);
    arena_free(&arena);
    return was_cached;
}

status_t reader_pool_verify_file(store_t *store, const file_entry_t *entry, failure_t *err) {
    arena_t arena = {0};
    file_t *file = NULL;
    const char *path;
    int fd;
    uncache(store, entry->name);
    status_t status = open_named(store, entry->name, &fd, &path, &arena, err);
    if (!status) {
        status = file_open(&file, fd, path, entry->stamp, err);
        close(fd);
    }
    if (!status) {
        status = file_verify(file, err);
    }
    file_destroy(&file);
    arena_free(&arena);
    return status;
}

static status_t open_and_read(store_t *store, const file_entry_t *entry, const char *kind,
                              slice_t *out, arena_t *arena, failure_t *err) {
    const char *path;
    int fd;
    TRY(open_named(store, entry->name, &fd, &path, arena, err));
    status_t status = read_section(out, fd, path, entry->stamp, kind, arena, err);
    close(fd);
    return status;
}

status_t reader_pool_read_section(store_t *store, const file_entry_t *entry, const char *kind,
                                  slice_t *out, arena_t *arena, failure_t *err) {
    status_t status = open_and_read(store, entry, kind, out, arena, err);
    return status == STATUS_CORRUPT && uncache(store, entry->name)
               ? open_and_read(store, entry, kind, out, arena, err)
               : status;
}

static pooled_file_t *find(const reader_pool_t *readers, slice_t name) {
    uint32_t number = intern_find(&readers->names, name);
    return number == INTERN_ABSENT ? NULL : readers->files.items[number];
}

static bool is_damaged(const pooled_file_t *pooled) {
    failure_t damage;
    return (pooled->segment && file_check(segment_file(pooled->segment), &damage)) ||
           (pooled->deletion_file && file_check(pooled->deletion_file, &damage)) ||
           (pooled->deletions && deletions_check(pooled->deletions, &damage));
}

bool reader_pool_has_damage(const reader_pool_t *readers) {
    for (size_t i = 0; i < readers->files.count; i++) {
        if (is_damaged(readers->files.items[i])) {
            return true;
        }
    }
    return false;
}

static status_t open_pooled(open_file_t **out, store_t *store, const file_entry_t *file,
                            pooled_kind_t kind, failure_t *err) {
    pooled_file_t *pooled = zalloc(sizeof *pooled);
    *pooled = (pooled_file_t){.open.destroy = destroy, .kind = kind, .stamp = file->stamp};
    arena_t arena = {0};
    const char *path;
    int fd;
    status_t status = open_named(store, file->name, &fd, &path, &arena, err);
    if (!status) {
        status = read_file(pooled, fd, path, err);
        close(fd);
    }
    arena_free(&arena);
    if (status) {
        destroy(&pooled->open);
        return failure_code(err);
    }
    *out = open_file_add(&pooled->open, store, file->name);
    return STATUS_OK;
}

/* What the process has open under this name, unless it is damaged. */
static open_file_t *find_shared(store_t *store, slice_t name) {
    open_file_t *shared = open_file_find(store, name);
    if (shared && shared->destroy == destroy && is_damaged((pooled_file_t *)shared)) {
        open_file_forget(shared);
        uncache(store, name);
        return NULL;
    }
    return shared;
}

static void keep(reader_pool_t *readers, open_file_t *shared) {
    intern_add(&readers->names, shared->name);
    list_push(&readers->files, (pooled_file_t *)shared);
}

static status_t add_file(reader_pool_t *readers, const file_entry_t *file, pooled_kind_t kind,
                         failure_t *err) {
    open_file_t *shared = find_shared(readers->store, file->name);
    if (!shared) {
        status_t status = open_pooled(&shared, readers->store, file, kind, err);
        if (status == STATUS_CORRUPT && uncache(readers->store, file->name)) {
            status = open_pooled(&shared, readers->store, file, kind, err);
        }
        TRY(status);
    }
    if (shared->destroy != destroy) { /* it is a checkpoint */
        open_file_release(shared);
        return reader_pool_disagrees(file, err);
    }
    keep(readers, shared);
    return STATUS_OK;
}

status_t reader_pool_disagrees(const file_entry_t *file, failure_t *err) {
    return failure_set(err, STATUS_CORRUPT, "%.*s is not the file that the manifest describes",
                       SLICE_ARGS(file->name));
}

static status_t get_file(const pooled_file_t **out, reader_pool_t *readers,
                         const file_entry_t *file, pooled_kind_t kind, uint32_t rows,
                         failure_t *err) {
    if (!find(readers, file->name)) {
        TRY(add_file(readers, file, kind, err));
    }
    const pooled_file_t *pooled = find(readers, file->name);
    if (!pooled || pooled->kind != kind || pooled->stamp.checksum != file->stamp.checksum) {
        return reader_pool_disagrees(file, err);
    }
    if (pooled->rows != rows) {
        return failure_set(err, STATUS_CORRUPT,
                           "%.*s has %" PRIu32 " rows, and the manifest says %" PRIu32,
                           SLICE_ARGS(file->name), pooled->rows, rows);
    }
    *out = pooled;
    return STATUS_OK;
}

static status_t add_deletions(reader_pool_t *readers, const segment_entry_t *entry,
                              const deletion_files_t *files, slice_t key, failure_t *err) {
    open_file_t *shared = find_shared(readers->store, key);
    if (!shared) {
        deletions_t *deletions;
        TRY(segment_deletions_open(&deletions, entry, files, err));
        pooled_file_t *pooled = zalloc(sizeof *pooled);
        *pooled = (pooled_file_t){
            .open.destroy = destroy, .kind = POOLED_DELETIONS, .deletions = deletions};
        shared = open_file_add(&pooled->open, readers->store, key);
    }
    keep(readers, shared);
    return STATUS_OK;
}

/* Deletions are named by the addresses of what they borrow, so only pools that hold those very
 * files share them. The first byte keeps that name apart from any file's. */
static status_t get_deletions(view_t *view, reader_pool_t *readers, const segment_entry_t *entry,
                              failure_t *err) {
    if (!segment_entry_is_consistent(entry)) {
        return reader_pool_disagrees(&entry->file, err);
    }
    deletion_files_t files = {.segment = view->segment,
                              .file_count = segment_deletion_file_count(entry)};
    for (size_t i = 0; i < files.file_count; i++) {
        const pooled_file_t *part;
        TRY(get_file(&part, readers, segment_deletion_file(entry, i), POOLED_DELETION_FILE, 0,
                     err));
        files.files[i] = part->deletion_file;
    }
    buffer_t key = {0};
    buffer_append_byte(&key, 0);
    buffer_append(&key, &files, sizeof files);
    buffer_append(&key, &entry->dead_rows, sizeof entry->dead_rows);
    buffer_append_slice(&key, entry->inline_deletions);
    const pooled_file_t *pooled = find(readers, buffer_slice(&key));
    if (!pooled && !add_deletions(readers, entry, &files, buffer_slice(&key), err)) {
        pooled = find(readers, buffer_slice(&key));
    }
    buffer_free(&key);
    view->deletions = pooled ? pooled->deletions : NULL;
    return pooled ? STATUS_OK : failure_code(err);
}

status_t reader_pool_view(reader_pool_t *readers, const segment_entry_t *entry, view_t *view,
                          failure_t *err) {
    const pooled_file_t *pooled;
    TRY(get_file(&pooled, readers, &entry->file, POOLED_SEGMENT, entry->rows, err));
    *view = (view_t){.segment = pooled->segment};
    return entry->dead_rows ? get_deletions(view, readers, entry, err) : STATUS_OK;
}

status_t reader_pool_views(reader_pool_t *readers, const segment_entry_t *entries, size_t count,
                           view_t **views, arena_t *arena, failure_t *err) {
    *views = arena_array(arena, view_t, count);
    for (size_t i = 0; i < count; i++) {
        TRY(reader_pool_view(readers, &entries[i], &(*views)[i], err));
    }
    return STATUS_OK;
}

status_t views_check(const view_t *views, size_t count, failure_t *err) {
    for (size_t i = 0; i < count; i++) {
        TRY(view_check(&views[i], err));
    }
    return STATUS_OK;
}

status_t reader_pool_codecs(reader_pool_t *readers, const collection_entry_t *collection,
                            codec_set_t *codecs, arena_t *arena, failure_t *err) {
    *codecs = (codec_set_t){arena_array(arena, struct field_codec, collection->codecs_count), 0};
    for (size_t i = 0; i < collection->codecs_count; i++) {
        const codec_entry_t *entry = &collection->codecs[i];
        const pooled_file_t *pooled;
        TRY(get_file(&pooled, readers, &entry->file, POOLED_CODEC, 0, err));
        if (codec_digest(pooled->codec) != entry->digest) {
            return reader_pool_disagrees(&entry->file, err);
        }
        codecs->items[codecs->count++] = (struct field_codec){entry->field, pooled->codec};
    }
    return STATUS_OK;
}
