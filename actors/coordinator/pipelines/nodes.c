/* How this node sees the fleet. It asks nobody, so it answers when nothing else does. */
#include "actors/coordinator/rpc/rpc.h"

static value_t shards_of(const node_state_t *state, arena_t *arena) {
    value_t collections = value_object();
    for (const holding_t *holding = state->holdings;
         holding < state->holdings + state->holdings_count; holding++) {
        value_t shards = value_sized(VALUE_ARRAY, holding->shards_count, arena);
        for (size_t i = 0; i < shards.count; i++) {
            shards.items[i] = value_int(holding->shards[i]);
        }
        value_add_member(&collections, arena_copy(arena, holding->collection), shards, arena);
    }
    return collections;
}

static value_t alerts_of(const node_state_t *state, arena_t *arena) {
    value_t alerts = value_array();
    for (const alert_t *alert = state->alerts; alert < state->alerts + state->alerts_count;
         alert++) {
        value_t object = value_with("task", value_text(arena_copy(arena, alert->task)), arena);
        value_add(&object, "collection", value_text(arena_copy(arena, alert->collection)), arena);
        value_add(&object, "code", value_text(slice_of(status_name(alert->failure.code))), arena);
        value_add(&object, "message",
                  value_text(arena_copy(arena, slice_of(alert->failure.message))), arena);
        value_append(&alerts, object, arena);
    }
    return alerts;
}

/* The fleet in one process opens a version when a query needs it, and so has nothing to catch up
 * with. It is ready unless it cannot read its store. */
static bool is_ready(const node_state_t *state, bool is_alone) {
    for (size_t i = 0; i < state->alerts_count; i++) {
        slice_t task = state->alerts[i].task;
        if (slice_is(task, "disk") ||
            (is_alone && (slice_is(task, "store") || slice_is(task, "copy")))) {
            return false;
        }
    }
    return is_alone || state->ready;
}

value_t job_describe_nodes(job_t *job) {
    const cluster_view_t *cluster_view = &job->context->cluster.cluster_view;
    arena_t *arena = &job->arena;
    uint64_t current = 0;
    for (size_t i = 0; i < cluster_view->peer_statuses_count; i++) {
        current = MAXIMUM(current, cluster_view->peer_statuses[i].state.current);
    }
    value_t nodes = value_array();
    for (size_t i = 0; i < cluster_view->peer_statuses_count; i++) {
        const fleet_member_t *member = &cluster_view->membership.members[i];
        const peer_status_t *peer_status = &cluster_view->peer_statuses[i];
        const node_state_t *state = &peer_status->state;
        value_t node = value_object();
        value_add(&node, "name", value_text(arena_copy(arena, member->name)), arena);
        value_add(&node, "state",
                  value_text(slice_of(peer_status->down_cause.code ? "down"
                                      : state->ready               ? "ready"
                                                                   : "syncing")),
                  arena);
        if (peer_status->down_cause.code) {
            value_add(&node, "cause",
                      value_text(arena_copy(arena, slice_of(peer_status->down_cause.message))),
                      arena);
        }
        value_add(&node, "version", value_count(state->synced), arena);
        value_add(&node, "lag", value_count(current - MINIMUM(current, state->synced)), arena);
        value_add(&node, "weight", value_float(member->weight), arena);
        value_add(&node, "threads", value_int(state->scanners), arena);
        value_add(&node, "ingests", value_bool(member->ingests && member->has_store), arena);
        value_add(&node, "shards", shards_of(state, arena), arena);
        value_add(&node, "alerts", alerts_of(state, arena), arena);
        value_append(&nodes, node, arena);
    }
    return nodes;
}

status_t job_describe_fleet(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)outbox, (void)err;
    const cluster_state_t *cluster = &job->context->cluster;
    const membership_t *membership = &cluster->cluster_view.membership;
    uint32_t self = address_node(job->context->address);
    arena_t *arena = &job->arena;
    job->answer = value_object();
    value_add(&job->answer, "node", value_text(membership_find(membership, self)->name), arena);
    value_add(&job->answer, "ready",
              value_bool(is_ready(&cluster_state_peer(cluster, self)->state, self == 0)), arena);
    value_add(&job->answer, "copies", value_int(membership->copies), arena);
    value_add(&job->answer, "nodes", job_describe_nodes(job), arena);
    return STATUS_OK;
}

const pipeline_t nodes_pipeline = {0, {job_describe_fleet}};
