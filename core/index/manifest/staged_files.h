/* The new files of one job. It writes them one at a time, can open them again, and remembers their
 * names, so that those which no version uses can be removed. */
#pragma once

#include "core/index/manifest/snapshot.h"

typedef struct {
    store_t *store;
    arena_t *arena; /* of the names and entries that it makes */
    reader_pool_t *readers;
    text_t *files;
    size_t file_count;

    draft_t draft;
    file_writer_t *writer; /* of the file being written, or NULL */
} staged_files_t;

/* The arguments are lent until staged_files_close. */
staged_files_t staged_files_open(store_t *store, arena_t *arena);
/* Leaves the finished files in the store, and `files` valid. */
void staged_files_close(staged_files_t *staged);

/* Starts a file for the caller to write through `writer`. One that is not finished is abandoned. */
MUST_CHECK status_t staged_files_begin(staged_files_t *staged, failure_t *err);
/* Publishes the file under a new name. */
MUST_CHECK status_t staged_files_finish(staged_files_t *staged, const char *extension,
                                        file_entry_t *out, failure_t *err);

/* Notes a new name with the extension of `name`, for a file that the caller publishes. */
slice_t staged_files_name_like(staged_files_t *staged, slice_t name);
/* Checks all of a stored file, publishes it again under a new name, and puts that in `file`. */
MUST_CHECK status_t staged_files_duplicate(staged_files_t *staged, file_entry_t *file,
                                           failure_t *err);

/* Adds the live rows in the bitset `deleted` to the deletions in `entry`, which may take a new
 * file. If no row is left, it only counts them, and shard_drop_dead will remove the entry. */
MUST_CHECK status_t staged_files_write_deletions(staged_files_t *staged, segment_entry_t *entry,
                                                 const uint64_t *deleted, const schema_t *schema,
                                                 failure_t *err);
void shard_drop_dead(shard_entry_t *shard);

/* Removes those of `files` that are not among `needed`, which may be NULL. A file that cannot
 * be removed only takes up room, so there is no error. */
void files_discard(store_t *store, const text_t *files, size_t count, const intern_t *needed);
