/* Settings that come from environment variables. */
#pragma once

#include "core/base/arena.h"

/* NULL if the variable is unset or empty. */
const char *environment_text(const char *name);
/* Leaves `*number` unchanged if the variable is unset or empty. */
MUST_CHECK status_t environment_number(const char *name, int64_t least, int64_t most,
                                       int64_t *number, failure_t *err);
