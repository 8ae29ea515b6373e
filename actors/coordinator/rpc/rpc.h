/* The exchanges that a job's steps can start. Each leaves its result where it is told to, in the
 * job's arena, by the time that the next step runs; job_top_k and job_fetch leave it in `lists`. */
#pragma once

#include "actors/coordinator/job/job_size.h"

/* Pins the version that is wanted. */
MUST_CHECK status_t job_pin(job_t *job, version_request_t version_request, outbox_t *outbox,
                            failure_t *err);
/* The steps that most pipelines start with: pinning the newest version, and finding the collection.
 */
step_fn job_pin_newest;
step_fn job_find_collection;
/* Makes the RPCs that follow about this collection of the pinned version. */
void job_use_collection(job_t *job, const collection_entry_t *collection);
/* `unavailable` if a request's `min_version` is not reached. */
MUST_CHECK status_t job_require_version(uint64_t at_hand, uint64_t least, failure_t *err);

/* The whole collection's answer to a stats query. A job makes one at a time. */
MUST_CHECK status_t job_get_stats(job_t *job, const stats_query_t *stats_query,
                                  stats_response_t *stats_response, outbox_t *outbox,
                                  failure_t *err);

/* What is found for each id. */
MUST_CHECK status_t job_fetch(job_t *job, const slice_t *ids, size_t count,
                              const projection_t *projection, found_t **found, outbox_t *outbox,
                              failure_t *err);

/* The float32s that the sidecar makes of a query's text, for a vector field. */
MUST_CHECK status_t job_embed(job_t *job, slice_t field, slice_t text, slice_t *vector,
                              outbox_t *outbox, failure_t *err);

/* The proven best `rank->k` of the whole collection. The caller sets the rank's list, source,
 * order, k and share. What each shard did is added to `efforts`, which has an entry for each. */
MUST_CHECK status_t job_top_k(job_t *job, const rank_t *rank, ranked_t *ranked, effort_t *efforts,
                              outbox_t *outbox, failure_t *err);

/* The members of the fleet, as this node sees them. It borrows nothing. */
value_t job_describe_nodes(job_t *job);
/* Answers {"node", "ready", "copies", "nodes"}. */
step_fn job_describe_fleet;
