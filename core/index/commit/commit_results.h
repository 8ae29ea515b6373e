/* What a run of versions says became of each change: how a submitter learns its outcome, and how an
 * ingestor avoids applying a change twice. All zeros is the empty commit results. */
#pragma once

#include "core/index/commit/change.h"
#include "core/io/store/store.h"

typedef struct {
    uint64_t after;      /* it has the results of the versions after this one… */
    uint64_t through;    /* …up to this one */
    uint64_t generation; /* of `through` */
    intern_t ids;
    LIST(change_result_t) list;
    arena_t arena;
} commit_results_t;

/* Makes it cover the versions after `base`, through `newest`. It is `expired` if clean-up has
 * removed one of them, even if a frozen ingestor has since put another in its place. */
MUST_CHECK status_t commit_results_load(commit_results_t *results, store_t *store, uint64_t base,
                                        uint64_t newest, failure_t *err);
/* Saves reading a version that the caller has just committed. */
void commit_results_add(commit_results_t *results, const manifest_t *manifest);

/* NULL if there is none. It is lent until the commit results next changes. */
const change_result_t *commit_results_find(const commit_results_t *results, slice_t change);

void commit_results_free(commit_results_t *results);
