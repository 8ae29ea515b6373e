#include "core/index/merge/merge.h"

#include <inttypes.h>

#include "core/base/bits.h"
#include "core/index/manifest/staleness.h"
#include "core/index/merge/training.h"
#include "core/segment/build.h"
#include "core/segment/merge_memory.h"
#include "core/segment/vectors/vectors.h"

RECORD_DEFINE(merged_segment)
RECORD_DEFINE(merge_group)
RECORD_DEFINE(prepared_merge)

/* Makes segments for `shards` shards. */
typedef struct {
    staged_files_t *staged;
    const schema_t *schema;
    codec_set_t codecs;
    size_t shards;
    uint64_t most_bytes; /* as in merge_plan_t */
} segment_merger_t;

static status_t merger_open(segment_merger_t *out, staged_files_t *staged,
                            const collection_entry_t *collection, size_t shards, failure_t *err) {
    *out = (segment_merger_t){.staged = staged, .schema = &collection->schema, .shards = shards};
    return reader_pool_codecs(staged->readers, collection, &out->codecs, staged->arena, err);
}

/* The least hash that shard_of maps to `shard`. One past the last shard, it wraps to 0. */
static uint64_t least_hash(size_t shard, size_t shards) {
    return (uint64_t)((((__uint128_t)shard << 64) + shards - 1) / shards);
}

/* Checks the memory for an output that takes `share` of the views' rows. */
static status_t require_memory(const segment_merger_t *merger, const view_t *views, size_t count,
                               double share, failure_t *err) {
    uint64_t bytes =
        merger->most_bytes ? merge_memory_bytes(views, count, merger->schema, share) : 0;
    if (bytes > merger->most_bytes) {
        return failure_set(err, STATUS_LIMIT,
                           "merging one shard would take about %" PRIu64
                           " bytes of memory, and this server's limit is %" PRIu64
                           ": reshard into more shards, or give the server more memory",
                           bytes, merger->most_bytes);
    }
    return STATUS_OK;
}

/* Adds to `group` a segment of the rows that belong in `shard`, if there are any. */
static status_t write_output(const segment_merger_t *merger, const segment_entry_t *sources,
                             const view_t *views, size_t count, size_t shard, merge_group_t *group,
                             failure_t *err) {
    staged_files_t *staged = merger->staged;
    merged_segment_t output = {.shard = (uint32_t)shard,
                               .segment.analysis = merged_analysis(sources, count, merger->schema)};
    if (count) {
        TRY(staged_files_begin(staged, err));
        TRY(segment_merge(staged->writer, views, count, least_hash(shard, merger->shards),
                          least_hash(shard + 1, merger->shards) - 1, merger->schema,
                          &merger->codecs, &output.segment.rows, err));
    }
    if (output.segment.rows) {
        TRY(staged_files_finish(staged, "seg", &output.segment.file, err));
        arena_push(staged->arena, group->outputs, group->outputs_count, output);
    }
    return STATUS_OK;
}

/* Each new shard is merged from the old shards whose hash ranges overlap its own. */
static status_t reshard(const segment_merger_t *merger, const shard_entry_t *old, size_t old_count,
                        merge_group_t *group, failure_t *err) {
    arena_t *arena = merger->staged->arena;
    size_t *starts = arena_array(arena, size_t, old_count + 1);
    *group = (merge_group_t){0};
    for (size_t i = 0; i < old_count; i++) {
        for (size_t j = 0; j < old[i].segments_count; j++) {
            arena_push(arena, group->sources, group->sources_count, old[i].segments[j]);
        }
        starts[i + 1] = group->sources_count;
    }
    view_t *views;
    TRY(reader_pool_views(merger->staged->readers, group->sources, group->sources_count, &views,
                          merger->staged->arena, err));
    for (size_t shard = 0; shard < merger->shards; shard++) {
        size_t first = shard * old_count / merger->shards;
        size_t end = divide_up((shard + 1) * old_count, merger->shards);
        size_t count = starts[end] - starts[first];
        double share = (double)old_count / (double)(merger->shards * (end - first));
        TRY(require_memory(merger, views + starts[first], count, share, err));
        TRY(write_output(merger, group->sources + starts[first], views + starts[first], count,
                         shard, group, err));
    }
    return STATUS_OK;
}

static bool has_stale_codes(const view_t *view, const codec_set_t *codecs) {
    for (size_t i = 0; i < codecs->count; i++) {
        slice_t field = codecs->items[i].field;
        vectors_t vectors = vectors_open(segment_file(view->segment), field);
        if (vectors.count &&
            vectors.codec_digest != codec_digest(codec_set_newest(codecs, field))) {
            return true;
        }
    }
    return false;
}

static status_t merge_shard(const segment_merger_t *merger, const shard_entry_t *chosen,
                            size_t shard, prepared_merge_t *merge, failure_t *err) {
    size_t count = chosen->segments_count;
    view_t *views;
    TRY(reader_pool_views(merger->staged->readers, chosen->segments, count, &views,
                          merger->staged->arena, err));
    if (count == 0) {
        return STATUS_OK;
    }
    if (count == 1 && !views[0].deletions && !has_stale_codes(&views[0], &merger->codecs)) {
        return view_check(&views[0], err);
    }
    merge_group_t group = {.sources = chosen->segments, .sources_count = count};
    TRY(require_memory(merger, views, count, 1, err));
    TRY(write_output(merger, chosen->segments, views, count, shard, &group, err));
    arena_push(merger->staged->arena, merge->groups, merge->groups_count, group);
    return STATUS_OK;
}

static void note_codecs(prepared_merge_t *merge, const collection_entry_t *coded,
                        const collection_entry_t *stored, arena_t *arena) {
    for (size_t i = 0; i < coded->codecs_count; i++) {
        codec_entry_t codec = coded->codecs[i];
        const codec_entry_t *own = collection_find_codec(stored, &codec);
        if (own && slice_equal(own->file.name, codec.file.name)) {
            arena_push(arena, merge->assumed, merge->assumed_count, codec);
        } else {
            arena_push(arena, merge->trained, merge->trained_count, codec);
        }
    }
}

status_t merge_prepare(prepared_merge_t *out, staged_files_t *staged, const snapshot_t *base,
                       const collection_entry_t *collection, const merge_plan_t *plan,
                       failure_t *err) {
    uint32_t old_shards = (uint32_t)collection->shards_count;
    prepared_merge_t merge = {.old_shards = old_shards,
                              .alterations = collection->alterations,
                              .shards = plan->shards ? plan->shards : old_shards};
    collection_entry_t coded = {.name = collection->name, .schema = collection->schema};
    if (plan->trains) {
        TRY(training_choose_codecs(&coded, staged, base, NULL, NULL, err));
    } else {
        training_keep_codecs(&coded, collection, staged->arena);
    }
    note_codecs(&merge, &coded, collection, staged->arena);
    segment_merger_t merger;
    TRY(merger_open(&merger, staged, &coded, merge.shards, err));
    merger.most_bytes = plan->most_bytes;
    if (merge.shards != old_shards) {
        merge.groups = arena_array(staged->arena, merge_group_t, merge.groups_count = 1);
        TRY(reshard(&merger, collection->shards, old_shards, merge.groups, err));
    }
    for (size_t i = 0; merge.shards == old_shards && i < old_shards; i++) {
        TRY(merge_shard(&merger, &plan->chosen[i], i, &merge, err));
    }
    *out = merge.groups_count || merge.trained_count ? merge : (prepared_merge_t){0};
    return STATUS_OK;
}

status_t merge_into_shards(merge_group_t *out, staged_files_t *staged,
                           const collection_entry_t *collection, size_t shard_count,
                           failure_t *err) {
    segment_merger_t merger;
    TRY(merger_open(&merger, staged, collection, shard_count, err));
    return reshard(&merger, collection->shards, collection->shards_count, out, err);
}

status_t merge_reshard_addition(staged_files_t *staged, collection_entry_t *addition,
                                size_t shard_count, failure_t *err) {
    merge_group_t group;
    TRY(merge_into_shards(&group, staged, addition, shard_count, err));
    addition->shards = arena_array(staged->arena, shard_entry_t, shard_count);
    addition->shards_count = shard_count;
    for (size_t i = 0; i < group.outputs_count; i++) {
        shard_entry_t *shard = &addition->shards[group.outputs[i].shard];
        arena_push(staged->arena, shard->segments, shard->segments_count, group.outputs[i].segment);
    }
    return STATUS_OK;
}

static status_t recode_segment(const segment_merger_t *merger, segment_entry_t *entry,
                               failure_t *err) {
    view_t view;
    merge_group_t group = {0};
    TRY(reader_pool_view(merger->staged->readers, entry, &view, err));
    if (has_stale_codes(&view, &merger->codecs)) {
        TRY(write_output(merger, entry, &view, 1, 0, &group, err));
    }
    if (group.outputs_count) {
        *entry = group.outputs->segment;
    }
    return STATUS_OK;
}

/* One damaged segment must not stop all writes. */
status_t merge_recode(staged_files_t *staged, collection_entry_t *collection, failure_t *err) {
    segment_merger_t merger;
    status_t status = merger_open(&merger, staged, collection, 1, err);
    for (size_t i = 0; !status && collection->codecs_count && i < collection->shards_count; i++) {
        for (size_t j = 0; !status && j < collection->shards[i].segments_count; j++) {
            status = recode_segment(&merger, &collection->shards[i].segments[j], err);
            status = status == STATUS_CORRUPT ? STATUS_OK : status;
        }
    }
    return status == STATUS_CORRUPT ? STATUS_OK : status;
}
