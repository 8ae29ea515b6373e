/* How a job's steps keep it within its size class. Each `limit` here makes the job start again in a
 * greater class, if there is one. */
#pragma once

#include "actors/coordinator/job/job.h"

static inline const size_limits_t *job_limits(const job_t *job) {
    return size_class_limits(job->size, job->context->is_server);
}

/* Fails if the job needs a greater class for this. */
MUST_CHECK status_t job_fit(job_t *job, needs_t needs, failure_t *err);

/* The same, once a pipeline has read its request. A small job also claims memory for its lists and
 * any aggregations, and its next step waits until that is granted. */
MUST_CHECK status_t job_reserve(job_t *job, needs_t needs, failure_t *err);

/* Takes a failure that, if it is `limit`, came of the bounds of the job's class. */
status_t job_escalate_on_limit(job_t *job, failure_t *err);

/* The bound on a response with so many documents. One document alone always fits the last class. */
uint64_t job_response_bytes(const job_t *job, size_t documents);
MUST_CHECK status_t job_check_response(job_t *job, uint64_t bytes, size_t documents,
                                       failure_t *err);

/* Whether the scanners that small reads use can run this source in short steps. */
bool job_shares_scanners(const job_t *job, const source_t *source);

/* routing_assign_shards; but unless `shares_scanners`, each node's shards all go to its heavy
 * scanner. */
MUST_CHECK status_t job_route(job_t *job, demand_t demand, bool shares_scanners,
                              assignment_t **assignments, size_t *count, failure_t *err);
