/* What the manifest says of a collection, and of them all. */
#include "actors/coordinator/rpc/rpc.h"
#include "core/base/options.h"

typedef struct {
    uint64_t documents;
    uint64_t deleted;
    uint64_t segments;
    uint64_t bytes;
} extent_t;

static void add_shard(extent_t *extent, const shard_entry_t *shard) {
    for (size_t i = 0; i < shard->segments_count; i++) {
        const segment_entry_t *segment = &shard->segments[i];
        extent->documents += segment->rows - segment->dead_rows;
        extent->deleted += segment->dead_rows;
        extent->segments++;
        extent->bytes += segment->file.stamp.size + segment->deletions.stamp.size;
    }
}

static void describe(value_t *object, extent_t extent, arena_t *arena) {
    value_add(object, "documents", value_count(extent.documents), arena);
    value_add(object, "deleted", value_count(extent.deleted), arena);
    value_add(object, "segments", value_count(extent.segments), arena);
    value_add(object, "bytes", value_count(extent.bytes), arena);
}

static status_t respond(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)outbox, (void)err;
    arena_t *arena = &job->arena;
    const collection_entry_t *collection = job->collection;
    extent_t total = {0};
    value_t layout = value_array();
    for (size_t i = 0; i < collection->shards_count; i++) {
        extent_t extent = {0};
        add_shard(&extent, &collection->shards[i]);
        add_shard(&total, &collection->shards[i]);
        value_t shard = value_object();
        value_add(&shard, "shard", value_count(i), arena);
        describe(&shard, extent, arena);
        value_append(&layout, shard, arena);
    }
    const manifest_t *manifest = version_cache_manifest(job->cache);
    value_t names = value_array();
    for (size_t i = 0; i < manifest->collections_count; i++) {
        if (!collection_is_internal(manifest->collections[i].name)) {
            value_append(&names, value_text(manifest->collections[i].name), arena);
        }
    }
    value_t *status = &job->answer;
    *status = value_object();
    value_add(status, "collection", value_text(collection->name), arena);
    value_add(status, "version", value_count(manifest->version), arena);
    describe(status, total, arena);
    value_add(status, "shards", value_count(collection->shards_count), arena);
    value_add(status, "layout", layout, arena);
    value_add(status, "nodes", job_describe_nodes(job), arena);
    value_add(status, "schema", schema_to_value(&collection->schema, arena), arena);
    value_add(status, "collections", names, arena);
    return STATUS_OK;
}

const pipeline_t status_pipeline = {0, {job_pin_newest, job_find_collection, respond}};

static status_t pin_for_overview(job_t *job, outbox_t *outbox, failure_t *err) {
    options_t options = options_of(&job->request.question.body, "the request");
    version_request_t version_request = {.allow_stale =
                                             options_flag(&options, "allow_stale", false)};
    TRY(options_finish(&options, err));
    return job_pin(job, version_request, outbox, err);
}

static value_t outline(const collection_entry_t *collection, arena_t *arena) {
    extent_t extent = {0};
    for (size_t i = 0; i < collection->shards_count; i++) {
        add_shard(&extent, &collection->shards[i]);
    }
    value_t object = value_object();
    value_add(&object, "name", value_text(collection->name), arena);
    describe(&object, extent, arena);
    value_add(&object, "shards", value_count(collection->shards_count), arena);
    return object;
}

/* Adds to what `nodes` answers. */
static status_t list_collections(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)outbox, (void)err;
    const manifest_t *manifest = version_cache_manifest(job->cache);
    value_t collections = value_array();
    for (size_t i = 0; i < manifest->collections_count; i++) {
        if (!collection_is_internal(manifest->collections[i].name)) {
            value_append(&collections, outline(&manifest->collections[i], &job->arena),
                         &job->arena);
        }
    }
    value_add(&job->answer, "version", value_count(manifest->version), &job->arena);
    value_add(&job->answer, "collections", collections, &job->arena);
    return STATUS_OK;
}

const pipeline_t overview_pipeline = {0, {pin_for_overview, job_describe_fleet, list_collections}};
