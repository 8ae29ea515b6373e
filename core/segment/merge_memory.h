/* What segment_merge will hold in memory, judged from the counts in its sources. */
#pragma once

#include "core/segment/view.h"

/* For a product that takes `share` (up to 1) of the sources' rows. It errs on the high side. */
uint64_t merge_memory_bytes(const view_t *views, size_t count, const schema_t *schema,
                            double share);
