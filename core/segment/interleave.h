/* Decides where each row of a merge goes. */
#pragma once

#include "core/segment/file/writer_inputs.h"
#include "core/segment/view.h"

/* Puts in id order the live rows whose ids hash into [least_hash, most_hash]. An id that is out of
 * order, or live twice, is `corrupt`. The caller checks the views for damage. */
MUST_CHECK status_t interleave_views(merge_t *out, const view_t *views, size_t count,
                                     uint64_t least_hash, uint64_t most_hash, arena_t *arena,
                                     failure_t *err);
