/* --requests: a JSON request a line in, and its answer or error a line out, in the same order. */
#pragma once

#include "clients/cli/command.h"

/* Keeps up to --parallel requests in flight; writes may create the database. Continues after a line
 * that fails, and fails at the end with the code of the first such line. */
MUST_CHECK status_t requests_answer(call_t *call, operation_id_t operation, failure_t *err);
