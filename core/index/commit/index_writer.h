/* The work of whoever holds the lease: committing its own changes and those in the inbox. */
#pragma once

#include "core/index/commit/commit_results.h"
#include "core/index/commit/inbox.h"
#include "core/io/store/lease.h"

/* Make one with its store and lease, and zeros. */
typedef struct {
    store_t *store;
    lease_t lease;
    snapshot_t *newest; /* as of the last commit, or the last intake_assume */
    ledger_t ledger;
    intern_t submitters; /* of the last round's batches */
    size_t crowd;        /* how many there were in the last two rounds */
} intake_t;

/* Releases the lease too. */
void intake_close(intake_t *intake);

/* Tries for the lease. If that is then `held`, intake_assume comes next. */
MUST_CHECK status_t intake_claim(intake_t *intake, failure_t *err);
/* Catches up with the store, and shuts out an earlier holder that never let go. */
MUST_CHECK status_t intake_assume(intake_t *intake, failure_t *err);

/* One pass over the inbox. */
typedef struct {
    /* From the caller: changes that are not in the inbox, and room for their verdicts. */
    const change_t *own;
    verdict_t *verdicts;
    size_t own_count;

    size_t own_decided; /* the first so many have verdicts, even if the round fails */
    size_t batches;     /* found in the inbox */
} round_t;

MUST_CHECK status_t intake_run(intake_t *intake, round_t *round, failure_t *err);

/* Whether the inbox has fewer batches than there have lately been submitters. */
bool intake_expects_more(const intake_t *intake);

/* Whether a failure of intake_assume or intake_run meant only that the lease has gone to another,
 * so that what was not decided can be submitted again. */
bool intake_is_superseded(const intake_t *intake, status_t status);
