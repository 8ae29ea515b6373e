/* Files are mapped or parsed as they are opened, so no descriptor stays open. */
#include "core/index/manifest/reader_pool.h"

#include <inttypes.h>
#include <unistd.h>

#include "core/base/bits.h"

typedef enum { POOLED_SEGMENT, POOLED_DELETIONS, POOLED_CODEC } pooled_kind_t;

typedef struct {
    atomic_size_t references;
    pooled_kind_t kind;
    stamp_t stamp;
    uint32_t rows; /* of a segment, or that deletions leave live */
    segment_t *segment;
    deletions_t *deletions;
    const segment_t *deletes_from;
    codec_t *codec;
} pooled_file_t;

struct reader_pool {
    store_t *store;
    const reader_pool_t *earlier;
    intern_t names;
    LIST(pooled_file_t *) files; /* by the number of the name; deletions come after their segment */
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

static status_t read_deletions(pooled_file_t *pooled, const segment_t *segment, int fd,
                               const char *name, failure_t *err) {
    TRY(deletions_open(&pooled->deletions, segment, fd, name, pooled->stamp, err));
    view_t view = {.segment = segment, .deletions = pooled->deletions};
    const uint64_t *live = view_live(&view);
    for (size_t i = 0; live && i < bitset_words(segment_rows(segment)); i++) {
        pooled->rows += (uint32_t)__builtin_popcountll(live[i]);
    }
    return file_check(deletions_file(pooled->deletions), err);
}

static status_t read_file(pooled_file_t *pooled, const segment_t *segment, int fd, const char *name,
                          failure_t *err) {
    if (pooled->kind == POOLED_CODEC) {
        return read_codec(&pooled->codec, fd, name, pooled->stamp, err);
    }
    if (pooled->kind == POOLED_DELETIONS) {
        return read_deletions(pooled, segment, fd, name, err);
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
           (pooled->deletions && file_check(deletions_file(pooled->deletions), &damage));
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
                            pooled_kind_t kind, const segment_t *segment, failure_t *err) {
    pooled_file_t *pooled = zalloc(sizeof *pooled);
    *pooled = (pooled_file_t){
        .references = 1, .kind = kind, .stamp = file->stamp, .deletes_from = segment};
    arena_t arena = {0};
    const char *path;
    int fd;
    status_t status = open_named(store, file->name, &fd, &path, &arena, err);
    if (!status) {
        status = read_file(pooled, segment, fd, path, err);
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
                         const segment_t *segment, failure_t *err) {
    pooled_file_t *pooled = find(readers->earlier, file->name);
    if (pooled && is_damaged(pooled)) {
        uncache(readers->store, file->name);
        pooled = NULL;
    }
    if (pooled && pooled->deletes_from == segment) {
        atomic_fetch_add(&pooled->references, 1);
    } else {
        status_t status = open_pooled(&pooled, readers->store, file, kind, segment, err);
        if (status == STATUS_CORRUPT && uncache(readers->store, file->name)) {
            status = open_pooled(&pooled, readers->store, file, kind, segment, err);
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
                         const file_entry_t *file, pooled_kind_t kind, const segment_t *segment,
                         uint32_t rows, failure_t *err) {
    if (!find(readers, file->name)) {
        TRY(add_file(readers, file, kind, segment, err));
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

status_t reader_pool_view(reader_pool_t *readers, const segment_entry_t *entry, view_t *view,
                          failure_t *err) {
    const pooled_file_t *pooled;
    TRY(get_file(&pooled, readers, &entry->file, POOLED_SEGMENT, NULL, entry->rows, err));
    *view = (view_t){.segment = pooled->segment};
    if (entry->deletions.name.size) {
        TRY(get_file(&pooled, readers, &entry->deletions, POOLED_DELETIONS, view->segment,
                     entry->rows - entry->dead_rows, err));
        view->deletions = pooled->deletions;
    }
    return STATUS_OK;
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
        TRY(get_file(&pooled, readers, &entry->file, POOLED_CODEC, NULL, 0, err));
        if (codec_digest(pooled->codec) != entry->digest) {
            return disagrees(&entry->file, err);
        }
        codecs->items[codecs->count++] = (struct field_codec){entry->field, pooled->codec};
    }
    return STATUS_OK;
}
