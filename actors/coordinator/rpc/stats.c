/* Collection-wide figures, from the aggregator. Term statistics that the version cache knows are
 * not asked for.
 */
#include "actors/coordinator/rpc/rpc.h"

/* What the scanners of a node may hold of one summary between them, and each at the least. */
enum { PARTS_BYTES = 16 << 20, LEAST_PART_BYTES = 2 << 20, MOST_PART_BYTES = 8 << 20 };

typedef struct {
    rpc_t rpc;
    stats_response_t *stats_response;
    bool summarises;
    assignment_t *assignments;
    size_t assignment_count;
    term_stats_t *term_stats;
    size_t term_stats_count;
    term_t *unknown;
    size_t *places; /* of each unknown term among all */
    size_t unknown_count;
} stats_rpc_t;

static address_t aggregator_of(const job_t *job) {
    return address_of(address_node(job->context->address), ACTOR_AGGREGATOR,
                      context_lane(job->context));
}

static status_t receive(rpc_t *rpc, job_t *job, const message_t *message, int64_t now_ns,
                        failure_t *err) {
    (void)now_ns;
    stats_rpc_t *self = (stats_rpc_t *)rpc;
    if (message->type != MESSAGE_stats_response) {
        return STATUS_OK;
    }
    rpc->ended = true;
    const stats_response_t *stats_response = &message->stats_response;
    if (stats_response->failure.code) {
        *err = stats_response->failure;
        /* Past the first class, only a summary has more room in the next. */
        if (self->summarises || job->size == SIZE_SMALL) {
            job_escalate_on_limit(job, err);
        }
        for (size_t i = 0; i < self->assignment_count; i++) {
            if (self->assignments[i].scanner == stats_response->culprit) {
                return job_blame(job, &self->assignments[i], err);
            }
        }
        return failure_code(err);
    }
    assert(stats_response->term_stats_count == self->unknown_count);
    for (size_t i = 0; i < self->unknown_count; i++) {
        self->term_stats[self->places[i]] = stats_response->term_stats[i];
        version_cache_put_stats(job->cache, job->target.collection, &self->unknown[i],
                                stats_response->term_stats[i]);
    }
    record_clone(stats_response_record(), self->stats_response, stats_response, &job->arena);
    self->stats_response->term_stats = self->term_stats;
    self->stats_response->term_stats_count = self->term_stats_count;
    return STATUS_OK;
}

static void abandon(rpc_t *rpc, job_t *job, outbox_t *outbox, failure_t *err) {
    (void)rpc;
    outbox_send(outbox, MESSAGE(cancel, aggregator_of(job), job->id, .reason = {0}));
    if (err) {
        failure_prefix(err, "the stats aggregator has not answered");
    }
}

static void recall(stats_rpc_t *self, job_t *job, const term_t *terms, size_t count) {
    self->term_stats = self->stats_response->term_stats =
        arena_array(&job->arena, term_stats_t, count);
    self->term_stats_count = self->stats_response->term_stats_count = count;
    self->unknown = arena_array(&job->arena, term_t, count);
    self->places = arena_array(&job->arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        if (!version_cache_get_stats(job->cache, job->target.collection, &terms[i],
                                     &self->term_stats[i])) {
            self->unknown[self->unknown_count] = terms[i];
            self->places[self->unknown_count++] = i;
        }
    }
}

static void set_bounds(stats_query_t *stats_query, const job_t *job, size_t scanners) {
    const size_limits_t *bounds = job_limits(job);
    stats_query->most_words = bounds->prefix_words;
    stats_query->summary.budget_bytes = bounds->summary_bytes;
    stats_query->summary.most_items = bounds->summary_items;
    stats_query->response_bytes = bounds->response_bytes;
    size_t share = PARTS_BYTES * job->context->cluster.cluster_view.peer_statuses_count / scanners;
    stats_query->part_bytes = MINIMUM(MAXIMUM(share, LEAST_PART_BYTES), MOST_PART_BYTES);
}

status_t job_get_stats(job_t *job, const stats_query_t *stats_query,
                       stats_response_t *stats_response, outbox_t *outbox, failure_t *err) {
    TRY(job_fit(job, (needs_t){.clauses = stats_query->prefixes_count}, err));
    stats_rpc_t *self =
        job_add_rpc(job, sizeof *self, (rpc_t){.receive = receive, .abandon = abandon});
    self->stats_response = stats_response;
    self->summarises = stats_query->summarises;
    recall(self, job, stats_query->terms, stats_query->terms_count);
    self->rpc.ended =
        !self->unknown_count && !stats_query->prefixes_count && !stats_query->summarises;
    if (self->rpc.ended) {
        return STATUS_OK;
    }
    demand_t demand = {job->collection, job->target.version,
                       .least_rows = stats_query->summarises ? LEAST_ROWS_IN_FULL : UINT64_MAX};
    TRY(job_route(job, demand, job_shares_scanners(job, &stats_query->source), &self->assignments,
                  &self->assignment_count, err));
    /* The aggregator gives up a little before the job does, since it knows which shard is late. */
    int64_t remaining_ns = job_deadline_ns(job) - outbox->now_ns;
    message_t *request =
        MESSAGE(stats_request, aggregator_of(job), job->id, .target = job->target,
                .fingerprint = job->fingerprint, .budget_ns = remaining_ns - remaining_ns / 16,
                .timeout_ms = job->timeout_ms, .stats_query = *stats_query);
    stats_request_t *stats_request = &request->stats_request;
    stats_request->stats_query.terms = self->unknown;
    stats_request->stats_query.terms_count = self->unknown_count;
    set_bounds(&stats_request->stats_query, job, self->assignment_count);
    stats_request->assignments = self->assignments;
    stats_request->assignments_count = self->assignment_count;
    outbox_send(outbox, request);
    return STATUS_OK;
}
