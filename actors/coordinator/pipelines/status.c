/* Describes the fleet, a collection, or the whole database, from this node's view of the cluster
 * and from the manifest. No scanner is asked. */
#include "proto/api/status.h"

#include "actors/coordinator/rpc/rpc.h"
#include "core/index/manifest/deletion_entries.h"
#include "core/index/manifest/rebuild_state.h"

static value_t shards_of(const node_state_t *state, arena_t *arena) {
    value_t collections = value_object();
    for (const holding_t *holding = state->holdings;
         holding < state->holdings + state->holdings_count; holding++) {
        value_t shards = value_sized(VALUE_ARRAY, holding->shards_count, arena);
        for (size_t i = 0; i < shards.count; i++) {
            shards.items[i] = value_int(holding->shards[i]);
        }
        value_add_member(&collections, holding->collection, shards, arena);
    }
    return collections;
}

/* A standalone node reports no holdings, since it has every shard of its version. */
static value_t all_shards(const job_t *job, uint64_t version, arena_t *arena) {
    manifest_t manifest;
    if (job->cache) {
        manifest = *version_cache_manifest(job->cache);
    } else {
        snapshot_cache_get_manifest(job->context->snapshots, version, job->started_ns, &manifest,
                                    arena);
    }
    collections_t all = manifest_collections(&manifest, arena);
    value_t collections = value_object();
    for (size_t i = 0; i < all.count; i++) {
        value_t shards = value_sized(VALUE_ARRAY, all.items[i]->shards_count, arena);
        for (size_t shard = 0; shard < shards.count; shard++) {
            shards.items[shard] = value_count(shard);
        }
        value_add_member(&collections, all.items[i]->name, shards, arena);
    }
    return collections;
}

/* `current` is the newest version that any node serves. */
static node_status_t describe_node(const fleet_member_t *member, const peer_status_t *peer,
                                   uint64_t current, arena_t *arena) {
    const node_state_t *state = &peer->state;
    bool is_down = peer->down_cause.code;
    node_status_t node = {.name = member->name,
                          .state = slice_of(is_down        ? "down"
                                            : state->ready ? "ready"
                                                           : "syncing"),
                          .cause = slice_of(is_down ? peer->down_cause.message : ""),
                          .version = state->synced,
                          .lag = current - MINIMUM(current, state->synced),
                          .weight = member->weight,
                          .threads = state->scanners,
                          .ingests = member->ingests && member->has_store,
                          .shards = shards_of(state, arena)};
    for (size_t i = 0; i < state->alerts_count; i++) {
        const alert_t *alert = &state->alerts[i];
        arena_push(arena, node.alerts, node.alerts_count,
                   (node_alert_t){alert->task, alert->collection,
                                  slice_of(status_name(alert->failure.code)),
                                  slice_of(alert->failure.message)});
    }
    return node;
}

/* A standalone node opens a version when a query needs it, and so never has to catch up. It is
 * ready unless it cannot read its store. */
static bool is_ready(const node_state_t *state, bool is_standalone) {
    for (size_t i = 0; i < state->alerts_count; i++) {
        slice_t task = state->alerts[i].task;
        if (slice_is(task, "disk") ||
            (is_standalone && (slice_is(task, "store") || slice_is(task, "copy")))) {
            return false;
        }
    }
    return is_standalone || state->ready;
}

/* The result borrows from the cluster state, so only a pipeline's last step may call this. */
static fleet_status_t describe_fleet(job_t *job) {
    const cluster_state_t *cluster = &job->context->cluster;
    const cluster_view_t *view = &cluster->cluster_view;
    uint32_t self = address_node(job->context->address);
    fleet_status_t fleet = {.node = membership_find(&view->membership, self)->name,
                            .ready = is_ready(&cluster_state_peer(cluster, self)->state, self == 0),
                            .copies = view->membership.copies};
    uint64_t current = 0;
    for (size_t i = 0; i < view->peer_statuses_count; i++) {
        current = MAXIMUM(current, view->peer_statuses[i].state.current);
    }
    for (size_t i = 0; i < view->peer_statuses_count; i++) {
        arena_push(&job->arena, fleet.nodes, fleet.nodes_count,
                   describe_node(&view->membership.members[i], &view->peer_statuses[i], current,
                                 &job->arena));
    }
    if (self == 0 && fleet.nodes) {
        fleet.nodes->shards = all_shards(job, fleet.nodes->version, &job->arena);
    }
    return fleet;
}

static status_t respond_with_fleet(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)outbox, (void)err;
    fleet_status_t fleet = describe_fleet(job);
    job->answer = fleet_status_encode(&fleet, &job->arena);
    return STATUS_OK;
}

/* Pins no version, and so answers even on a node that is cut off. */
const pipeline_t nodes_pipeline = PIPELINE(0, respond_with_fleet);

static shard_status_t add_up_shards(const shard_entry_t *shards, size_t count) {
    shard_status_t sum = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < shards[i].segments_count; j++) {
            const segment_entry_t *segment = &shards[i].segments[j];
            sum.documents += segment->rows - segment->dead_rows;
            sum.deleted += segment->dead_rows;
            sum.segments++;
            sum.bytes += segment->file.stamp.size;
            for (size_t k = 0; k < segment_deletion_file_count(segment); k++) {
                sum.bytes += segment_deletion_file(segment, k)->stamp.size;
            }
        }
    }
    return sum;
}

static status_t pin_for_collection(job_t *job, outbox_t *outbox, failure_t *err) {
    version_query_t request;
    TRY(version_query_parse(&request, &job->request.question.body, "the request", err));
    return job_pin_wanted(job, (version_request_t){.version = request.at_version}, outbox, err);
}

/* Null if there is none. */
static value_t describe_rebuild(const collection_entry_t *collection, arena_t *arena) {
    if (!collection->stopped_count && !rebuild_is_due(collection)) {
        return (value_t){0};
    }
    const rebuild_t *running = collection_running_rebuild(collection);
    bool is_for_alter = running ? running->alteration_count : !rebuild_is_due(collection);
    const char *stopped = collection->stopped_count ? collection->stopped->failure.message : "";
    rebuild_progress_t progress = rebuild_progress(collection);
    rebuild_status_t status = {slice_of(is_for_alter ? "alter" : "analysis"), progress.done,
                               progress.total, arena_copy(arena, slice_of(stopped))};
    return rebuild_status_encode(&status, arena);
}

static status_t respond_with_collection(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)outbox, (void)err;
    arena_t *arena = &job->arena;
    const manifest_t *manifest = version_cache_manifest(job->cache);
    const collection_entry_t *collection = job->collection;
    shard_status_t sum = add_up_shards(collection->shards, collection->shards_count);
    fleet_status_t fleet = describe_fleet(job);
    collection_status_t status = {collection->name,
                                  manifest->version,
                                  sum.documents,
                                  sum.deleted,
                                  sum.segments,
                                  sum.bytes,
                                  .shards = collection->shards_count,
                                  .nodes = fleet.nodes,
                                  .nodes_count = fleet.nodes_count,
                                  .schema = schema_to_value(&collection->schema, arena),
                                  .rebuild = describe_rebuild(collection, arena)};
    for (size_t i = 0; i < collection->shards_count; i++) {
        arena_push(arena, status.layout, status.layout_count,
                   add_up_shards(&collection->shards[i], 1));
        status.layout[i].shard = i;
    }
    collections_t all = manifest_collections(manifest, arena);
    for (size_t i = 0; i < all.count; i++) {
        if (!collection_is_internal(all.items[i]->name)) {
            arena_push(arena, status.collections, status.collections_count, all.items[i]->name);
        }
    }
    job->answer = collection_status_encode(&status, arena);
    return STATUS_OK;
}

const pipeline_t status_pipeline =
    PIPELINE(0, pin_for_collection, job_find_collection, respond_with_collection);

static status_t pin_for_overview(job_t *job, outbox_t *outbox, failure_t *err) {
    overview_request_t request;
    TRY(overview_request_parse(&request, &job->request.question.body, "the request", err));
    version_request_t wanted = {.version = request.at_version, .allow_stale = request.allow_stale};
    return job_pin_wanted(job, wanted, outbox, err);
}

static status_t respond_with_overview(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)outbox, (void)err;
    const manifest_t *manifest = version_cache_manifest(job->cache);
    fleet_status_t fleet = describe_fleet(job);
    overview_t overview = {fleet.node,  fleet.ready,       fleet.copies,
                           fleet.nodes, fleet.nodes_count, .version = manifest->version};
    collections_t all = manifest_collections(manifest, &job->arena);
    for (size_t i = 0; i < all.count; i++) {
        const collection_entry_t *collection = all.items[i];
        shard_status_t sum = add_up_shards(collection->shards, collection->shards_count);
        if (!collection_is_internal(collection->name)) {
            arena_push(&job->arena, overview.collections, overview.collections_count,
                       (collection_summary_t){collection->name, sum.documents, sum.deleted,
                                              sum.segments, sum.bytes, collection->shards_count});
        }
    }
    overview_add_up(&overview);
    job->answer = overview_encode(&overview, &job->arena);
    return STATUS_OK;
}

const pipeline_t overview_pipeline = PIPELINE(0, pin_for_overview, respond_with_overview);
