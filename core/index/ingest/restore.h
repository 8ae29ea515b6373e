/* Brings back the files of a collection as it was at an earlier version, ahead of the commit. */
#pragma once

#include "core/index/commit/change.h"
#include "core/io/store/store.h"

/* Sets the `addition` and the `files` of a change that has `restore`. After a failure the caller
 * discards the files. A version that has been cleaned up is `expired`. One that is still to come,
 * or that lacks the collection, is `not_found`. */
MUST_CHECK status_t restore_prepare(change_t *change, store_t *store, arena_t *arena,
                                    failure_t *err);
