/* Chooses, once, the kernels that this CPU runs. */
#pragma once

#include "core/base/failure.h"
#include "core/kernels/kernels.h"

/* The fastest that the CPU has, unless kernels_choose has named others. */
const kernels_t *kernels_current(void);

/* Uses the named kernels from now on, or the best that the CPU has if `name` is NULL or empty. An
 * unknown name, or one that the CPU lacks, is `invalid`. Call it while no other thread scans. */
MUST_CHECK status_t kernels_choose(const char *name, failure_t *err);

const char *kernels_name(void);

/* The names that this CPU can run, ending with NULL. */
const char *const *kernels_available(void);
