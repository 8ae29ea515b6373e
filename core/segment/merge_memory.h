/* Estimates how much memory segment_merge needs, from the counts in its sources. */
#pragma once

#include "core/segment/view.h"

/* For an output that takes `share` (0 to 1) of the sources' rows. It errs on the high side. */
uint64_t merge_memory_bytes(const view_t *views, size_t count, const schema_t *schema,
                            double share);
