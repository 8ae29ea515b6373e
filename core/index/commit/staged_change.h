/* The end of preparing a change that brings new files. */
#pragma once

#include "core/index/commit/change.h"
#include "core/index/manifest/staged_files.h"

/* Closes `staged`, and returns `status`, which is that of the preparation. After a success `out` is
 * a copy of `change` that has the staged files, and borrows nothing. After a failure they are
 * removed. */
MUST_CHECK status_t staged_change_finish(change_t *out, change_t *change, staged_files_t *staged,
                                         status_t status, arena_t *arena);
