/* The small files of a fleet's folders. Each is written atomically and durably. */
#pragma once

#include "core/base/arena.h"

const char *path_join(const char *folder, const char *name, arena_t *arena);
/* `path` itself if it is absolute, and otherwise taken from `folder`. */
const char *path_from(const char *folder, const char *path, arena_t *arena);
bool path_exists(const char *path);
/* Also makes any missing parents. Only the folder's owner may enter it. */
MUST_CHECK status_t folder_make(const char *path, arena_t *arena, failure_t *err);

/* A file that holds these bytes already is not touched. */
MUST_CHECK status_t public_file_write(const char *path, slice_t bytes, arena_t *arena,
                                      failure_t *err);
/* Writes with mode 0600. It fails rather than replace a file. */
MUST_CHECK status_t secret_file_write(const char *path, slice_t bytes, arena_t *arena,
                                      failure_t *err);
/* Reads a secret, trimmed of white space. A file that is open to every user is `invalid`. */
MUST_CHECK status_t secret_file_read(const char *path, slice_t *text, arena_t *arena,
                                     failure_t *err);
