#include "core/index/manifest/deletion_entries.h"

#include <inttypes.h>

#include "core/base/base64.h"
#include "core/base/bits.h"

size_t segment_deletion_file_count(const segment_entry_t *entry) {
    return entry->deletions.name.size ? 1 + entry->newer_deletions_count : 0;
}

const file_entry_t *segment_deletion_file(const segment_entry_t *entry, size_t index) {
    return index ? &entry->newer_deletions[index - 1] : &entry->deletions;
}

bool segment_entry_is_consistent(const segment_entry_t *entry) {
    bool has_file = entry->deletions.name.size > 0;
    return entry->dead_rows < entry->rows &&
           (entry->dead_rows > 0) == (has_file || entry->inline_deletions.size) &&
           entry->newer_deletions_count < (has_file ? DELETIONS_MOST_FILES : 1);
}

status_t segment_deletions_open(deletions_t **out, const segment_entry_t *entry,
                                const deletion_files_t *files, failure_t *err) {
    char batch[DELETIONS_INLINE_BYTES];
    size_t size;
    if (!base64_decoded_size(entry->inline_deletions, &size) || size > sizeof batch) {
        return failure_set(err, STATUS_CORRUPT, "the inline deletions of %.*s are malformed",
                           SLICE_ARGS(entry->file.name));
    }
    base64_decode(entry->inline_deletions, batch);
    TRY(deletions_open(out, files, (slice_t){batch, size}, entry->file.name, err));
    uint32_t dead_rows = deletions_dead_rows(*out);
    if (dead_rows != entry->dead_rows) {
        deletions_destroy(out);
        return failure_set(err, STATUS_CORRUPT,
                           "%.*s has %" PRIu32 " dead rows, and the manifest says %" PRIu32,
                           SLICE_ARGS(entry->file.name), dead_rows, entry->dead_rows);
    }
    return STATUS_OK;
}

void segment_deletions_set(segment_entry_t *entry, const deletions_update_t *update,
                           file_entry_t written, arena_t *arena) {
    if (update->inline_batch.size) {
        entry->inline_deletions = base64_encode(buffer_slice(&update->inline_batch), arena);
        return;
    }
    file_entry_t *files = arena_array(arena, file_entry_t, update->kept_files + 1);
    for (size_t i = 0; i < update->kept_files; i++) {
        files[i] = *segment_deletion_file(entry, i);
    }
    files[update->kept_files] = written;
    entry->deletions = files[0];
    entry->newer_deletions = files + 1;
    entry->newer_deletions_count = update->kept_files;
    entry->inline_deletions = SLICE("");
}
