/* The replica's worker: it does all that may wait on a disk, a store or another node. */
#include <inttypes.h>

#include "actors/replica/inspection.h"
#include "actors/runtime/roles.h"

/* So little that fetching it holds up no round. */
#define LITTLE_BYTES (UINT64_C(16) << 20)

typedef struct {
    role_t role;
    store_t *store;
    const char *journal;
    file_source_t *file_source;
    snapshot_cache_t *cache;
    uint64_t inline_copy_bytes;
    bool has_alerted;   /* of a shard that it cannot repair */
    bool is_mirror;     /* of a store that another node has */
    snapshot_t *newest; /* that it has opened, whose files the next will share */
} copier_t;

/* One request to copy or to stock. */
typedef struct {
    copier_t *copier;
    const copy_t *copy;
    mirror_t mirror;
    arena_t arena;
    manifest_t manifest;
    slice_t fetched;         /* its file, if the store lacks it */
    placement_t *placements; /* these two for each collection */
    holding_t *holdings;
    bool complete;
    spares_t spares;
    failure_t tidy_failure;
    failure_t damage; /* that could not be mended */
} work_order_t;

/* Mirrors skip versions, so only the store can show that one has expired. */
static status_t read_manifest(work_order_t *order, failure_t *err) {
    const copy_t *copy = order->copy;
    mirror_t manifests = order->mirror;
    manifests.file_source = order->copier->is_mirror ? manifests.file_source : NULL;
    status_t status = mirror_read_manifest(&manifests, copy->version, &order->manifest,
                                           &order->fetched, &order->arena, err);
    bool store_was_asked = !order->copier->is_mirror;
    for (size_t i = 0; i < copy->sources_count; i++) {
        store_was_asked |= membership_find(&copy->membership, copy->sources[i])->has_store;
    }
    if (status == STATUS_EXPIRED && !store_was_asked) {
        return failure_set(err, STATUS_UNAVAILABLE,
                           "no live node has version %" PRIu64 ", and the store's is not live",
                           copy->version);
    }
    return status;
}

static status_t begin(work_order_t *order, failure_t *err) {
    const copy_t *copy = order->copy;
    const manifest_t *manifest = &order->manifest;
    TRY(read_manifest(order, err));
    lineage_t found = lineage_of(manifest);
    TRY(order->copier->is_mirror ? inspect_ancestry(&order->mirror, &found, &copy->known, err)
                                 : lineage_check(order->copier->store, &found, &copy->known, err));
    order->placements = arena_array(&order->arena, placement_t, manifest->collections_count);
    order->holdings = arena_array(&order->arena, holding_t, manifest->collections_count);
    for (size_t i = 0; i < manifest->collections_count; i++) {
        const collection_entry_t *collection = &manifest->collections[i];
        order->placements[i] = placement_of(&copy->membership, collection->name,
                                            collection->shards_count, &order->arena);
        order->holdings[i] = (holding_t){.collection = collection->name,
                                         .shard_count = (uint32_t)collection->shards_count};
    }
    return STATUS_OK;
}

/* Collections that users cannot name are the ingestor's own. They are mirrored like any other, so
 * that a store which is rebuilt has them. */
static bool is_placed(const work_order_t *order, size_t collection, uint32_t shard) {
    return placement_has(&order->placements[collection], shard,
                         address_node(order->copier->role.address));
}

static status_t backfill(work_order_t *order, failure_t *err) {
    for (size_t i = 0; i < order->manifest.collections_count; i++) {
        const collection_entry_t *collection = &order->manifest.collections[i];
        for (uint32_t shard = 0; shard < collection->shards_count; shard++) {
            TRY(is_placed(order, i, shard) ? mirror_fetch(&order->mirror, collection, shard, err)
                                           : STATUS_OK);
        }
    }
    return STATUS_OK;
}

static status_t take_shards(work_order_t *order, size_t number, failure_t *err) {
    const copy_t *copy = order->copy;
    const collection_entry_t *collection = &order->manifest.collections[number];
    const holding_t *keep =
        holding_find(copy->keep, copy->keep_count, collection->name, collection->shards_count);
    holding_t *holding = &order->holdings[number];
    for (uint32_t shard = 0; shard < collection->shards_count; shard++) {
        bool placed = is_placed(order, number, shard);
        bool kept = keep ? holding_has(keep, shard) : placed;
        bool taken = (kept && copy->in_step) ||
                     ((kept || placed) && mirror_missing_bytes(&order->mirror, collection, shard) <=
                                              order->copier->inline_copy_bytes);
        /* A store's own files are fetched, if at all, as they are opened. */
        if (taken && order->copier->is_mirror &&
            mirror_fetch(&order->mirror, collection, shard, err)) {
            TRY(copy->partial ? STATUS_OK : failure_code(err));
            taken = false;
        }
        if (taken) {
            arena_push(&order->arena, holding->shards, holding->shards_count, shard);
        }
        order->complete &= taken || !placed;
    }
    return STATUS_OK;
}

static const holding_t *spares_of(const work_order_t *order, const collection_entry_t *collection) {
    const spares_t *spares = &order->copy->spares;
    return holding_find(spares->shards, spares->shards_count, collection->name,
                        collection->shards_count);
}

static status_t fetch_spares(work_order_t *order, const intern_t *older_files, failure_t *err) {
    for (size_t i = 0; i < order->manifest.collections_count; i++) {
        const collection_entry_t *collection = &order->manifest.collections[i];
        const holding_t *asked = spares_of(order, collection);
        for (size_t j = 0; asked && j < asked->shards_count; j++) {
            TRY(asked->shards[j] < collection->shards_count
                    ? mirror_fetch_except(&order->mirror, collection, asked->shards[j], older_files,
                                          err)
                    : STATUS_OK);
        }
        if (asked) {
            arena_push(&order->arena, order->spares.shards, order->spares.shards_count, *asked);
        }
    }
    return STATUS_OK;
}

/* If the version `since` has been cleaned up, no file is known to be older, and all are fetched. */
static status_t take_spares(work_order_t *order, failure_t *err) {
    const spares_t *asked = &order->copy->spares;
    if (asked->node != address_node(order->copier->role.address) || asked->shards_count == 0) {
        return STATUS_OK;
    }
    manifest_t older;
    slice_t bytes;
    status_t status =
        mirror_read_manifest(&order->mirror, MINIMUM(asked->since, order->manifest.version), &older,
                             &bytes, &order->arena, err);
    if (status && status != STATUS_EXPIRED) {
        return status;
    }
    intern_t older_files = {0};
    if (!status) {
        manifest_files(&older, &older_files);
    }
    order->spares.since = asked->since;
    status = fetch_spares(order, &older_files, err);
    intern_free(&older_files);
    return status;
}

static const holding_t *holding_of(const work_order_t *order,
                                   const collection_entry_t *collection) {
    return holding_find(order->holdings, order->manifest.collections_count, collection->name,
                        collection->shards_count);
}

typedef struct {
    scope_t scope;
    const work_order_t *order;
} order_scope_t;

static bool is_taken(const scope_t *scope, const collection_entry_t *collection, uint32_t shard) {
    return holding_has(holding_of(((const order_scope_t *)scope)->order, collection), shard);
}

/* An earlier version may have a collection that this one lacks, or has resharded. */
static bool is_wanted(const scope_t *scope, const collection_entry_t *collection, uint32_t shard) {
    const work_order_t *order = ((const order_scope_t *)scope)->order;
    const holding_t *holding = holding_of(order, collection);
    return !holding || holding_has(holding, shard) ||
           holding_has(spares_of(order, collection), shard) ||
           is_placed(order, (size_t)(holding - order->holdings), shard);
}

static bool is_sound(const snapshot_t *snapshot, const collection_entry_t *collection,
                     uint32_t shard) {
    const view_t *views;
    failure_t damage;
    bool sound = !snapshot_shard(snapshot, collection, shard, &views, &damage);
    for (size_t i = 0; sound && i < collection->shards[shard].segments_count; i++) {
        sound = !view_check(&views[i], &damage);
    }
    return sound;
}

static bool has_every_shard(const copier_t *copier) {
    return copier->store->is_local && !copier->is_mirror;
}

/* Says whether any shard was mended. One that cannot be goes on failing its queries, by name. */
static bool repair(work_order_t *order, const snapshot_t *snapshot) {
    const manifest_t *manifest = snapshot_manifest(snapshot);
    bool mended = false;
    for (size_t i = 0; i < manifest->collections_count; i++) {
        const collection_entry_t *collection = &manifest->collections[i];
        for (uint32_t shard = 0; shard < collection->shards_count; shard++) {
            failure_t failure;
            bool is_here =
                has_every_shard(order->copier) || holding_has(holding_of(order, collection), shard);
            if (!is_here || is_sound(snapshot, collection, shard)) {
                continue;
            }
            if (mirror_repair(&order->mirror, collection, shard, &failure)) {
                order->damage = failure;
                failure_prefix(&order->damage, "mend shard %" PRIu32 " of collection \"%.*s\"",
                               shard, SLICE_ARGS(collection->name));
            } else {
                mended = true;
            }
        }
    }
    return mended;
}

static status_t copy_version(work_order_t *order, int64_t now_ns, failure_t *err) {
    copier_t *copier = order->copier;
    const manifest_t *manifest = &order->manifest;
    if (order->copy->bare) {
        return STATUS_OK;
    }
    order->complete = true;
    for (size_t i = 0; i < manifest->collections_count; i++) {
        TRY(take_shards(order, i, err));
    }
    TRY(take_spares(order, err));
    TRY(mirror_store_manifest(&order->mirror, manifest->version, order->fetched, err));
    bool has_other_copy = copier->file_source || !copier->store->is_local;
    if (order->copy->repair && copier->newest && has_other_copy) {
        repair(order, copier->newest);
    }
    /* A directory store's node opens every shard, to stand in for copies that are on their way. */
    order_scope_t taken = {{is_taken}, order};
    const scope_t *scope = has_every_shard(copier) ? NULL : &taken.scope;
    snapshot_t *snapshot;
    TRY(snapshot_open_part(&snapshot, copier->store, manifest->version, scope, copier->newest,
                           err));
    if (has_other_copy && repair(order, snapshot)) {
        snapshot_release(&snapshot);
        TRY(snapshot_open_part(&snapshot, copier->store, manifest->version, scope, copier->newest,
                               err));
    }
    snapshot_cache_put(copier->cache, snapshot, now_ns);
    if (!copier->newest || snapshot_manifest(copier->newest)->version <= manifest->version) {
        snapshot_release(&copier->newest);
        copier->newest = snapshot_retain(snapshot);
    }
    snapshot_release(&snapshot);
    if (order->copy->tidy) {
        order->tidy_failure.code =
            mirror_prune(&order->mirror, order->copy->oldest,
                         &(order_scope_t){{is_wanted}, order}.scope, &order->tidy_failure);
    }
    return STATUS_OK;
}

static void carry_out(copier_t *copier, const message_t *message, outbox_t *outbox) {
    const copy_t *copy = &message->copy;
    work_order_t order = {
        .copier = copier,
        .copy = copy,
        .mirror = {copier->store, copier->file_source, copy->sources, copy->sources_count}};
    failure_t failure;
    bool failed = begin(&order, &failure) || (message->type == MESSAGE_backfill
                                                  ? backfill(&order, &failure)
                                                  : copy_version(&order, outbox->now_ns, &failure));
    bool is_newest = !failed && message->type == MESSAGE_copy && !copy->bare &&
                     snapshot_manifest(copier->newest)->version == copy->version;
    if (is_newest && (order.damage.code || copier->has_alerted)) {
        outbox_send(outbox, MESSAGE(alert, message->from, 0, SLICE("copy"), {0}, order.damage));
        copier->has_alerted = order.damage.code;
    }
    outbox_send(outbox, failed ? MESSAGE(copied, message->from, message->id, .failure = failure)
                               : MESSAGE(copied, message->from, message->id,
                                         .manifest = order.manifest, .holdings = order.holdings,
                                         .holdings_count = order.manifest.collections_count,
                                         .complete = order.complete, .spares = order.spares,
                                         .is_damaged = order.damage.code, .tidied = copy->tidy,
                                         .tidy_failure = order.tidy_failure));
    arena_free(&order.arena);
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    copier_t *copier = (copier_t *)role;
    if (message->type == MESSAGE_poll_store) {
        arena_t arena = {0};
        store_polled_t store_polled =
            copier->is_mirror
                ? inspect_mirror(copier->store, &arena)
                : inspect_store(copier->store, copier->journal, &message->poll_store, &arena);
        outbox_send(outbox, &(message_t){.type = MESSAGE_store_polled,
                                         .to = message->from,
                                         .store_polled = store_polled});
        arena_free(&arena);
    } else if (message->type == MESSAGE_record) {
        message_t *reply = MESSAGE(recorded, message->from, message->id, .version = 0);
        if (!journal_write(&message->record, copier->journal, &reply->recorded.failure)) {
            reply->recorded.version = message->record.lineage.version;
        }
        outbox_send(outbox, reply);
    } else if (message->type == MESSAGE_copy || message->type == MESSAGE_backfill) {
        carry_out(copier, message, outbox);
    }
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    (void)role, (void)outbox;
    return NEVER_NS;
}

static void destroy(role_t *role) {
    snapshot_release(&((copier_t *)role)->newest);
    free(role);
}

role_t *copier_new(const role_setup_t *setup, uint32_t index) {
    copier_t *copier = zalloc(sizeof *copier);
    copier->role =
        (role_t){address_of(setup->node, ACTOR_COPIER, index), receive, advance, destroy};
    copier->store = setup->store;
    copier->journal = setup->journal;
    copier->file_source = setup->file_source;
    copier->cache = setup->cache;
    copier->inline_copy_bytes = setup->inline_copy_bytes ? setup->inline_copy_bytes : LITTLE_BYTES;
    copier->is_mirror = !membership_find(setup->membership, setup->node)->has_store;
    return &copier->role;
}
