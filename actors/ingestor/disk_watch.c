#include "actors/ingestor/disk_watch.h"

#include "core/index/maintain/cleanup.h"
#include "core/io/store/space.h"

#define INTERVAL_NS SECOND_NS
#define SHORT_INTERVAL_NS (200 * MILLISECOND_NS)
/* While no version is added, little more can be cleaned up. */
#define RECLAIM_INTERVAL_NS (30 * SECOND_NS)

disk_watch_t disk_watch_of(const role_setup_t *setup, address_t worker) {
    return (disk_watch_t){.store = setup->store,
                          .address = worker,
                          .is_server = setup->is_server,
                          .alerts.replica = address_sibling(worker, ACTOR_REPLICA),
                          .due_ns = setup->is_server ? INT64_MIN : NEVER_NS,
                          .next_reclaim_ns = INT64_MIN};
}

void disk_watch_free(disk_watch_t *watch) {
    alerts_free(&watch->alerts);
}

/* A server with space to spare checks often enough without this. */
void disk_watch_note_commit(disk_watch_t *watch) {
    if (!watch->is_server || space_is_tight(store_space(watch->store))) {
        watch->due_ns = INT64_MIN;
    }
}

void disk_watch_note_refusal(disk_watch_t *watch) {
    watch->refused = watch->suspect = true;
    watch->due_ns = INT64_MIN;
}

static bool is_full(disk_watch_t *watch, failure_t *cause) {
    if (store_require_space(watch->store, SPACE_TO_START, 0, cause)) {
        return true;
    }
    watch->suspect =
        watch->suspect && store_probe_space(watch->store, cause) && failure_is_disk_full(cause);
    return watch->suspect;
}

/* Removes old versions in steps, so that cursors are ended only if they must be. How much space a
 * refused write needs is not known, so after a refusal all old versions go. */
static status_t clean_up(disk_watch_t *watch, failure_t *err) {
    const retention_t steps[] = {
        DEFAULT_RETENTION, {.versions = 2, .seconds = 60}, {.versions = 1}};
    for (size_t i = 0; i < COUNT_OF(steps) && (watch->refused || is_full(watch, err)); i++) {
        cleaned_t cleaned;
        TRY(cleanup_store(watch->store, steps[i], &cleaned, err));
    }
    return STATUS_OK;
}

/* A removed file keeps its space while it is open, so the workers then refresh their snapshots. */
static void reclaim(disk_watch_t *watch, alerts_t *maintenance_alerts, outbox_t *outbox) {
    uint64_t version = watch->reclaimed_version;
    failure_t failure;
    if (!manifest_find_newest(watch->store, version, &version, &failure) &&
        version == watch->reclaimed_version && outbox->now_ns < watch->next_reclaim_ns) {
        return;
    }
    watch->reclaimed_version = version;
    watch->next_reclaim_ns = outbox->now_ns + RECLAIM_INTERVAL_NS;
    if (clean_up(watch, &failure)) {
        alerts_raise(maintenance_alerts, TASK_CLEANUP, SLICE(""), &failure, outbox);
        watch->next_reclaim_ns = outbox->now_ns + INTERVAL_NS;
    }
    outbox_send(outbox, MESSAGE(merge_due, address_sibling(watch->address, ACTOR_INGESTOR), 0,
                                .body = {0}));
    outbox_send(outbox, MESSAGE(merge_due, address_sibling(watch->address, ACTOR_COMMITTER), 0,
                                .body = {0}));
}

/* An upper bound on what a delete writes: a manifest, a checkpoint and files of deletions. A disk
 * may hold many databases that no server has open, so each reserves only what it can use. */
static uint64_t estimate_delete_bytes(store_t *store) {
    enum { LEAST_BYTES = 64 << 10, SEGMENT_BYTES = 8 << 10, SEGMENT_SHARE = 4 };
    arena_t arena = {0};
    uint64_t version;
    manifest_t manifest;
    failure_t failure;
    bool is_read = !manifest_find_newest(store, 0, &version, &failure) &&
                   !manifest_read(&manifest, store, version, &arena, &failure);
    uint64_t bytes = LEAST_BYTES;
    collections_t all = is_read ? manifest_collections(&manifest, &arena) : (collections_t){0};
    for (size_t i = 0; i < all.count; i++) {
        const collection_entry_t *collection = all.items[i];
        for (size_t j = 0; j < collection->shards_count; j++) {
            const shard_entry_t *shard = &collection->shards[j];
            for (size_t k = 0; k < shard->segments_count; k++) {
                bytes += SEGMENT_BYTES + shard->segments[k].file.stamp.size / SEGMENT_SHARE;
            }
        }
    }
    arena_free(&arena);
    return bytes;
}

/* With an object store, cleaning up would free no space on the full disk, so it is skipped. */
int64_t disk_watch_advance(disk_watch_t *watch, alerts_t *maintenance_alerts, outbox_t *outbox) {
    if (outbox->now_ns < watch->due_ns) {
        return watch->due_ns;
    }
    failure_t cause;
    bool full = is_full(watch, &cause);
    if ((full || watch->refused) && watch->store->methods->space) {
        reclaim(watch, maintenance_alerts, outbox);
        full = is_full(watch, &cause);
    }
    watch->refused = false;
    if (full) {
        alerts_raise(&watch->alerts, TASK_DISK, SLICE(""), &cause, outbox);
        return watch->due_ns = outbox->now_ns + SHORT_INTERVAL_NS;
    }
    alerts_clear(&watch->alerts, TASK_DISK, SLICE(""), outbox);
    if (watch->is_server) {
        store_hold_reserve(watch->store, UINT64_MAX);
    } else if (space_is_tight(store_space(watch->store))) {
        store_hold_reserve(watch->store, estimate_delete_bytes(watch->store));
    }
    return watch->due_ns = watch->is_server ? outbox->now_ns + INTERVAL_NS : NEVER_NS;
}

void disk_watch_report(address_t sender, const failure_t *failure, outbox_t *outbox) {
    if (failure_is_disk_full(failure)) {
        address_t worker = address_of(address_node(sender), ACTOR_MAINTENANCE, MAINTENANCE_SMALL);
        outbox_send(outbox, MESSAGE(reclaim, worker, 0, .failure = *failure));
    }
}
