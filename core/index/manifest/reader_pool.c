/* Files are mapped or parsed as they are opened, so no descriptor stays open. */
#include "core/index/manifest/reader_pool.h"

#include <inttypes.h>
#include <unistd.h>

#include "core/index/manifest/deletion_entries.h"

typedef enum { POOLED_SEGMENT, POOLED_DELETION_FILE, POOLED_DELETIONS, POOLED_CODEC } pooled_kind_t;

typedef struct {
    atomic_size_t references;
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
    const reader_pool_t *earlier;
    intern_t names;
    LIST(pooled_file_t *) files; /* by the number of the name; deletions come after their files */
};

reader_pool_t *reader_pool_new(store_t *store, const reader_pool_t *earlier) {
    reader_pool_t *readers = zalloc(sizeof *readers);
    readers->store = store;
    readers->earlier = earlier;
    return readers;
}

static void release(pooled_file_t *pooled) {
    if (atomic_fetch_sub(&pooled->references, 1) == 1) {
        deletions_destroy(&pooled->deletions);
        file_destroy(&pooled->deletion_file);
        segment_destroy(&pooled->segment);
        codec_destroy(&pooled->codec);
        free(pooled);
    }
}

void reader_pool_destroy(reader_pool_t **readers) {
    reader_pool_t *self = *readers;
    if (!self) {
        return;
    }
    for (size_t i = self->files.count; i-- > 0;) {
        release(self->files.items[i]);
    }
    free(self->files.items);
    intern_free(&self->names);
    free(self);
    *readers = NULL;
}

static status_t read_codec(codec_t **out, int fd, const char *name, stamp_t stamp, failure_t *err) {
    file_t *file;
    TRY(file_open(&file, fd, name, stamp, err));
    section_t section = file_section(file, CODEC_SECTION, (slice_t){0});
    slice_t bytes = {section_read(&section, 0, section.size), section.size};
    status_t status = file_check(file, err);
    if (!status && codec_parse(out, bytes, err)) {
        status = failure_wrap(err, "%s", name);
    }
    file_destroy(&file);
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
    if (!manifest_allows_file(name)) {
        return failure_set(err, STATUS_CORRUPT, "\"%.*s\" is no file in " MANIFEST_FILES "/",
                           SLICE_ARGS(name));
    }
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

static pooled_file_t *find(const reader_pool_t *readers, slice_t name) {
    uint32_t number = readers ? intern_find(&readers->names, name) : INTERN_ABSENT;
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

static status_t open_pooled(pooled_file_t **out, store_t *store, const file_entry_t *file,
                            pooled_kind_t kind, failure_t *err) {
    pooled_file_t *pooled = zalloc(sizeof *pooled);
    *pooled = (pooled_file_t){.references = 1, .kind = kind, .stamp = file->stamp};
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
        release(pooled);
        return failure_code(err);
    }
    *out = pooled;
    return STATUS_OK;
}

static status_t add_file(reader_pool_t *readers, const file_entry_t *file, pooled_kind_t kind,
                         failure_t *err) {
    pooled_file_t *pooled = find(readers->earlier, file->name);
    if (pooled && is_damaged(pooled)) {
        uncache(readers->store, file->name);
        pooled = NULL;
    }
    if (pooled) {
        atomic_fetch_add(&pooled->references, 1);
    } else {
        status_t status = open_pooled(&pooled, readers->store, file, kind, err);
        if (status == STATUS_CORRUPT && uncache(readers->store, file->name)) {
            status = open_pooled(&pooled, readers->store, file, kind, err);
        }
        TRY(status);
    }
    intern_add(&readers->names, file->name);
    list_push(&readers->files, pooled);
    return STATUS_OK;
}

static status_t disagrees(const file_entry_t *file, failure_t *err) {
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
        return disagrees(file, err);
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
                              const segment_t *segment, slice_t key, failure_t *err) {
    if (!segment_entry_is_consistent(entry)) {
        return disagrees(&entry->file, err);
    }
    deletion_files_t files = {.segment = segment, .file_count = segment_deletion_file_count(entry)};
    for (size_t i = 0; i < files.file_count; i++) {
        const pooled_file_t *part;
        TRY(get_file(&part, readers, segment_deletion_file(entry, i), POOLED_DELETION_FILE, 0,
                     err));
        files.files[i] = part->deletion_file;
    }
    pooled_file_t *pooled = find(readers->earlier, key);
    if (pooled && pooled->deletions && deletions_is_made_of(pooled->deletions, &files) &&
        !is_damaged(pooled)) {
        atomic_fetch_add(&pooled->references, 1);
    } else {
        deletions_t *deletions;
        TRY(segment_deletions_open(&deletions, entry, &files, err));
        pooled = zalloc(sizeof *pooled);
        *pooled =
            (pooled_file_t){.references = 1, .kind = POOLED_DELETIONS, .deletions = deletions};
    }
    intern_add(&readers->names, key);
    list_push(&readers->files, pooled);
    return STATUS_OK;
}

static status_t get_deletions(view_t *view, reader_pool_t *readers, const segment_entry_t *entry,
                              failure_t *err) {
    buffer_t key = {0};
    segment_deletions_key(entry, &key);
    const pooled_file_t *pooled = find(readers, buffer_slice(&key));
    if (!pooled && !add_deletions(readers, entry, view->segment, buffer_slice(&key), err)) {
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
            return disagrees(&entry->file, err);
        }
        codecs->items[codecs->count++] = (struct field_codec){entry->field, pooled->codec};
    }
    return STATUS_OK;
}
