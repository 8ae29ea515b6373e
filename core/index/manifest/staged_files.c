/* Names are 128 random bits, so writers need not agree on them. */
#include "core/index/manifest/staged_files.h"

#include <inttypes.h>

#include "core/base/bits.h"
#include "core/base/cancel.h"
#include "core/base/system.h"

workshop_t workshop_open(store_t *store, const snapshot_t *base, arena_t *arena) {
    return (workshop_t){
        .store = store, .arena = arena, .shelf = shelf_new(store, snapshot_shelf(base))};
}

static void abandon(workshop_t *workshop) {
    if (workshop->writer) {
        file_writer_destroy(&workshop->writer);
        store_abandon(workshop->store, workshop->draft);
    }
}

void workshop_close(workshop_t *workshop) {
    abandon(workshop);
    shelf_destroy(&workshop->shelf);
}

status_t workshop_begin(workshop_t *workshop, failure_t *err) {
    abandon(workshop);
    TRY(store_draft(workshop->store, &workshop->draft, err));
    workshop->writer = file_writer_new(workshop->draft.fd, store_scratch(workshop->store));
    return STATUS_OK;
}

status_t workshop_finish(workshop_t *workshop, const char *extension, file_entry_t *out,
                         failure_t *err) {
    TRY(cancel_check(err)); /* the loops that wrote the file may have ended early */
    if (file_writer_finish(workshop->writer, &out->stamp, err)) {
        return failure_wrap(err, "%s", workshop->store->location);
    }
    file_writer_destroy(&workshop->writer);
    out->name = arena_printf(workshop->arena, MANIFEST_FILES "/%016" PRIx64 "%016" PRIx64 ".%s",
                             workshop->store->owner, entropy_u64(), extension);
    /* Noted first, since a failure may leave the file in place. */
    arena_push(workshop->arena, workshop->files, workshop->file_count, out->name);
    return store_publish(workshop->store, workshop->draft, out->name.data, err);
}

static status_t write_deletions(workshop_t *workshop, segment_entry_t *entry, const uint32_t *rows,
                                size_t count, const schema_t *schema, failure_t *err) {
    view_t view;
    TRY(shelf_view(workshop->shelf, entry, &view, err));
    TRY(workshop_begin(workshop, err));
    TRY(deletions_write(workshop->writer, view.segment, view.deletions, rows, count, schema, err));
    return workshop_finish(workshop, "del", &entry->deletions, err);
}

status_t workshop_bury(workshop_t *workshop, segment_entry_t *entry, const uint64_t *dying,
                       const schema_t *schema, failure_t *err) {
    LIST(uint32_t) rows = {0};
    for (size_t row = 0; (row = bitset_next(dying, row, entry->rows)) < entry->rows; row++) {
        list_push(&rows, (uint32_t)row);
    }
    status_t status = STATUS_OK;
    if (rows.count && entry->dead_rows + rows.count < entry->rows) {
        status = write_deletions(workshop, entry, rows.items, rows.count, schema, err);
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

void files_discard(store_t *store, const text_t *files, size_t count, const manifest_t *keeper) {
    arena_t arena = {0};
    intern_t needed = {0};
    if (keeper && count) {
        manifest_files(keeper, &needed);
    }
    for (size_t i = 0; i < count; i++) {
        failure_t ignored;
        if (manifest_allows_file(files[i]) && intern_find(&needed, files[i]) == INTERN_ABSENT) {
            ignored.code = store_remove(store, arena_copy(&arena, files[i]).data, &ignored);
        }
    }
    intern_free(&needed);
    arena_free(&arena);
}
