/* Files are mapped or parsed as they are opened, so no descriptor stays open. */
#include "core/index/manifest/reader_pool.h"

#include <inttypes.h>
#include <unistd.h>

#include "core/base/bits.h"

typedef enum { HELD_SEGMENT, HELD_DELETIONS, HELD_CODEC } held_kind_t;

typedef struct {
    atomic_size_t references;
    held_kind_t kind;
    stamp_t stamp;
    uint32_t rows; /* of a segment, or that deletions leave live */
    segment_t *segment;
    deletions_t *deletions;
    const segment_t *subject; /* of the deletions */
    codec_t *codec;
} held_t;

struct reader_pool {
    store_t *store;
    const reader_pool_t *earlier;
    intern_t names;
    LIST(held_t *) files; /* by the number of the name; deletions come after their segment */
};

reader_pool_t *reader_pool_new(store_t *store, const reader_pool_t *earlier) {
    reader_pool_t *readers = zalloc(sizeof *readers);
    readers->store = store;
    readers->earlier = earlier;
    return readers;
}

static void release(held_t *held) {
    if (atomic_fetch_sub(&held->references, 1) == 1) {
        deletions_destroy(&held->deletions);
        segment_destroy(&held->segment);
        codec_destroy(&held->codec);
        free(held);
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

static status_t read_deletions(held_t *held, const segment_t *segment, int fd, const char *name,
                               failure_t *err) {
    TRY(deletions_open(&held->deletions, segment, fd, name, held->stamp, err));
    view_t view = {.segment = segment, .deletions = held->deletions};
    const uint64_t *live = view_live(&view);
    for (size_t i = 0; live && i < bitset_words(segment_rows(segment)); i++) {
        held->rows += (uint32_t)__builtin_popcountll(live[i]);
    }
    return file_check(deletions_file(held->deletions), err);
}

static status_t read_file(held_t *held, const segment_t *segment, int fd, const char *name,
                          failure_t *err) {
    if (held->kind == HELD_CODEC) {
        return read_codec(&held->codec, fd, name, held->stamp, err);
    }
    if (held->kind == HELD_DELETIONS) {
        return read_deletions(held, segment, fd, name, err);
    }
    TRY(segment_open(&held->segment, fd, name, held->stamp, err));
    held->rows = segment_rows(held->segment);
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

static status_t open_file(held_t *held, store_t *store, slice_t name, const segment_t *segment,
                          failure_t *err) {
    arena_t arena = {0};
    const char *path;
    int fd;
    status_t status = open_named(store, name, &fd, &path, &arena, err);
    if (!status) {
        status = read_file(held, segment, fd, path, err);
        close(fd);
    }
    arena_free(&arena);
    return status;
}

/* So that the next opening gets the store's bytes, in case only the local copy is damaged. */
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

static held_t *find(const reader_pool_t *readers, slice_t name) {
    uint32_t number = readers ? intern_find(&readers->names, name) : INTERN_ABSENT;
    return number == INTERN_ABSENT ? NULL : readers->files.items[number];
}

static bool is_damaged(const held_t *held) {
    failure_t damage;
    return (held->segment && file_check(segment_file(held->segment), &damage)) ||
           (held->deletions && file_check(deletions_file(held->deletions), &damage));
}

bool reader_pool_has_damage(const reader_pool_t *readers) {
    for (size_t i = 0; i < readers->files.count; i++) {
        if (is_damaged(readers->files.items[i])) {
            return true;
        }
    }
    return false;
}

static status_t open_held(held_t **out, store_t *store, const file_entry_t *file, held_kind_t kind,
                          const segment_t *segment, failure_t *err) {
    held_t *held = zalloc(sizeof *held);
    *held = (held_t){.references = 1, .kind = kind, .stamp = file->stamp, .subject = segment};
    if (open_file(held, store, file->name, segment, err)) {
        release(held);
        return failure_code(err);
    }
    *out = held;
    return STATUS_OK;
}

static status_t shelve(reader_pool_t *readers, const file_entry_t *file, held_kind_t kind,
                       const segment_t *segment, failure_t *err) {
    held_t *held = find(readers->earlier, file->name);
    if (held && is_damaged(held)) {
        uncache(readers->store, file->name);
        held = NULL;
    }
    if (held && held->subject == segment) {
        atomic_fetch_add(&held->references, 1);
    } else {
        status_t status = open_held(&held, readers->store, file, kind, segment, err);
        if (status == STATUS_CORRUPT && uncache(readers->store, file->name)) {
            status = open_held(&held, readers->store, file, kind, segment, err);
        }
        TRY(status);
    }
    intern_add(&readers->names, file->name);
    list_push(&readers->files, held);
    return STATUS_OK;
}

static status_t disagrees(const file_entry_t *file, failure_t *err) {
    return failure_set(err, STATUS_CORRUPT, "%.*s is not the file that the manifest describes",
                       SLICE_ARGS(file->name));
}

static status_t hold(const held_t **out, reader_pool_t *readers, const file_entry_t *file,
                     held_kind_t kind, const segment_t *segment, uint32_t rows, failure_t *err) {
    if (!find(readers, file->name)) {
        TRY(shelve(readers, file, kind, segment, err));
    }
    const held_t *held = find(readers, file->name);
    if (!held || held->kind != kind || held->stamp.checksum != file->stamp.checksum) {
        return disagrees(file, err);
    }
    if (held->rows != rows) {
        return failure_set(err, STATUS_CORRUPT,
                           "%.*s has %" PRIu32 " rows, and the manifest says %" PRIu32,
                           SLICE_ARGS(file->name), held->rows, rows);
    }
    *out = held;
    return STATUS_OK;
}

status_t reader_pool_view(reader_pool_t *readers, const segment_entry_t *entry, view_t *view,
                          failure_t *err) {
    const held_t *held;
    TRY(hold(&held, readers, &entry->file, HELD_SEGMENT, NULL, entry->rows, err));
    *view = (view_t){.segment = held->segment};
    if (entry->deletions.name.size) {
        TRY(hold(&held, readers, &entry->deletions, HELD_DELETIONS, view->segment,
                 entry->rows - entry->dead_rows, err));
        view->deletions = held->deletions;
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

status_t reader_pool_codecs(reader_pool_t *readers, const collection_entry_t *collection,
                            codec_set_t *codecs, arena_t *arena, failure_t *err) {
    *codecs = (codec_set_t){arena_array(arena, struct field_codec, collection->codecs_count), 0};
    for (size_t i = 0; i < collection->codecs_count; i++) {
        const codec_entry_t *entry = &collection->codecs[i];
        const held_t *held;
        TRY(hold(&held, readers, &entry->file, HELD_CODEC, NULL, 0, err));
        if (codec_digest(held->codec) != entry->digest) {
            return disagrees(&entry->file, err);
        }
        codecs->items[codecs->count++] = (struct field_codec){entry->field, held->codec};
    }
    return STATUS_OK;
}
