#include "core/index/commit/staged_change.h"

status_t staged_change_finish(change_t *out, change_t *change, staged_files_t *staged,
                              status_t status, arena_t *arena) {
    staged_files_close(staged);
    change->files = staged->files;
    change->files_count = staged->file_count;
    if (status) {
        files_discard(staged->store, staged->files, staged->file_count, NULL);
    } else {
        record_clone(change_record(), out, change, arena);
    }
    return status;
}
