/* The results of the changes in a range of versions, by the change's id. From them a submitter
 * learns its outcome, and an ingestor avoids applying a change twice. All zeros is empty. */
#pragma once

#include "core/index/commit/change.h"
#include "core/io/store/store.h"

typedef struct {
    uint64_t after;      /* the range starts after this version */
    uint64_t through;    /* and includes this one */
    uint64_t generation; /* of `through` */
    intern_t ids;
    LIST(change_result_t) list;
    arena_t arena;
} commit_results_t;

/* Reads the versions after `base`, through `newest`. It is `expired` if clean-up has removed one of
 * them, even if a stalled ingestor has since written another manifest under that number. */
MUST_CHECK status_t commit_results_load(commit_results_t *results, store_t *store, uint64_t base,
                                        uint64_t newest, failure_t *err);
/* Adds a version that the caller has just committed, which saves reading it. */
void commit_results_add(commit_results_t *results, const manifest_t *manifest);

/* NULL if there is none. The result is lent until `results` next changes. */
const change_result_t *commit_results_find(const commit_results_t *results, slice_t change);

void commit_results_free(commit_results_t *results);
