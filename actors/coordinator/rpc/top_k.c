/* One ranked list. Scanners stream candidates into it, and its k-th best goes back to them as the
 * cutoff, by broadcast and again on each stream.
 *
 * The cutoff is only a hint, and nothing here trusts that it arrived, or arrived unchanged. The
 * list is the answer only when every stream has ended in success, at the right version and
 * fingerprint, with no batch missing, and having withheld nothing that could beat the k-th hit.
 *
 * A scanner is first asked only for its quota, which lets it prune from the start as if it knew the
 * cutoff. If it fills that with hits that all make the list, it is asked again for what follows. */

#include "actors/coordinator/rpc/quota.h"
#include "actors/coordinator/rpc/rpc.h"
#include "core/search/collect/ranking.h"
#include "proto/receipt.h"

/* No list is so long that its keys may have fewer bytes. */
enum { SHORT_KEY_BYTES = 256 };

/* The most candidates that the scanners of small reads may hold of one list, for each node. */
enum { SHARED_CANDIDATES = 4 * LIMIT_K };

typedef struct {
    const assignment_t *assignment;
    uint32_t k; /* that it was asked for */
    bool due;   /* to be asked */
    uint32_t batches;
    uint32_t credits_due;
    bool complete;
    slice_t withheld;
    bool filled;
} stream_t;

typedef struct {
    rpc_t rpc;
    rank_t rank;
    int64_t started_ns;
    bool publishes;
    bool risen;         /* since the cutoff was last published */
    size_t batches_due; /* before it is published again */
    ranking_t *ranking;
    stream_t *streams;
    size_t stream_count;
    size_t awaited;
    ranked_t *ranked;
    effort_t *efforts;
} top_k_rpc_t;

static stream_t *open_stream(const top_k_rpc_t *gather, address_t scanner, uint32_t list) {
    for (size_t i = 0; i < gather->stream_count && list == gather->rank.list; i++) {
        if (gather->streams[i].assignment->scanner == scanner && !gather->streams[i].complete) {
            return &gather->streams[i];
        }
    }
    return NULL;
}

static status_t check_batches(job_t *job, const stream_t *stream, uint32_t sent, failure_t *err) {
    if (sent != stream->batches) {
        failure_format(err, STATUS_INCOMPLETE,
                       "a batch of candidates was lost or repeated: %u were sent and %u arrived",
                       sent, stream->batches);
        return job_blame(job, stream->assignment, err);
    }
    return STATUS_OK;
}

static status_t take_candidates(top_k_rpc_t *gather, job_t *job, stream_t *stream,
                                const candidates_t *batch, failure_t *err) {
    TRY(check_batches(job, stream, batch->batch, err));
    stream->batches++;
    stream->credits_due += batch->packed.size >= LARGE_BATCH_BYTES;
    gather->batches_due -= gather->batches_due > 0;
    slice_t rest = batch->packed;
    for (candidate_t candidate; rest.size;) {
        if (!candidate_take(&rest, &candidate)) {
            failure_format(err, STATUS_CORRUPT, "batch %u of its candidates is broken",
                           batch->batch);
            return job_blame(job, stream->assignment, err);
        }
        gather->risen |= ranking_add(gather->ranking, &candidate);
    }
    return STATUS_OK;
}

static bool may_hold_a_hit(const top_k_rpc_t *gather, const stream_t *stream) {
    slice_t last = ranking_cutoff(gather->ranking);
    return stream->withheld.size && (!last.size || slice_compare(stream->withheld, last) < 0);
}

static void reopen_filled_streams(top_k_rpc_t *gather) {
    for (stream_t *stream = gather->streams; stream < gather->streams + gather->stream_count;
         stream++) {
        if (stream->k < gather->rank.k && stream->filled && may_hold_a_hit(gather, stream)) {
            *stream = (stream_t){stream->assignment, gather->rank.k, .due = true,
                                 .withheld = stream->withheld};
            gather->awaited++;
            gather->risen = true;
        }
    }
}

static status_t check_withheld(const top_k_rpc_t *gather, job_t *job, failure_t *err) {
    slice_t last = ranking_cutoff(gather->ranking);
    for (const stream_t *stream = gather->streams; stream < gather->streams + gather->stream_count;
         stream++) {
        if (may_hold_a_hit(gather, stream)) {
            failure_format(err, STATUS_INCOMPLETE,
                           "it may have withheld a hit: it applied a cutoff %s",
                           last.size ? "above the last hit" : "although the page is not full");
            return job_blame(job, stream->assignment, err);
        }
    }
    return STATUS_OK;
}

static void add_efforts(top_k_rpc_t *gather, const job_t *job, const stream_t *stream,
                        const completion_t *completion) {
    for (size_t i = 0; i < completion->efforts_count; i++) {
        const effort_t *effort = &completion->efforts[i];
        if (effort->shard < job->collection->shards_count) {
            effort_add(&gather->efforts[effort->shard], effort);
            gather->efforts[effort->shard].node = stream->assignment->node;
        }
    }
}

/* Once a node has finished all its streams, its time is known. */
static void observe_latency(const top_k_rpc_t *gather, job_t *job, uint32_t node, int64_t now_ns) {
    int64_t shards = 0;
    for (const stream_t *stream = gather->streams; stream < gather->streams + gather->stream_count;
         stream++) {
        const assignment_t *assignment = stream->assignment;
        if (address_node(assignment->scanner) != node) {
            continue;
        }
        if (!stream->complete) {
            return;
        }
        for (size_t i = 0; i < assignment->pieces_count; i++) {
            shards += assignment->pieces[i].part == 0;
        }
    }
    cluster_state_observe(&job->context->cluster, node,
                          (now_ns - gather->started_ns) / MAXIMUM(shards, 1));
}

static status_t take_completion(top_k_rpc_t *gather, job_t *job, stream_t *stream,
                                const completion_t *completion, int64_t now_ns, failure_t *err) {
    stream->complete = true;
    gather->batches_due = 0;
    if (receipt_check(&completion->receipt, job->target.version, job->fingerprint, err)) {
        job_escalate_on_limit(job, err);
        return job_blame(job, stream->assignment, err);
    }
    TRY(check_batches(job, stream, completion->batches, err));
    stream->withheld = arena_copy(&job->arena, completion->withheld);
    stream->filled = completion->filled;
    add_efforts(gather, job, stream, completion);
    observe_latency(gather, job, address_node(stream->assignment->scanner), now_ns);
    if (--gather->awaited == 0) {
        reopen_filled_streams(gather);
    }
    if (gather->awaited) {
        return STATUS_OK;
    }
    gather->rpc.ended = true;
    TRY(check_withheld(gather, job, err));
    *gather->ranked = ranking_list(gather->ranking, &job->lists);
    const order_t *order = &gather->rank.order;
    for (size_t i = 0; order->titled && i < gather->ranked->count; i++) {
        if (!order_admits_key(order, gather->ranked->hits[i].title.size)) {
            order_key_too_long(order, err);
            return job_escalate_on_limit(job, err);
        }
    }
    return STATUS_OK;
}

static status_t receive(rpc_t *rpc, job_t *job, const message_t *message, int64_t now_ns,
                        failure_t *err) {
    top_k_rpc_t *gather = (top_k_rpc_t *)rpc;
    if (message->type == MESSAGE_candidates) {
        stream_t *stream = open_stream(gather, message->from, message->candidates.list);
        return stream ? take_candidates(gather, job, stream, &message->candidates, err) : STATUS_OK;
    }
    if (message->type == MESSAGE_completion) {
        stream_t *stream = open_stream(gather, message->from, message->completion.list);
        return stream ? take_completion(gather, job, stream, &message->completion, now_ns, err)
                      : STATUS_OK;
    }
    return STATUS_OK;
}

static void ask(const top_k_rpc_t *gather, stream_t *stream, const job_t *job, outbox_t *outbox) {
    message_t request = {.type = MESSAGE_rank,
                         .to = stream->assignment->scanner,
                         .id = job->id,
                         .rank = gather->rank};
    rank_t *rank = &request.rank;
    rank->target = job->target;
    rank->pieces = stream->assignment->pieces;
    rank->pieces_count = stream->assignment->pieces_count;
    rank->k = stream->k;
    rank->stream = gather->publishes;
    rank->order.after = stream->withheld.size ? stream->withheld : rank->order.after;
    outbox_send(outbox, &request);
    stream->due = false;
}

/* About once for each round of batches, or the messages would grow as the square of the streams. */
static void publish_cutoff(top_k_rpc_t *gather, const job_t *job, outbox_t *outbox) {
    slice_t key = ranking_cutoff(gather->ranking);
    if (!gather->publishes || !gather->risen || gather->batches_due || !key.size) {
        return;
    }
    gather->risen = false;
    gather->batches_due = gather->awaited;
    message_t *cutoff = MESSAGE(cutoff, address_sibling(job->context->address, ACTOR_BROADCAST),
                                job->id, .list = gather->rank.list, .key = key);
    if (context_lane(job->context) == LANE_LIGHT) {
        outbox_send(outbox, cutoff);
    }
    for (size_t i = 0; i < gather->stream_count; i++) {
        if (!gather->streams[i].complete) {
            cutoff->to = gather->streams[i].assignment->scanner;
            outbox_send(outbox, cutoff);
        }
    }
}

static void advance(rpc_t *rpc, job_t *job, outbox_t *outbox) {
    top_k_rpc_t *gather = (top_k_rpc_t *)rpc;
    for (stream_t *stream = gather->streams; stream < gather->streams + gather->stream_count;
         stream++) {
        if (stream->due) {
            ask(gather, stream, job, outbox);
        }
        for (; stream->credits_due; stream->credits_due--) {
            outbox_send(outbox, MESSAGE(credit, stream->assignment->scanner, job->id,
                                        .list = gather->rank.list));
        }
    }
    publish_cutoff(gather, job, outbox);
}

static void abandon(rpc_t *rpc, job_t *job, outbox_t *outbox, failure_t *err) {
    const top_k_rpc_t *gather = (top_k_rpc_t *)rpc;
    for (const stream_t *stream = gather->streams; stream < gather->streams + gather->stream_count;
         stream++) {
        if (!stream->complete) {
            outbox_send(outbox,
                        MESSAGE(cancel, stream->assignment->scanner, job->id, .reason = {0}));
            if (err) {
                failure_prefix(err, "its completion frame is missing");
                assignment_blame(stream->assignment, err);
                err = NULL;
            }
        }
    }
}

static void release(rpc_t *rpc) {
    ranking_destroy(&((top_k_rpc_t *)rpc)->ranking);
}

/* Groups are not spread over the shards as ids are. */
static uint32_t first_quota(const job_t *job, const rank_t *rank, const assignment_t *assignment,
                            size_t streams) {
    bool has_quotas = rank->share && streams > 1 && !rank->order.collapse.size;
    return has_quotas ? quota_of(assignment, job->collection->shards_count, rank->k) : rank->k;
}

static status_t routing(job_t *job, const rank_t *rank, demand_t demand, assignment_t **assignments,
                        size_t *count, failure_t *err) {
    TRY(job_route(job, demand, job_shares_scanners(job, &rank->source), assignments, count, err));
    size_t candidates = 0;
    for (size_t i = 0; i < *count; i++) {
        candidates += first_quota(job, rank, &(*assignments)[i], *count);
    }
    return candidates <= SHARED_CANDIDATES * job->context->cluster.cluster_view.peer_statuses_count
               ? STATUS_OK
               : job_route(job, demand, false, assignments, count, err);
}

status_t job_top_k(job_t *job, const rank_t *rank, ranked_t *ranked, effort_t *efforts,
                   outbox_t *outbox, failure_t *err) {
    TRY(job_fit(job, (needs_t){.hits = rank->k}, err));
    bool reads_all = rank->source.kind == SOURCE_VECTOR || !order_is_by_score(&rank->order);
    demand_t demand = {job->collection, job->target.version,
                       .least_rows = reads_all ? LEAST_ROWS_IN_FULL : LEAST_ROWS_SKIPPING};
    /* A part of a title's lists, or of a graph, would cost as much as the whole. */
    bool is_whole = rank->source.kind == SOURCE_SUGGEST || rank->source.mode == MODE_GRAPH;
    demand.least_rows = is_whole ? UINT64_MAX : demand.least_rows;
    assignment_t *assignments;
    size_t count;
    TRY(routing(job, rank, demand, &assignments, &count, err));
    top_k_rpc_t *gather = job_add_rpc(
        job, sizeof *gather,
        (rpc_t){.receive = receive, .advance = advance, .abandon = abandon, .release = release});
    gather->started_ns = outbox->now_ns;
    gather->stream_count = gather->awaited = count;
    gather->streams = arena_array(&job->arena, stream_t, gather->stream_count);
    gather->rank = *rank;
    uint64_t key_bytes = MAXIMUM(job_limits(job)->key_bytes / rank->k, SHORT_KEY_BYTES);
    gather->rank.order.most_key_bytes = (uint32_t)MINIMUM(key_bytes, LIMIT_KEY_BYTES);
    gather->publishes =
        rank->share && gather->stream_count > 1; /* a lone scanner knows it already */
    gather->ranking = ranking_new(rank->k);
    gather->ranked = ranked;
    gather->efforts = efforts;
    for (size_t i = 0; i < count; i++) {
        uint32_t k = first_quota(job, rank, &assignments[i], count);
        gather->streams[i] = (stream_t){&assignments[i], k, .due = true};
    }
    return STATUS_OK;
}
