/* The stats aggregator sends a stats query to every shard and adds up the answers, so that
 * statistics, corrections, limits and aggregations are those of the whole collection. */
#include <inttypes.h>

#include "actors/aggregator/stats_sum.h"
#include "actors/runtime/heavy_lane.h"
#include "actors/runtime/roles.h"
#include "proto/receipt.h"

typedef struct {
    arena_t arena;
    message_t request;
    uint64_t id; /* of its requests to the scanners */
    int64_t deadline_ns;
    bool *is_done;   /* for each assignment */
    uint32_t *parts; /* for each assignment: how many parts have arrived */
    stats_sum_t sum;
    failure_t failure;
    address_t culprit;
    bool cancelled;
} stats_job_t;

typedef struct {
    role_t role;
    uint64_t last_id;
    LIST(stats_job_t *) jobs;
} aggregator_t;

static void stats_job_destroy(stats_job_t *job) {
    stats_sum_release(&job->sum);
    arena_free(&job->arena);
    free(job);
}

static stats_job_t *stats_job_start(uint64_t id, const message_t *message, outbox_t *outbox) {
    stats_job_t *job = zalloc(sizeof *job);
    message_t kept = *message;
    /* The source may be large, and is only passed on. */
    kept.stats_request.stats_query.source = (source_t){0};
    message_clone(&job->request, &kept, &job->arena);
    const stats_request_t *request = &job->request.stats_request;
    job->id = id;
    job->deadline_ns = outbox->now_ns + request->budget_ns;
    job->is_done = arena_array(&job->arena, bool, request->assignments_count);
    job->parts = arena_array(&job->arena, uint32_t, request->assignments_count);
    if (stats_sum_start(&job->sum, &request->stats_query, &job->arena, &job->failure)) {
        return job;
    }
    for (size_t i = 0; i < request->assignments_count; i++) {
        const assignment_t *assignment = &request->assignments[i];
        outbox_send(outbox,
                    MESSAGE(shard_stats_request, assignment->scanner, id, .target = request->target,
                            .pieces = assignment->pieces, .pieces_count = assignment->pieces_count,
                            .stats_query = message->stats_request.stats_query));
    }
    return job;
}

static status_t check_shard_stats(const stats_request_t *request, const shard_stats_t *part,
                                  uint32_t due, failure_t *err) {
    TRY(receipt_check(&part->receipt, request->target.version, request->fingerprint, err));
    if (part->part != due) {
        return failure_set(err, STATUS_INCOMPLETE,
                           "statistics were lost or repeated: part %u came when %u was due",
                           part->part, due);
    }
    return STATUS_OK;
}

static status_t receive_shard_stats(stats_job_t *job, const message_t *message, outbox_t *outbox,
                                    failure_t *err) {
    const stats_request_t *request = &job->request.stats_request;
    const shard_stats_t *part = &message->shard_stats;
    for (size_t i = 0; i < request->assignments_count; i++) {
        if (request->assignments[i].scanner == message->from && !job->is_done[i]) {
            job->is_done[i] = !part->continues;
            if (check_shard_stats(request, part, job->parts[i]++, err)) {
                job->culprit = message->from;
                return failure_code(err);
            }
            TRY(stats_sum_add(&job->sum, part, err));
            if (part->continues) {
                outbox_send(outbox, MESSAGE(credit, message->from, job->id, .list = 0));
            }
        }
    }
    return STATUS_OK;
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    aggregator_t *aggregator = (aggregator_t *)role;
    if (message->type == MESSAGE_stats_request) {
        list_push(&aggregator->jobs, stats_job_start(++aggregator->last_id, message, outbox));
        return;
    }
    for (size_t i = 0; i < aggregator->jobs.count; i++) {
        stats_job_t *job = aggregator->jobs.items[i];
        failure_t *failure = &job->failure;
        if (message->type == MESSAGE_cancel) {
            job->cancelled |= message->from == job->request.from && message->id == job->request.id;
        } else if (message->type == MESSAGE_shard_stats && message->id == job->id &&
                   !failure->code) {
            failure->code = receive_shard_stats(job, message, outbox, failure);
        }
    }
}

/* The first assignment that has not answered, or `assignments_count`. */
static size_t first_awaited(const stats_job_t *job) {
    const stats_request_t *request = &job->request.stats_request;
    size_t i = 0;
    while (i < request->assignments_count && job->is_done[i]) {
        i++;
    }
    return i;
}

/* Replies if the job is complete, late or failed. Returns whether it is over. */
static bool try_finish(stats_job_t *job, outbox_t *outbox) {
    const stats_request_t *request = &job->request.stats_request;
    size_t first = first_awaited(job);
    bool awaited = first < request->assignments_count;
    failure_t *failure = &job->failure;
    if (awaited && !failure->code && outbox->now_ns >= job->deadline_ns) {
        failure_format(failure, STATUS_INCOMPLETE,
                       "its statistics did not come within the timeout of %" PRId64 " ms",
                       request->timeout_ms);
        job->culprit = request->assignments[first].scanner;
    }
    if (awaited && !failure->code && !job->cancelled) {
        return false;
    }
    for (size_t i = first; i < request->assignments_count; i++) {
        if (!job->is_done[i]) {
            outbox_send(outbox,
                        MESSAGE(cancel, request->assignments[i].scanner, job->id, .reason = {0}));
        }
    }
    if (!job->cancelled) {
        message_t *reply = MESSAGE(stats_response, job->request.from, job->request.id, .total = 0);
        if (failure->code ||
            stats_sum_finish(&job->sum, &reply->stats_response, &job->arena, failure)) {
            reply->stats_response =
                (stats_response_t){.failure = *failure, .culprit = job->culprit};
        }
        outbox_send(outbox, reply);
    }
    return true;
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    aggregator_t *aggregator = (aggregator_t *)role;
    int64_t wake_ns = NEVER_NS;
    size_t kept = 0;
    for (size_t i = 0; i < aggregator->jobs.count; i++) {
        stats_job_t *job = aggregator->jobs.items[i];
        if (try_finish(job, outbox)) {
            stats_job_destroy(job);
        } else {
            wake_ns = MINIMUM(wake_ns, job->deadline_ns);
            aggregator->jobs.items[kept++] = job;
        }
    }
    aggregator->jobs.count = kept;
    return wake_ns;
}

static void destroy(role_t *role) {
    aggregator_t *aggregator = (aggregator_t *)role;
    for (size_t i = 0; i < aggregator->jobs.count; i++) {
        stats_job_destroy(aggregator->jobs.items[i]);
    }
    free(aggregator->jobs.items);
    free(aggregator);
}

role_t *aggregator_new(const role_setup_t *setup, read_lane_t lane) {
    aggregator_t *aggregator = zalloc(sizeof *aggregator);
    aggregator->role =
        (role_t){address_of(setup->node, ACTOR_AGGREGATOR, lane), receive, advance, destroy};
    aggregator->last_id = lane_first_id(lane, ~setup->seed);
    return &aggregator->role;
}
