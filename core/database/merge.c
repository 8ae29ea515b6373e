/* A merged row stays live only if one of its sources still has that id live. Rows never come back
 * to life, so that needs nothing of the old version. It also covers a source that has left the
 * manifest: its rows are either dead, or live in another merge's segment. */
#include "core/database/merge.h"

#include <inttypes.h>

#include "core/base/bits.h"
#include "core/base/limits.h"
#include "core/database/id_heap.h"
#include "core/database/training.h"
#include "core/segment/build.h"
#include "core/segment/merge_memory.h"
#include "core/segment/vectors.h"

RECORD_DEFINE(merge_product)
RECORD_DEFINE(merge_group)
RECORD_DEFINE(merge_order)

/* Makes segments for `shards` shards. */
typedef struct {
    workshop_t *workshop;
    const schema_t *schema;
    codec_set_t codecs;
    size_t shards;
    uint64_t most_bytes; /* as in merge_plan_t */
} cutter_t;

static status_t cutter_open(cutter_t *out, workshop_t *workshop,
                            const collection_entry_t *collection, size_t shards, failure_t *err) {
    *out = (cutter_t){.workshop = workshop, .schema = &collection->schema, .shards = shards};
    return shelf_codecs(workshop->shelf, collection, &out->codecs, workshop->arena, err);
}

/* The inverse of shard_of. One past the last shard, it wraps to 0. */
static uint64_t least_hash(size_t shard, size_t shards) {
    return (uint64_t)((((__uint128_t)shard << 64) + shards - 1) / shards);
}

static status_t open_views(view_t **views, workshop_t *workshop, const segment_entry_t *entries,
                           size_t count, failure_t *err) {
    *views = arena_array(workshop->arena, view_t, count);
    for (size_t i = 0; i < count; i++) {
        TRY(shelf_view(workshop->shelf, &entries[i], &(*views)[i], err));
    }
    return STATUS_OK;
}

/* For a product that takes `share` of the views' rows. */
static status_t require_memory(const cutter_t *cutter, const view_t *views, size_t count,
                               double share, failure_t *err) {
    uint64_t bytes =
        cutter->most_bytes ? merge_memory_bytes(views, count, cutter->schema, share) : 0;
    if (bytes > cutter->most_bytes) {
        return failure_set(err, STATUS_LIMIT,
                           "merging one shard would take about %" PRIu64
                           " bytes of memory, and this server's limit is %" PRIu64
                           ": reshard into more shards, or give the server more memory",
                           bytes, cutter->most_bytes);
    }
    return STATUS_OK;
}

/* Adds to `group` a segment of the rows that belong in `shard`, if there are any. */
static status_t cut(const cutter_t *cutter, const view_t *views, size_t count, size_t shard,
                    merge_group_t *group, failure_t *err) {
    workshop_t *workshop = cutter->workshop;
    merge_product_t product = {.shard = (uint32_t)shard};
    if (count) {
        TRY(workshop_begin(workshop, err));
        TRY(segment_merge(workshop->writer, views, count, least_hash(shard, cutter->shards),
                          least_hash(shard + 1, cutter->shards) - 1, cutter->schema,
                          &cutter->codecs, &product.segment.rows, err));
    }
    if (product.segment.rows) {
        TRY(workshop_finish(workshop, "seg", &product.segment.file, err));
        arena_push(workshop->arena, group->products, group->products_count, product);
    }
    return STATUS_OK;
}

/* Each new shard is merged from the old ones whose ranges meet its own. */
static status_t recut(const cutter_t *cutter, const shard_entry_t *old, size_t old_count,
                      merge_group_t *group, failure_t *err) {
    arena_t *arena = cutter->workshop->arena;
    size_t *starts = arena_array(arena, size_t, old_count + 1);
    *group = (merge_group_t){0};
    for (size_t i = 0; i < old_count; i++) {
        for (size_t j = 0; j < old[i].segments_count; j++) {
            arena_push(arena, group->sources, group->sources_count, old[i].segments[j]);
        }
        starts[i + 1] = group->sources_count;
    }
    view_t *views;
    TRY(open_views(&views, cutter->workshop, group->sources, group->sources_count, err));
    for (size_t shard = 0; shard < cutter->shards; shard++) {
        size_t first = shard * old_count / cutter->shards;
        size_t end = divide_up((shard + 1) * old_count, cutter->shards);
        size_t count = starts[end] - starts[first];
        double share = (double)old_count / (double)(cutter->shards * (end - first));
        TRY(require_memory(cutter, views + starts[first], count, share, err));
        TRY(cut(cutter, views + starts[first], count, shard, group, err));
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

static status_t merge_shard(const cutter_t *cutter, const shard_entry_t *chosen, size_t shard,
                            merge_order_t *order, failure_t *err) {
    size_t count = chosen->segments_count;
    view_t *views;
    TRY(open_views(&views, cutter->workshop, chosen->segments, count, err));
    if (count == 0) {
        return STATUS_OK;
    }
    if (count == 1 && !views[0].deletions && !has_stale_codes(&views[0], &cutter->codecs)) {
        return view_check(&views[0], err);
    }
    merge_group_t group = {.sources = chosen->segments, .sources_count = count};
    TRY(require_memory(cutter, views, count, 1, err));
    TRY(cut(cutter, views, count, shard, &group, err));
    arena_push(cutter->workshop->arena, order->groups, order->groups_count, group);
    return STATUS_OK;
}

static const codec_entry_t *find_codec(const collection_entry_t *collection,
                                       const codec_entry_t *wanted) {
    for (size_t i = 0; i < collection->codecs_count; i++) {
        const codec_entry_t *codec = &collection->codecs[i];
        if (codec->digest == wanted->digest && slice_equal(codec->field, wanted->field)) {
            return codec;
        }
    }
    return NULL;
}

static void note_codecs(merge_order_t *order, const collection_entry_t *coded,
                        const collection_entry_t *stored, arena_t *arena) {
    for (size_t i = 0; i < coded->codecs_count; i++) {
        codec_entry_t codec = coded->codecs[i];
        const codec_entry_t *own = find_codec(stored, &codec);
        if (own && slice_equal(own->file.name, codec.file.name)) {
            arena_push(arena, order->assumed, order->assumed_count, codec);
        } else {
            arena_push(arena, order->trained, order->trained_count, codec);
        }
    }
}

status_t merge_prepare(merge_order_t *out, workshop_t *workshop, const snapshot_t *base,
                       const collection_entry_t *collection, const merge_plan_t *plan,
                       failure_t *err) {
    uint32_t old_shards = (uint32_t)collection->shards_count;
    merge_order_t order = {.old_shards = old_shards,
                           .shards = plan->shards ? plan->shards : old_shards};
    collection_entry_t coded = {.name = collection->name, .schema = collection->schema};
    if (plan->trains) {
        TRY(training_choose_codecs(&coded, workshop, base, NULL, NULL, err));
    } else {
        training_keep_codecs(&coded, collection, workshop->arena);
    }
    note_codecs(&order, &coded, collection, workshop->arena);
    cutter_t cutter;
    TRY(cutter_open(&cutter, workshop, &coded, order.shards, err));
    cutter.most_bytes = plan->most_bytes;
    if (order.shards != old_shards) {
        order.groups = arena_array(workshop->arena, merge_group_t, order.groups_count = 1);
        TRY(recut(&cutter, collection->shards, old_shards, order.groups, err));
    }
    for (size_t i = 0; order.shards == old_shards && i < old_shards; i++) {
        TRY(merge_shard(&cutter, &plan->chosen[i], i, &order, err));
    }
    *out = order.groups_count || order.trained_count ? order : (merge_order_t){0};
    return STATUS_OK;
}

status_t merge_split(workshop_t *workshop, collection_entry_t *addition, size_t shard_count,
                     failure_t *err) {
    cutter_t cutter;
    merge_group_t group;
    TRY(cutter_open(&cutter, workshop, addition, shard_count, err));
    TRY(recut(&cutter, addition->shards, addition->shards_count, &group, err));
    addition->shards = arena_array(workshop->arena, shard_entry_t, shard_count);
    addition->shards_count = shard_count;
    for (size_t i = 0; i < group.products_count; i++) {
        shard_entry_t *shard = &addition->shards[group.products[i].shard];
        arena_push(workshop->arena, shard->segments, shard->segments_count,
                   group.products[i].segment);
    }
    return STATUS_OK;
}

static status_t recode_segment(const cutter_t *cutter, segment_entry_t *entry, failure_t *err) {
    view_t view;
    merge_group_t group = {0};
    TRY(shelf_view(cutter->workshop->shelf, entry, &view, err));
    if (has_stale_codes(&view, &cutter->codecs)) {
        TRY(cut(cutter, &view, 1, 0, &group, err));
    }
    if (group.products_count) {
        *entry = group.products->segment;
    }
    return STATUS_OK;
}

/* Damage must not stop the writes to all else. */
static status_t unless_damage(status_t status) {
    return status == STATUS_CORRUPT ? STATUS_OK : status;
}

status_t merge_recode(workshop_t *workshop, collection_entry_t *collection, failure_t *err) {
    cutter_t cutter;
    status_t status = cutter_open(&cutter, workshop, collection, 1, err);
    for (size_t i = 0; !status && collection->codecs_count && i < collection->shards_count; i++) {
        for (size_t j = 0; j < collection->shards[i].segments_count; j++) {
            TRY(unless_damage(recode_segment(&cutter, &collection->shards[i].segments[j], err)));
        }
    }
    return unless_damage(status);
}

/* A product, and how far it has been checked against its sources. */
typedef struct {
    const segment_entry_t *entry;
    view_t view;
    uint32_t row;
} checked_t;

/* Kills the rows up to the one with this id, which is spared. With NULL, kills all that remain. */
static void kill_until(revision_t *revision, checked_t *product, const slice_t *id) {
    while (product->entry && product->row < product->entry->rows) {
        uint32_t row = product->row++;
        if (id && slice_equal(segment_id(product->view.segment, row), *id)) {
            return;
        }
        revision_kill(revision, product->entry, &product->view, row);
    }
}

/* Walks the live ids of `sources` and the products' rows together. */
static void spare_the_living(revision_t *revision, const shard_entry_t *sources,
                             const view_t *views, checked_t *products, size_t shards) {
    id_heap_t heap = {0};
    for (size_t i = 0; i < sources->segments_count; i++) {
        id_heap_add_segment(&heap, views[i].segment, i);
    }
    for (const id_cursor_t *at; (at = id_heap_least(&heap)); id_heap_step(&heap)) {
        const uint64_t *live = view_live(&views[at->run]);
        if (!live || bitset_test(live, at->row)) {
            kill_until(revision, &products[shard_of(at->id, shards)], &at->id);
        }
    }
    free(heap.items);
    for (size_t i = 0; i < shards; i++) {
        kill_until(revision, &products[i], NULL);
    }
}

static uint64_t live_rows(const shard_entry_t *shard) {
    return collection_documents(
        &(collection_entry_t){.shards = (shard_entry_t *)shard, .shards_count = 1});
}

/* `sources` are those of the group that are left, as they are now. */
static status_t carry_deaths(revision_t *revision, const merge_group_t *group,
                             const shard_entry_t *sources, size_t shards, failure_t *err) {
    workshop_t *workshop = &revision->workshop;
    checked_t *products = arena_array(workshop->arena, checked_t, shards);
    for (size_t i = 0; i < group->products_count; i++) {
        checked_t *product = &products[group->products[i].shard];
        product->entry = &group->products[i].segment;
        TRY(shelf_view(workshop->shelf, product->entry, &product->view, err));
    }
    if (live_rows(sources) == live_rows(&(shard_entry_t){group->sources, group->sources_count})) {
        return STATUS_OK;
    }
    view_t *views;
    TRY(open_views(&views, workshop, sources->segments, sources->segments_count, err));
    spare_the_living(revision, sources, views, products, shards);
    for (size_t i = 0; i < sources->segments_count; i++) {
        TRY(view_check(&views[i], err));
    }
    for (size_t i = 0; i < group->products_count; i++) {
        TRY(view_check(&products[group->products[i].shard].view, err));
    }
    return STATUS_OK;
}

/* Removes the group's sources from the collection, and returns those that it had. */
static shard_entry_t take_sources(collection_entry_t *collection, const merge_group_t *group,
                                  arena_t *arena) {
    intern_t names = {0};
    for (size_t i = 0; i < group->sources_count; i++) {
        intern_add(&names, group->sources[i].file.name);
    }
    shard_entry_t taken = {0};
    for (size_t i = 0; i < collection->shards_count; i++) {
        shard_entry_t *shard = &collection->shards[i];
        size_t kept = 0;
        for (size_t j = 0; j < shard->segments_count; j++) {
            if (intern_find(&names, shard->segments[j].file.name) == INTERN_ABSENT) {
                shard->segments[kept++] = shard->segments[j];
            } else {
                arena_push(arena, taken.segments, taken.segments_count, shard->segments[j]);
            }
        }
        shard->segments_count = kept;
    }
    intern_free(&names);
    return taken;
}

/* Takes the sources out of `collection`, and puts the products in `shards`. */
static status_t swap(revision_t *revision, collection_entry_t *collection,
                     const merge_group_t *group, shard_entry_t *shards, size_t shard_count,
                     failure_t *err) {
    arena_t *arena = revision->workshop.arena;
    shard_entry_t sources = take_sources(collection, group, arena);
    if (sources.segments_count == 0) {
        return STATUS_OK;
    }
    TRY(carry_deaths(revision, group, &sources, shard_count, err));
    for (size_t i = 0; i < group->products_count; i++) {
        shard_entry_t *shard = &shards[group->products[i].shard];
        arena_push(arena, shard->segments, shard->segments_count, group->products[i].segment);
    }
    return STATUS_OK;
}

static status_t reshard(revision_t *revision, collection_entry_t *collection,
                        const merge_order_t *order, failure_t *err) {
    shard_entry_t *shards = arena_array(revision->workshop.arena, shard_entry_t, order->shards);
    for (size_t i = 0; i < order->groups_count; i++) {
        TRY(swap(revision, collection, &order->groups[i], shards, order->shards, err));
    }
    cutter_t cutter;
    merge_group_t *latecomers = arena_array(revision->workshop.arena, merge_group_t, 1);
    TRY(cutter_open(&cutter, &revision->workshop, collection, order->shards, err));
    TRY(recut(&cutter, collection->shards, collection->shards_count, latecomers, err));
    TRY(swap(revision, collection, latecomers, shards, order->shards, err));
    collection->shards = shards;
    collection->shards_count = order->shards;
    return STATUS_OK;
}

/* An order comes from a message or from the inbox. */
static bool is_sound(const merge_order_t *order) {
    for (size_t i = 0; i < order->groups_count; i++) {
        const merge_group_t *group = &order->groups[i];
        for (size_t j = 0; j < group->products_count; j++) {
            if (group->products[j].shard >= order->shards ||
                (j && group->products[j].shard <= group->products[j - 1].shard)) {
                return false;
            }
        }
    }
    return order->shards <= LIMIT_SHARDS;
}

static status_t check_assumptions(const collection_entry_t *collection, const merge_order_t *order,
                                  failure_t *err) {
    if (!is_sound(order)) {
        return failure_set(err, STATUS_INVALID, "the shards of a merge order make no sense");
    }
    if (collection->shards_count != order->old_shards) {
        return failure_set(err, STATUS_CONFLICT,
                           "collection \"%.*s\" went from %" PRIu32 " shards to %zu during a merge",
                           SLICE_ARGS(collection->name), order->old_shards,
                           collection->shards_count);
    }
    for (size_t i = 0; i < order->trained_count; i++) {
        TRY(training_check_final(collection, &order->trained[i], true, err));
    }
    for (size_t i = 0; i < order->assumed_count; i++) {
        if (!find_codec(collection, &order->assumed[i])) {
            return failure_set(err, STATUS_CONFLICT,
                               "the codec of field \"%.*s\" changed during a merge",
                               SLICE_ARGS(order->assumed[i].field));
        }
    }
    return STATUS_OK;
}

status_t merge_apply(revision_t *revision, slice_t name, const merge_order_t *order,
                     failure_t *err) {
    collection_entry_t *collection = revision_collection(revision, name);
    if (!collection) {
        return failure_set(err, STATUS_CONFLICT, "collection \"%.*s\" went away during a merge",
                           SLICE_ARGS(name));
    }
    TRY(check_assumptions(collection, order, err));
    revision_add_codecs(
        revision, collection,
        &(collection_entry_t){.codecs = order->trained, .codecs_count = order->trained_count});
    if (order->shards != order->old_shards) {
        return reshard(revision, collection, order, err);
    }
    for (size_t i = 0; i < order->groups_count; i++) {
        TRY(swap(revision, collection, &order->groups[i], collection->shards, order->shards, err));
    }
    return STATUS_OK;
}
