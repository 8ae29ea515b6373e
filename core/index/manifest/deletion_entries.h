/* How a segment's manifest entry names the parts of its deletions (core/segment/deletions.h). */
#pragma once

#include "core/index/manifest/manifest.h"
#include "core/segment/deletions_writer.h"

/* The files, oldest first. */
size_t segment_deletion_file_count(const segment_entry_t *entry);
const file_entry_t *segment_deletion_file(const segment_entry_t *entry, size_t index);

/* Whether some row is live, and the entry has parts, within their bounds, just if some are dead. */
bool segment_entry_is_consistent(const segment_entry_t *entry);

/* `files` are the entry's segment and deletion files, which the result borrows. Fails as `corrupt`
 * unless they and the inline batch delete as many rows as the entry says. */
MUST_CHECK status_t segment_deletions_open(deletions_t **out, const segment_entry_t *entry,
                                           const deletion_files_t *files, failure_t *err);

/* Sets the entry's parts to those after `update`. `written` is the new file, if it needed one. The
 * entry's old list is not written to, since other versions may share it. */
void segment_deletions_set(segment_entry_t *entry, const deletions_update_t *update,
                           file_entry_t written, arena_t *arena);
