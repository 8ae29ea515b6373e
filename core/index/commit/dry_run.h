/* What a delete would do. */
#pragma once

#include "core/index/commit/change.h"
#include "core/io/store/store.h"

enum { DRY_RUN_IDS = 10 };

typedef struct {
    outcome_t outcome; /* its version is the one that was read */
    text_t *ids;       /* the first DRY_RUN_IDS of those that would be deleted, in byte order */
    size_t id_count;
} dry_run_t;

/* Tries a change that only deletes on the newest version, and writes nothing. It fails as the
 * commit would have, or as `overloaded` if it is worth another try. Its idempotency key is ignored.
 */
MUST_CHECK status_t change_dry_run(dry_run_t *out, store_t *store, const change_t *change,
                                   arena_t *arena, failure_t *err);
