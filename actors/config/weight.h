/* A node's weight, from a short scan on its machine. */
#pragma once

#include "core/base/arena.h"

/* The gigabytes of codes that so many threads scan in a second, as text. It is measured once, and
 * kept in the node's folder: a weight that wavered would move shards for nothing. */
MUST_CHECK status_t folder_measure_weight(const char *folder, uint32_t threads, slice_t *weight,
                                          arena_t *arena, failure_t *err);
