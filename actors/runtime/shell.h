/* Runs a role as a czmq actor: poll, decode, step, send. */
#pragma once

#include "actors/runtime/role.h"
#include "core/base/parallel.h"

typedef struct shell shell_t;

/* Returns once the role's port is open. `role` is lent until shell_destroy returns, and so is
 * `pool`, which may be NULL, and is installed on the role's thread. */
MUST_CHECK status_t shell_start(shell_t **out, uint64_t fleet, role_t *role, thread_pool_t *pool,
                                failure_t *err);
void shell_destroy(shell_t **shell);
