/* Stops a long job once its token is revoked, or if it adds data, once the disk is nearly full. */
#pragma once

#include "core/base/cancel.h"
#include "core/base/memory_permit.h"
#include "core/index/manifest/snapshot.h"

typedef struct {
    cancellation_t cancel;
    cancellation_t *outer;
    store_t *store;
    slice_t token;
    bool adds_data;
    snapshot_t *tokens;
    int64_t next_space_ns;
    int64_t next_token_ns;
    failure_t failure;
} watchdog_t;

/* Watches the calling thread, which shares `turn`, until watchdog_end. Call that even if this
 * fails. `token` is an id, as in tokens.h. The thread's earlier cancellation is still polled. */
MUST_CHECK status_t watchdog_begin(watchdog_t *watchdog, store_t *store,
                                   memory_permit_t *memory_permit, slice_t token, bool adds_data,
                                   failure_t *err);
/* Returns the job's `status`, or the watchdog's reason if it has stopped the job. */
MUST_CHECK status_t watchdog_end(watchdog_t *watchdog, status_t status, failure_t *err);
