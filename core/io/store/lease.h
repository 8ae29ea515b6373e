/* The right to commit to a store, which one ingestor has at a time.
 *
 * On a directory it is a flock, which ends with its process and never lapses. On an object store it
 * lapses unless it is renewed, and its holder may not notice: there, safety comes from putting the
 * generation in each commit. */
#pragma once

#include "core/base/system.h"
#include "core/io/store/store.h"

#define LEASE_FOLDER "_locks/ingestor"
#define DEFAULT_LEASE_NS (30 * SECOND_NS)

typedef struct {
    store_t *store;
    uint64_t holder_id; /* tells this holder's files from any other's */
    int64_t duration_ns;
    int fd; /* of what is flocked, or -1 */

    bool held;
    uint64_t generation; /* the last that was held; always 0 on a directory */
    /* An earlier holder never released the lease, and can still commit. A fence clears this. */
    bool needs_fence;
} lease_t;

lease_t lease_open(store_t *store, uint64_t holder_id, int64_t duration_ns);

/* Sets `held`, unless another process has the lease; it does not wait. The generation will be above
 * `floor`, which matters for a database that was copied without its lease files. */
MUST_CHECK status_t lease_acquire(lease_t *lease, uint64_t floor, failure_t *err);
/* Lets the next holder in at once. If that fails, or the lease still `needs_fence`, it is left to
 * lapse, so that the next holder commits a fence. */
void lease_release(lease_t *lease);

/* Extends a generation on an object store; `renewal` counts from 1. Any thread may call it, and it
 * does nothing for one that has been released or superseded. */
MUST_CHECK status_t lease_renew(store_t *store, uint64_t generation, uint64_t renewal,
                                failure_t *err);
