/* One process at a time works in a node's folder, and others can ask it to reload. */
#pragma once

#include "core/base/arena.h"

/* `conflict` if another process has the folder. The lock lasts until `fd` is closed. */
MUST_CHECK status_t folder_lock_take(int *fd, const char *folder, arena_t *arena, failure_t *err);
/* Announces that the lock's holder is a running node, which reloads on SIGHUP. */
MUST_CHECK status_t folder_lock_accept_reloads(int fd, failure_t *err);
/* Writes the outcome of a reload where folder_lock_ask_reload waits for it. */
MUST_CHECK status_t folder_lock_report(const char *folder, const failure_t *outcome, arena_t *arena,
                                       failure_t *err);

/* Makes the folder's node reload, and returns its outcome; `unavailable` if none is running. */
MUST_CHECK status_t folder_lock_ask_reload(const char *folder, arena_t *arena, failure_t *err);
