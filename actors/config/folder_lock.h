/* One process at a time works in a node's folder, and others can ask it to reload. */
#pragma once

#include "core/base/arena.h"

/* `conflict` if another process has the folder. It lasts until `fd` is closed. */
MUST_CHECK status_t folder_lock_take(int *fd, const char *folder, arena_t *arena, failure_t *err);
/* Says that the tenant is a node, for which SIGHUP means to reload. */
MUST_CHECK status_t folder_lock_accept_reloads(int fd, failure_t *err);
/* Leaves the outcome of a reload for whoever asked. */
MUST_CHECK status_t folder_lock_report(const char *folder, const failure_t *outcome, arena_t *arena,
                                       failure_t *err);

/* Has the folder's node reload, and fails as that does. With no node running it is `unavailable`.
 */
MUST_CHECK status_t folder_lock_ask_reload(const char *folder, arena_t *arena, failure_t *err);
