/* --requests: a JSON request a line in, and its answer or error a line out, in the same order. */
#pragma once

#include "clients/cli/command.h"

/* Keeps up to --parallel requests in flight; writes may make the database. Goes on after a line
 * that fails, and then fails at the end with that line's code. */
MUST_CHECK status_t requests_answer(call_t *call, operation_id_t operation, failure_t *err);
