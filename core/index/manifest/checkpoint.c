/* A new checkpoint takes the place of the last ones in the chain, for as long as they are not much
 * larger than it. So their sizes fall geometrically, as the levels of an LSM tree do: the chain's
 * length is logarithmic, and so is the number of times that a change is written. */
#include "core/index/manifest/checkpoint.h"

#include "core/base/json.h"
#include "core/index/manifest/open_files.h"
#include "core/index/manifest/staged_files.h"

#define SECTION "collections"

enum {
    MOST_INLINE_BYTES = 2560, /* so that a manifest usually takes one block of a disk */
    SIZE_RATIO = 2,
};

typedef struct checkpoint {
    open_file_t open;
    stamp_t stamp;
    struct checkpoint *previous;
    shared_map_t *catalog;
    atomic_bool is_damaged; /* in the store, since it was read */
} checkpoint_t;

static void release(void *checkpoint) {
    open_file_release(checkpoint);
}

static void destroy(open_file_t *file) {
    checkpoint_t *checkpoint = (checkpoint_t *)file;
    release(checkpoint->previous);
    shared_map_release(&checkpoint->catalog);
    free(checkpoint);
}

checkpoint_t *checkpoint_hold(checkpoint_t *checkpoint, arena_t *arena) {
    arena_defer(arena, release, open_file_retain((open_file_t *)checkpoint));
    return checkpoint;
}

static shared_map_t *catalog_of(const checkpoint_t *checkpoint) {
    return checkpoint ? checkpoint->catalog : NULL;
}

/* Takes over the reference to `catalog`. */
static open_file_t *share(store_t *store, const file_entry_t *entry, checkpoint_t *previous,
                          shared_map_t *catalog) {
    checkpoint_t *checkpoint = zalloc(sizeof *checkpoint);
    *checkpoint = (checkpoint_t){{.destroy = destroy}, entry->stamp, previous, catalog, false};
    open_file_retain((open_file_t *)previous);
    return open_file_add(&checkpoint->open, store, entry->name);
}

static status_t read_delta(shared_map_t **catalog, store_t *store, const file_entry_t *entry,
                           arena_t *arena, failure_t *err) {
    slice_t json;
    value_t delta;
    TRY(reader_pool_read_section(store, entry, SECTION, &json, arena, err));
    if (json_parse_with(&delta, json, (json_options_t){.values = SIZE_MAX}, arena, err) ||
        catalog_apply(catalog, &delta, err)) {
        err->code = STATUS_CORRUPT;
        return failure_wrap(err, "%.*s", SLICE_ARGS(entry->name));
    }
    return STATUS_OK;
}

/* Moves `*last` on to the next checkpoint of the chain, which the arena then holds. */
static status_t open_next(checkpoint_t **last, store_t *store, const file_entry_t *entry,
                          arena_t *arena, failure_t *err) {
    open_file_t *file = open_file_find(store, entry->name);
    if (!file) {
        arena_t scratch = {0};
        shared_map_t *catalog = shared_map_retain(catalog_of(*last));
        status_t status = read_delta(&catalog, store, entry, &scratch, err);
        arena_free(&scratch);
        if (status) {
            shared_map_release(&catalog);
            return status;
        }
        file = share(store, entry, *last, catalog);
    }
    arena_defer(arena, release, file);
    checkpoint_t *next = (checkpoint_t *)file;
    if (file->destroy != destroy || next->previous != *last ||
        next->stamp.checksum != entry->stamp.checksum) {
        return reader_pool_disagrees(entry, err);
    }
    *last = next;
    return STATUS_OK;
}

status_t checkpoints_load(manifest_t *manifest, const value_t *delta, store_t *store,
                          arena_t *arena, failure_t *err) {
    for (size_t i = 0; i < manifest->checkpoints_count; i++) {
        TRY(open_next(&manifest->checkpoint, store, &manifest->checkpoints[i], arena, err));
    }
    shared_map_t *catalog = shared_map_retain(catalog_of(manifest->checkpoint));
    status_t status = catalog_apply(&catalog, delta, err);
    manifest->catalog = shared_map_keep_in(catalog, arena);
    return status;
}

static status_t write_file(staged_files_t *staged, const value_t *delta, file_entry_t *out,
                           failure_t *err) {
    TRY(staged_files_begin(staged, err));
    buffer_t json = {0};
    json_append(&json, delta);
    file_writer_begin(staged->writer, SECTION, (slice_t){0});
    file_writer_append(staged->writer, json.data, json.size);
    buffer_free(&json);
    return staged_files_finish(staged, "checkpoint", out, err);
}

/* `bytes` is the size of the manifest's delta. */
static status_t add_checkpoint(manifest_t *manifest, store_t *store, uint64_t bytes, arena_t *arena,
                               failure_t *err) {
    checkpoint_t *previous = manifest->checkpoint;
    for (; previous && previous->stamp.size <= SIZE_RATIO * bytes; previous = previous->previous) {
        bytes += previous->stamp.size;
    }
    arena_t scratch = {0};
    value_t delta = catalog_delta(catalog_of(previous), manifest->catalog, &scratch);
    staged_files_t staged = staged_files_open(store, &scratch);
    file_entry_t entry;
    status_t status = write_file(&staged, &delta, &entry, err);
    staged_files_close(&staged);
    if (status) {
        files_discard(store, staged.files, staged.file_count, NULL);
    } else {
        open_file_t *file = share(store, &entry, previous, shared_map_retain(manifest->catalog));
        arena_defer(arena, release, file);
        manifest->checkpoint = (checkpoint_t *)file;
    }
    arena_free(&scratch);
    return status;
}

static void list_chain(manifest_t *manifest, const checkpoint_t *last, arena_t *arena) {
    if (last) {
        list_chain(manifest, last->previous, arena);
        arena_push(arena, manifest->checkpoints, manifest->checkpoints_count,
                   (file_entry_t){last->open.name, last->stamp});
    }
}

void checkpoints_verify(const manifest_t *manifest, store_t *store) {
    for (checkpoint_t *each = manifest->checkpoint; each; each = each->previous) {
        failure_t failure;
        if (reader_pool_verify_file(store, &(file_entry_t){each->open.name, each->stamp},
                                    &failure) == STATUS_CORRUPT) {
            each->is_damaged = true;
        }
    }
}

static bool can_be_extended(const checkpoint_t *last, const store_t *store) {
    return !last || (open_file_is_from(&last->open, store) && !last->is_damaged &&
                     can_be_extended(last->previous, store));
}

status_t checkpoints_save(manifest_t *manifest, store_t *store, value_t *delta, slice_t *added,
                          arena_t *arena, failure_t *err) {
    if (!can_be_extended(manifest->checkpoint, store)) {
        manifest->checkpoint = NULL;
    }
    *delta = catalog_delta(catalog_of(manifest->checkpoint), manifest->catalog, arena);
    *added = (slice_t){0};
    buffer_t json = {0};
    json_append(&json, delta);
    size_t bytes = json.size;
    buffer_free(&json);
    if (bytes > MOST_INLINE_BYTES) {
        TRY(add_checkpoint(manifest, store, bytes, arena, err));
        *delta = value_array();
        *added = manifest->checkpoint->open.name;
    }
    manifest->checkpoints = NULL;
    manifest->checkpoints_count = 0;
    list_chain(manifest, manifest->checkpoint, arena);
    return STATUS_OK;
}
