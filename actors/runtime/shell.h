/* Runs a role as a czmq actor: poll, decode, step, send. */
#pragma once

#include "actors/runtime/role.h"

typedef struct shell shell_t;

/* Returns once the role's port is open. `role` is lent until shell_destroy returns. */
MUST_CHECK status_t shell_start(shell_t **out, uint64_t fleet, role_t *role, failure_t *err);
void shell_destroy(shell_t **shell);
