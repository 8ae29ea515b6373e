/* The work of the lease's holder: committing its own changes and those in the inbox. */
#pragma once

#include "core/index/commit/commit_results.h"
#include "core/index/commit/inbox.h"
#include "core/index/manifest/snapshot.h"
#include "core/io/store/lease.h"

/* Initialize `store` and `lease`, and leave the rest zero. */
typedef struct {
    store_t *store;
    lease_t lease;
    snapshot_t *newest; /* as of the last commit, or the last index_writer_take_over */
    commit_results_t results;
    intern_t submitters;      /* of the last round's batches */
    size_t recent_submitters; /* distinct, in the last two rounds */
} index_writer_t;

/* Releases the lease too. */
void index_writer_close(index_writer_t *writer);

/* Tries for the lease. If that is then `held`, index_writer_take_over comes next. */
MUST_CHECK status_t index_writer_acquire(index_writer_t *writer, failure_t *err);
/* Opens the newest version, and fences off an earlier holder that never released the lease. */
MUST_CHECK status_t index_writer_take_over(index_writer_t *writer, failure_t *err);

/* One pass over the inbox. */
typedef struct {
    /* From the caller: changes that are not in the inbox, and room for their results. */
    const change_t *own;
    change_result_t *results;
    size_t own_count;
    arena_t *arena; /* of the results */

    size_t own_decided; /* this many of `own` have results, even if the round fails */
    size_t batches;     /* found in the inbox */
} commit_round_t;

MUST_CHECK status_t index_writer_run(index_writer_t *writer, commit_round_t *round, failure_t *err);

/* Whether the inbox has fewer batches than there have lately been submitters. */
bool index_writer_expects_more(const index_writer_t *writer);

/* Whether a failure of index_writer_take_over or index_writer_run meant only that another process
 * has the lease now, so that the undecided changes can be submitted again. */
bool index_writer_is_superseded(const index_writer_t *writer, status_t status);
