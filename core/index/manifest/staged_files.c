/* Names are 128 random bits, so writers need not agree on them. */
#include "core/index/manifest/staged_files.h"

#include <inttypes.h>

#include "core/base/bits.h"
#include "core/base/cancel.h"
#include "core/base/system.h"
#include "core/index/manifest/deletion_entries.h"

staged_files_t staged_files_open(store_t *store, arena_t *arena) {
    return (staged_files_t){.store = store, .arena = arena, .readers = reader_pool_new(store)};
}

static void abandon(staged_files_t *staged) {
    if (staged->writer) {
        file_writer_destroy(&staged->writer);
        store_abandon(staged->store, staged->draft);
    }
}

void staged_files_close(staged_files_t *staged) {
    abandon(staged);
    reader_pool_destroy(&staged->readers);
}

status_t staged_files_begin(staged_files_t *staged, failure_t *err) {
    abandon(staged);
    TRY(store_draft(staged->store, &staged->draft, err));
    staged->writer = file_writer_new(staged->draft.fd, store_scratch(staged->store));
    return STATUS_OK;
}

/* The name is noted before its file is made, since a failure may leave the file in place. */
static slice_t add_name(staged_files_t *staged, const char *extension) {
    slice_t name = arena_printf(staged->arena, MANIFEST_FILES "/%016" PRIx64 "%016" PRIx64 ".%s",
                                staged->store->owner, entropy_u64(), extension);
    arena_push(staged->arena, staged->files, staged->file_count, name);
    return name;
}

status_t staged_files_finish(staged_files_t *staged, const char *extension, file_entry_t *out,
                             failure_t *err) {
    TRY(cancel_check(err)); /* the loops that wrote the file may have ended early */
    if (file_writer_finish(staged->writer, &out->stamp, err)) {
        return failure_wrap(err, "%s", staged->store->location);
    }
    file_writer_destroy(&staged->writer);
    out->name = add_name(staged, extension);
    return store_publish(staged->store, staged->draft, out->name.data, err);
}

slice_t staged_files_name_like(staged_files_t *staged, slice_t name) {
    const char *dot = strrchr(arena_copy(staged->arena, name).data, '.');
    return add_name(staged, dot ? dot + 1 : "");
}

status_t staged_files_duplicate(staged_files_t *staged, file_entry_t *file, failure_t *err) {
    TRY(cancel_check(err));
    TRY(reader_pool_verify_file(staged->store, file, err));
    const char *from = arena_copy(staged->arena, file->name).data;
    file->name = staged_files_name_like(staged, file->name);
    return store_duplicate(staged->store, from, file->name.data, file->stamp.size, err);
}

static status_t store_update(staged_files_t *staged, segment_entry_t *entry,
                             const deletions_update_t *update, failure_t *err) {
    file_entry_t written = {0};
    if (update->inline_batch.size == 0) {
        TRY(staged_files_begin(staged, err));
        TRY(deletions_write(staged->writer, update, err));
        TRY(staged_files_finish(staged, "del", &written, err));
    }
    segment_deletions_set(entry, update, written, staged->arena);
    return STATUS_OK;
}

static status_t write_deletions(staged_files_t *staged, segment_entry_t *entry,
                                const uint32_t *rows, size_t count, const schema_t *schema,
                                failure_t *err) {
    view_t view;
    deletions_update_t update;
    TRY(reader_pool_view(staged->readers, entry, &view, err));
    bool failed =
        deletions_update(&update, view.segment, view.deletions, rows, count, schema, err) ||
        store_update(staged, entry, &update, err);
    deletions_update_free(&update);
    return failed ? failure_code(err) : STATUS_OK;
}

status_t staged_files_write_deletions(staged_files_t *staged, segment_entry_t *entry,
                                      const uint64_t *deleted, const schema_t *schema,
                                      failure_t *err) {
    LIST(uint32_t) rows = {0};
    for (size_t row = 0; (row = bitset_next(deleted, row, entry->rows)) < entry->rows; row++) {
        list_push(&rows, (uint32_t)row);
    }
    status_t status = STATUS_OK;
    if (rows.count && entry->dead_rows + rows.count < entry->rows) {
        status = write_deletions(staged, entry, rows.items, rows.count, schema, err);
    }
    entry->dead_rows += (uint32_t)rows.count;
    free(rows.items);
    return status;
}

void shard_drop_dead(shard_entry_t *shard) {
    size_t kept = 0;
    for (size_t i = 0; i < shard->segments_count; i++) {
        if (shard->segments[i].dead_rows < shard->segments[i].rows) {
            shard->segments[kept++] = shard->segments[i];
        }
    }
    shard->segments_count = kept;
}

void files_discard(store_t *store, const text_t *files, size_t count, const intern_t *needed) {
    arena_t arena = {0};
    for (size_t i = 0; i < count; i++) {
        failure_t ignored;
        if (manifest_allows_file(files[i]) &&
            (!needed || intern_find(needed, files[i]) == INTERN_ABSENT)) {
            ignored.code = store_remove(store, arena_copy(&arena, files[i]).data, &ignored);
        }
    }
    arena_free(&arena);
}
