/* Measures a node's weight by a short benchmark on its machine. */
#pragma once

#include "core/base/arena.h"

/* The gigabytes of vector codes that so many threads scan in a second, as text. It is measured once
 * and kept in the node's folder, since a weight that varied would move shards for nothing. */
MUST_CHECK status_t folder_measure_weight(const char *folder, uint32_t threads, slice_t *weight,
                                          arena_t *arena, failure_t *err);
