/* Does ahead of its commit the rebuilding that a write needs because it widens an inferred field.
 * It holds no lease and makes no version, so reads and other writes go on. */
#pragma once

#include "core/base/progress.h"
#include "core/index/commit/change.h"
#include "core/io/store/store.h"

typedef struct {
    size_t step_bytes; /* 0 for the default */
    progress_t *progress;
} widen_options_t;

/* Takes a change whose documents are in the store as segments, and that was prepared from
 * `version`. It follows the newest version until so little is left that the committer may do it.
 *
 * A change that `may_defer` is `overloaded` instead, if there is much to do. New files are added to
 * those of the change, even after a failure. */
MUST_CHECK status_t change_widen(change_t *change, store_t *store, uint64_t version,
                                 widen_options_t options, arena_t *arena, failure_t *err);
