/* Every file comes back under a new name, so to everything else a restore is an ingest that
 * replaces the collection. Clean-up, which takes no lease, may go on removing the old names, and a
 * merge that is under way finds its sources gone, and not their rows alive again. */
#include "core/index/ingest/restore.h"

#include <inttypes.h>

#include "core/index/manifest/history.h"
#include "core/index/manifest/staged_files.h"

static status_t read_collection(collection_entry_t *out, store_t *store, uint64_t version,
                                slice_t name, arena_t *arena, failure_t *err) {
    arena_t scratch = {0};
    manifest_t manifest;
    status_t status = history_read(&manifest, store, version, &scratch, err);
    const collection_entry_t *found = status ? NULL : manifest_collection(&manifest, name);
    if (found) {
        record_clone(collection_entry_record(), out, found, arena);
    } else if (!status) {
        status =
            failure_set(err, STATUS_NOT_FOUND, "version %" PRIu64 " has no collection \"%.*s\"",
                        version, SLICE_ARGS(name));
    }
    arena_free(&scratch);
    return status;
}

status_t restore_prepare(change_t *change, store_t *store, arena_t *arena, failure_t *err) {
    TRY(read_collection(&change->addition, store, change->restore, change->collection, arena, err));
    change->addition.rebuild_count = 0; /* it is not taken up again, so its outputs stay behind */
    staged_files_t staged = {.store = store, .arena = arena};
    file_entries_t files = {0};
    collection_file_entries(&change->addition, &files, arena);
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < files.count; i++) {
        status = staged_files_duplicate(&staged, files.items[i], err);
    }
    change->files = staged.files;
    change->files_count = staged.file_count;
    return status == STATUS_CORRUPT || status == STATUS_NOT_FOUND
               ? manifest_detect_expiry(store, change->restore, err)
               : status;
}
