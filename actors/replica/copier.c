/* A copier is the replica's worker: it does all that may block on a disk, a store or a peer. */
#include <inttypes.h>

#include "actors/replica/inspection.h"
#include "actors/runtime/roles.h"
#include "core/index/manifest/history.h"

/* Fetching this much of a shard does not hold up a round. More is left to a backfill. */
#define INLINE_COPY_BYTES (UINT64_C(16) << 20)

typedef struct {
    role_t role;
    store_t *store;
    const char *journal;
    file_source_t *file_source;
    snapshot_cache_t *cache;
    uint64_t inline_copy_bytes;
    bool has_alerted;   /* of a shard that it cannot repair */
    bool is_mirror;     /* `store` is a mirror of another node's store */
    snapshot_t *newest; /* the newest that it has opened; the next shares its open files */
} copier_t;

/* The work on one `copy` or `backfill` request. */
typedef struct {
    copier_t *copier;
    const copy_request_t *copy;
    mirror_t mirror;
    arena_t arena;
    manifest_t manifest;
    slice_t fetched;         /* the manifest's bytes, if it had to be fetched */
    collections_t placed;    /* all collections, or on a standalone node none */
    placement_t *placements; /* these two for each of those */
    holding_t *holdings;
    bool complete;
    spares_t spares;
    failure_t prune_failure;
    failure_t damage; /* that could not be repaired */
} copy_job_t;

static bool is_standalone(const copier_t *copier) {
    return address_node(copier->role.address) == 0;
}

/* Mirrors skip versions, so only the store can show that one has expired. In an object store, an
 * old number may be that of a manifest which a fenced writer left behind. */
static status_t read_manifest(copy_job_t *job, failure_t *err) {
    const copy_request_t *copy = job->copy;
    if (job->copier->store->leases_lapse && copy->version < copy->known.version) {
        return history_read(&job->manifest, job->copier->store, copy->version, &job->arena, err);
    }
    mirror_t manifests = job->mirror;
    manifests.file_source = job->copier->is_mirror ? manifests.file_source : NULL;
    status_t status = mirror_read_manifest(&manifests, copy->version, &job->manifest, &job->fetched,
                                           &job->arena, err);
    bool store_was_asked = !job->copier->is_mirror;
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

static status_t begin(copy_job_t *job, failure_t *err) {
    const copy_request_t *copy = job->copy;
    const manifest_t *manifest = &job->manifest;
    TRY(read_manifest(job, err));
    lineage_t found = lineage_of(manifest);
    TRY(job->copier->is_mirror ? inspect_ancestry(&job->mirror, &found, &copy->known, err)
                               : lineage_check(job->copier->store, &found, &copy->known, err));
    if (!is_standalone(job->copier)) {
        job->placed = manifest_collections(manifest, &job->arena);
    }
    job->placements = arena_array(&job->arena, placement_t, job->placed.count);
    job->holdings = arena_array(&job->arena, holding_t, job->placed.count);
    for (size_t i = 0; i < job->placed.count; i++) {
        const collection_entry_t *collection = job->placed.items[i];
        job->placements[i] = placement_of(&copy->membership, collection->name,
                                          collection->shards_count, &job->arena);
        job->holdings[i] = (holding_t){.collection = collection->name,
                                       .shard_count = (uint32_t)collection->shards_count};
    }
    return STATUS_OK;
}

/* Internal collections, such as the tokens, are placed too, so that a rebuilt store has them. */
static bool is_placed(const copy_job_t *job, size_t collection, uint32_t shard) {
    return placement_has(&job->placements[collection], shard,
                         address_node(job->copier->role.address));
}

static status_t backfill(copy_job_t *job, failure_t *err) {
    for (size_t i = 0; i < job->placed.count; i++) {
        const collection_entry_t *collection = job->placed.items[i];
        for (uint32_t shard = 0; shard < collection->shards_count; shard++) {
            TRY(is_placed(job, i, shard) ? mirror_fetch(&job->mirror, collection, shard, err)
                                         : STATUS_OK);
        }
    }
    return STATUS_OK;
}

static status_t take_shards(copy_job_t *job, size_t number, failure_t *err) {
    const copy_request_t *copy = job->copy;
    const collection_entry_t *collection = job->placed.items[number];
    const holding_t *held =
        holding_find(copy->held, copy->held_count, collection->name, collection->shards_count);
    holding_t *holding = &job->holdings[number];
    for (uint32_t shard = 0; shard < collection->shards_count; shard++) {
        bool placed = is_placed(job, number, shard);
        bool kept = held ? holding_has(held, shard) : placed;
        bool taken = (kept && copy->keep_held) ||
                     ((kept || placed) && mirror_missing_bytes(&job->mirror, collection, shard) <=
                                              job->copier->inline_copy_bytes);
        /* A node that has the store fetches nothing here: opening the snapshot does, if needed. */
        if (taken && job->copier->is_mirror && mirror_fetch(&job->mirror, collection, shard, err)) {
            TRY(copy->allow_partial ? STATUS_OK : failure_code(err));
            taken = false;
        }
        if (taken) {
            arena_push(&job->arena, holding->shards, holding->shards_count, shard);
        }
        job->complete &= taken || !placed;
    }
    return STATUS_OK;
}

static const holding_t *spares_of(const copy_job_t *job, const collection_entry_t *collection) {
    const spares_t *spares = &job->copy->spares;
    return holding_find(spares->shards, spares->shards_count, collection->name,
                        collection->shards_count);
}

static status_t fetch_spares(copy_job_t *job, const intern_t *older_files, failure_t *err) {
    for (size_t i = 0; i < job->placed.count; i++) {
        const collection_entry_t *collection = job->placed.items[i];
        const holding_t *asked = spares_of(job, collection);
        for (size_t j = 0; asked && j < asked->shards_count; j++) {
            TRY(asked->shards[j] < collection->shards_count
                    ? mirror_fetch_except(&job->mirror, collection, asked->shards[j], older_files,
                                          err)
                    : STATUS_OK);
        }
        if (asked) {
            arena_push(&job->arena, job->spares.shards, job->spares.shards_count, *asked);
        }
    }
    return STATUS_OK;
}

/* If the version `since` has been cleaned up, no file is known to be older, and all are fetched. */
static status_t take_spares(copy_job_t *job, failure_t *err) {
    const spares_t *asked = &job->copy->spares;
    if (asked->node != address_node(job->copier->role.address) || asked->shards_count == 0) {
        return STATUS_OK;
    }
    manifest_t older;
    slice_t bytes;
    status_t status =
        mirror_read_manifest(&job->mirror, MINIMUM(asked->since, job->manifest.version), &older,
                             &bytes, &job->arena, err);
    if (status && status != STATUS_EXPIRED) {
        return status;
    }
    intern_t older_files = {0};
    if (!status) {
        manifest_files(&older, &older_files);
    }
    job->spares.since = asked->since;
    status = fetch_spares(job, &older_files, err);
    intern_free(&older_files);
    return status;
}

static const holding_t *holding_of(const copy_job_t *job, const collection_entry_t *collection) {
    return holding_find(job->holdings, job->placed.count, collection->name,
                        collection->shards_count);
}

typedef struct {
    scope_t scope;
    const copy_job_t *job;
} job_scope_t;

static bool is_taken(const scope_t *scope, const collection_entry_t *collection, uint32_t shard) {
    return holding_has(holding_of(((const job_scope_t *)scope)->job, collection), shard);
}

/* Which shards pruning keeps. It keeps all of a collection that was since dropped or resharded. */
static bool is_wanted(const scope_t *scope, const collection_entry_t *collection, uint32_t shard) {
    const copy_job_t *job = ((const job_scope_t *)scope)->job;
    const holding_t *holding = holding_of(job, collection);
    return !holding || holding_has(holding, shard) ||
           holding_has(spares_of(job, collection), shard) ||
           is_placed(job, (size_t)(holding - job->holdings), shard);
}

static bool is_intact(const snapshot_t *snapshot, const collection_entry_t *collection,
                      uint32_t shard) {
    const view_t *views;
    failure_t damage;
    bool intact = !snapshot_shard(snapshot, collection, shard, &views, &damage);
    for (size_t i = 0; intact && i < collection->shards[shard].segments_count; i++) {
        intact = !view_check(&views[i], &damage);
    }
    return intact;
}

static bool has_every_shard(const copier_t *copier) {
    return is_standalone(copier) || (copier->store->is_local && !copier->is_mirror);
}

/* Returns whether it repaired any shard. Queries of one that stays damaged fail, and name it. */
static bool repair(copy_job_t *job, const snapshot_t *snapshot) {
    collections_t damaged = snapshot_damaged_collections(snapshot, &job->arena);
    bool repaired = false;
    for (size_t i = 0; i < damaged.count; i++) {
        const collection_entry_t *collection = damaged.items[i];
        for (uint32_t shard = 0; shard < collection->shards_count; shard++) {
            failure_t failure;
            bool is_here =
                has_every_shard(job->copier) || holding_has(holding_of(job, collection), shard);
            if (!is_here || is_intact(snapshot, collection, shard)) {
                continue;
            }
            if (mirror_repair(&job->mirror, collection, shard, &failure)) {
                job->damage = failure;
                failure_prefix(&job->damage, "mend shard %" PRIu32 " of collection \"%.*s\"", shard,
                               SLICE_ARGS(collection->name));
            } else {
                repaired = true;
            }
        }
    }
    return repaired;
}

static status_t copy_version(copy_job_t *job, int64_t now_ns, failure_t *err) {
    copier_t *copier = job->copier;
    const manifest_t *manifest = &job->manifest;
    if (job->copy->manifest_only) {
        snapshot_cache_put_manifest(copier->cache, manifest, now_ns);
        return STATUS_OK;
    }
    job->complete = true;
    for (size_t i = 0; i < job->placed.count; i++) {
        TRY(take_shards(job, i, err));
    }
    TRY(take_spares(job, err));
    TRY(mirror_store_manifest(&job->mirror, manifest->version, job->fetched, err));
    bool has_other_copy = copier->file_source || !copier->store->is_local;
    if (job->copy->repair && copier->newest && has_other_copy) {
        repair(job, copier->newest);
    }
    /* The node with a directory store opens every shard, to serve those that others still fetch. */
    job_scope_t taken = {{is_taken}, job};
    const scope_t *scope = has_every_shard(copier) ? NULL : &taken.scope;
    snapshot_t *snapshot;
    TRY(snapshot_open_version(&snapshot, copier->store, manifest->version, scope, copier->newest,
                              err));
    if (has_other_copy && repair(job, snapshot)) {
        snapshot_release(&snapshot);
        TRY(snapshot_open_version(&snapshot, copier->store, manifest->version, scope,
                                  copier->newest, err));
    }
    snapshot_cache_put(copier->cache, snapshot, now_ns);
    if (!copier->newest || snapshot_manifest(copier->newest)->version <= manifest->version) {
        snapshot_release(&copier->newest);
        copier->newest = snapshot_retain(snapshot);
    }
    snapshot_release(&snapshot);
    /* A process reads each checkpoint once, so no query would meet damage in one. */
    failure_t failure;
    if (job->copy->prune && (mirror_prune(&job->mirror, job->copy->oldest,
                                          &(job_scope_t){{is_wanted}, job}.scope, &failure) ||
                             mirror_repair_checkpoints(&job->mirror, manifest, &failure))) {
        job->prune_failure = failure;
    }
    return STATUS_OK;
}

static void run_job(copier_t *copier, const message_t *message, outbox_t *outbox) {
    const copy_request_t *copy = &message->copy;
    copy_job_t job = {
        .copier = copier,
        .copy = copy,
        .mirror = {copier->store, copier->file_source, copy->sources, copy->sources_count}};
    failure_t failure;
    bool failed = begin(&job, &failure) || (message->type == MESSAGE_backfill
                                                ? backfill(&job, &failure)
                                                : copy_version(&job, outbox->now_ns, &failure));
    bool is_newest = !failed && message->type == MESSAGE_copy && !copy->manifest_only &&
                     snapshot_manifest(copier->newest)->version == copy->version;
    if (is_newest && (job.damage.code || copier->has_alerted)) {
        outbox_send(outbox, MESSAGE(alert, message->from, 0, SLICE("copy"), {0}, job.damage));
        copier->has_alerted = job.damage.code;
    }
    outbox_send(outbox,
                failed ? MESSAGE(copied, message->from, message->id, .failure = failure)
                       : MESSAGE(copied, message->from, message->id,
                                 .lineage = lineage_of(&job.manifest), .holdings = job.holdings,
                                 .holdings_count = job.placed.count, .complete = job.complete,
                                 .spares = job.spares, .is_damaged = job.damage.code,
                                 .pruned = copy->prune, .prune_failure = job.prune_failure));
    arena_free(&job.arena);
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    copier_t *copier = (copier_t *)role;
    if (message->type == MESSAGE_poll_store) {
        arena_t arena = {0};
        message_t reply = {.type = MESSAGE_store_polled, .to = message->from};
        reply.store_polled = copier->is_mirror ? inspect_mirror(copier->store, &arena)
                                               : inspect_store(copier->store, copier->journal,
                                                               &message->poll_store, &arena);
        outbox_send(outbox, &reply);
        arena_free(&arena);
    } else if (message->type == MESSAGE_record) {
        message_t *reply = MESSAGE(recorded, message->from, message->id, .version = 0);
        if (!journal_write(&message->record, copier->journal, &reply->recorded.failure)) {
            reply->recorded.version = message->record.lineage.version;
        }
        outbox_send(outbox, reply);
    } else if (message->type == MESSAGE_copy || message->type == MESSAGE_backfill) {
        run_job(copier, message, outbox);
    }
}

static void destroy(role_t *role) {
    snapshot_release(&((copier_t *)role)->newest);
    free(role);
}

role_t *copier_new(const role_setup_t *setup, uint32_t index) {
    copier_t *copier = zalloc(sizeof *copier);
    copier->role =
        (role_t){address_of(setup->node, ACTOR_COPIER, index), receive, role_idle, destroy};
    copier->store = setup->store;
    copier->journal = setup->journal;
    copier->file_source = setup->file_source;
    copier->cache = setup->cache;
    copier->inline_copy_bytes =
        setup->inline_copy_bytes ? setup->inline_copy_bytes : INLINE_COPY_BYTES;
    copier->is_mirror = !membership_find(setup->membership, setup->node)->has_store;
    return &copier->role;
}
