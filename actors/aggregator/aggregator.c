/* The stats aggregator puts a stats query to every shard and adds up the shard stats, so that
 * statistics, prefixes, limits and aggregations are those of the whole collection. */
#include <inttypes.h>

#include "actors/aggregator/stats_sum.h"
#include "actors/runtime/heavy_lane.h"
#include "actors/runtime/roles.h"
#include "proto/receipt.h"

typedef struct {
    arena_t arena;
    message_t request;
    uint64_t id; /* of its stats requests */
    int64_t deadline_ns;
    bool *heard;     /* for each assignment */
    uint32_t *parts; /* of each one's shard stats, that have come */
    stats_sum_t sum;
    failure_t failure;
    address_t culprit;
    bool cancelled;
} gathering_t;

typedef struct {
    role_t role;
    uint64_t last_id;
    LIST(gathering_t *) gatherings;
} aggregator_t;

static void gathering_destroy(gathering_t *gathering) {
    stats_sum_release(&gathering->sum);
    arena_free(&gathering->arena);
    free(gathering);
}

static gathering_t *gathering_start(uint64_t id, const message_t *request, outbox_t *outbox) {
    gathering_t *gathering = zalloc(sizeof *gathering);
    message_t kept = *request;
    kept.stats_request.stats_query.source =
        (source_t){0}; /* which may be large, and is only passed on */
    message_clone(&gathering->request, &kept, &gathering->arena);
    const stats_request_t *stats_request = &gathering->request.stats_request;
    gathering->id = id;
    gathering->deadline_ns = outbox->now_ns + stats_request->budget_ns;
    gathering->heard = arena_array(&gathering->arena, bool, stats_request->assignments_count);
    gathering->parts = arena_array(&gathering->arena, uint32_t, stats_request->assignments_count);
    if (stats_sum_start(&gathering->sum, &stats_request->stats_query, &gathering->arena,
                        &gathering->failure)) {
        return gathering;
    }
    for (size_t i = 0; i < stats_request->assignments_count; i++) {
        const assignment_t *assignment = &stats_request->assignments[i];
        outbox_send(outbox, MESSAGE(shard_stats_request, assignment->scanner, id,
                                    .target = stats_request->target, .pieces = assignment->pieces,
                                    .pieces_count = assignment->pieces_count,
                                    .stats_query = request->stats_request.stats_query));
    }
    return gathering;
}

static status_t check_shard_stats(const stats_request_t *stats_request,
                                  const shard_stats_t *shard_stats, uint32_t due, failure_t *err) {
    TRY(receipt_check(&shard_stats->receipt, stats_request->target.version,
                      stats_request->fingerprint, err));
    if (shard_stats->part != due) {
        return failure_set(err, STATUS_INCOMPLETE,
                           "statistics were lost or repeated: part %u came when %u was due",
                           shard_stats->part, due);
    }
    return STATUS_OK;
}

static status_t hear(gathering_t *gathering, const message_t *message, outbox_t *outbox,
                     failure_t *err) {
    const stats_request_t *stats_request = &gathering->request.stats_request;
    const shard_stats_t *shard_stats = &message->shard_stats;
    for (size_t i = 0; i < stats_request->assignments_count; i++) {
        if (stats_request->assignments[i].scanner == message->from && !gathering->heard[i]) {
            gathering->heard[i] = !shard_stats->continues;
            if (check_shard_stats(stats_request, shard_stats, gathering->parts[i]++, err)) {
                gathering->culprit = message->from;
                return failure_code(err);
            }
            TRY(stats_sum_add(&gathering->sum, shard_stats, err));
            if (shard_stats->continues) {
                outbox_send(outbox, MESSAGE(credit, message->from, gathering->id, .list = 0));
            }
        }
    }
    return STATUS_OK;
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    aggregator_t *aggregator = (aggregator_t *)role;
    if (message->type == MESSAGE_stats_request) {
        list_push(&aggregator->gatherings, gathering_start(++aggregator->last_id, message, outbox));
        return;
    }
    for (size_t i = 0; i < aggregator->gatherings.count; i++) {
        gathering_t *gathering = aggregator->gatherings.items[i];
        failure_t *failure = &gathering->failure;
        if (message->type == MESSAGE_cancel) {
            gathering->cancelled |=
                message->from == gathering->request.from && message->id == gathering->request.id;
        } else if (message->id != gathering->id || failure->code) {
            continue;
        } else if (message->type == MESSAGE_shard_stats) {
            failure->code = hear(gathering, message, outbox, failure);
        }
    }
}

/* The first assignment that has not answered, or `assignments_count`. */
static size_t first_awaited(const gathering_t *gathering) {
    const stats_request_t *stats_request = &gathering->request.stats_request;
    size_t i = 0;
    while (i < stats_request->assignments_count && gathering->heard[i]) {
        i++;
    }
    return i;
}

/* Replies if the gathering is whole, late or failed. Returns whether it is over. */
static bool settle(gathering_t *gathering, outbox_t *outbox) {
    const stats_request_t *stats_request = &gathering->request.stats_request;
    size_t first = first_awaited(gathering);
    bool awaited = first < stats_request->assignments_count;
    failure_t *failure = &gathering->failure;
    if (awaited && !failure->code && outbox->now_ns >= gathering->deadline_ns) {
        failure_format(failure, STATUS_INCOMPLETE,
                       "its statistics did not come within the timeout of %" PRId64 " ms",
                       stats_request->timeout_ms);
        gathering->culprit = stats_request->assignments[first].scanner;
    }
    if (awaited && !failure->code && !gathering->cancelled) {
        return false;
    }
    for (size_t i = first; i < stats_request->assignments_count; i++) {
        if (!gathering->heard[i]) {
            outbox_send(outbox, MESSAGE(cancel, stats_request->assignments[i].scanner,
                                        gathering->id, .reason = {0}));
        }
    }
    if (!gathering->cancelled) {
        message_t *reply =
            MESSAGE(stats_response, gathering->request.from, gathering->request.id, .total = 0);
        if (failure->code ||
            stats_sum_finish(&gathering->sum, &reply->stats_response, &gathering->arena, failure)) {
            reply->stats_response =
                (stats_response_t){.failure = *failure, .culprit = gathering->culprit};
        }
        outbox_send(outbox, reply);
    }
    return true;
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    aggregator_t *aggregator = (aggregator_t *)role;
    int64_t wake_ns = NEVER_NS;
    size_t kept = 0;
    for (size_t i = 0; i < aggregator->gatherings.count; i++) {
        gathering_t *gathering = aggregator->gatherings.items[i];
        if (settle(gathering, outbox)) {
            gathering_destroy(gathering);
        } else {
            wake_ns = MINIMUM(wake_ns, gathering->deadline_ns);
            aggregator->gatherings.items[kept++] = gathering;
        }
    }
    aggregator->gatherings.count = kept;
    return wake_ns;
}

static void destroy(role_t *role) {
    aggregator_t *aggregator = (aggregator_t *)role;
    for (size_t i = 0; i < aggregator->gatherings.count; i++) {
        gathering_destroy(aggregator->gatherings.items[i]);
    }
    free(aggregator->gatherings.items);
    free(aggregator);
}

role_t *aggregator_new(const role_setup_t *setup, read_lane_t lane) {
    aggregator_t *aggregator = zalloc(sizeof *aggregator);
    aggregator->role =
        (role_t){address_of(setup->node, ACTOR_AGGREGATOR, lane), receive, advance, destroy};
    aggregator->last_id = lane_first_id(lane, ~setup->seed);
    return &aggregator->role;
}
