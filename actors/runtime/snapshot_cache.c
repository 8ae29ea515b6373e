#include "actors/runtime/snapshot_cache.h"

#include <pthread.h>

enum { SLOTS = 32 };

typedef struct {
    snapshot_t *snapshot;
    int64_t used_ns;
    bool is_manifest_only; /* the snapshot has no file open */
} snapshot_slot_t;

struct snapshot_cache {
    pthread_mutex_t mutex;
    snapshot_slot_t slots[SLOTS];
    _Atomic uint64_t current;
};

snapshot_cache_t *snapshot_cache_new(void) {
    snapshot_cache_t *cache = zalloc(sizeof *cache);
    pthread_mutex_init(&cache->mutex, NULL);
    return cache;
}

void snapshot_cache_destroy(snapshot_cache_t **cache) {
    if (!*cache) {
        return;
    }
    for (size_t i = 0; i < SLOTS; i++) {
        snapshot_release(&(*cache)->slots[i].snapshot);
    }
    pthread_mutex_destroy(&(*cache)->mutex);
    free(*cache);
    *cache = NULL;
}

void snapshot_cache_set_current(snapshot_cache_t *cache, uint64_t version) {
    cache->current = version;
}

uint64_t snapshot_cache_current(const snapshot_cache_t *cache) {
    return cache->current;
}

static bool holds(const snapshot_slot_t *slot, uint64_t version) {
    return slot->snapshot && snapshot_manifest(slot->snapshot)->version == version;
}

static snapshot_t *borrow(snapshot_cache_t *cache, uint64_t version, bool needs_files,
                          int64_t now_ns) {
    snapshot_t *found = NULL;
    pthread_mutex_lock(&cache->mutex);
    for (snapshot_slot_t *slot = cache->slots; slot < cache->slots + SLOTS && !found; slot++) {
        if (holds(slot, version) && !(needs_files && slot->is_manifest_only)) {
            slot->used_ns = now_ns;
            found = snapshot_retain(slot->snapshot);
        }
    }
    pthread_mutex_unlock(&cache->mutex);
    return found;
}

snapshot_t *snapshot_cache_borrow(snapshot_cache_t *cache, uint64_t version, int64_t now_ns) {
    return borrow(cache, version, true, now_ns);
}

bool snapshot_cache_get_manifest(snapshot_cache_t *cache, uint64_t version, int64_t now_ns,
                                 manifest_t *out, arena_t *arena) {
    snapshot_t *snapshot = borrow(cache, version, false, now_ns);
    bool found = snapshot || version == 0;
    *out = snapshot ? manifest_copy(snapshot_manifest(snapshot), arena) : (manifest_t){0};
    snapshot_release(&snapshot);
    return found;
}

static snapshot_slot_t *slot_for(snapshot_cache_t *cache, uint64_t version) {
    snapshot_slot_t *chosen = cache->slots;
    for (snapshot_slot_t *slot = cache->slots; slot < cache->slots + SLOTS; slot++) {
        if (holds(slot, version)) {
            return slot;
        }
        if (chosen->snapshot && (!slot->snapshot || slot->used_ns < chosen->used_ns)) {
            chosen = slot;
        }
    }
    return chosen;
}

/* Snapshots are released outside the lock, since the last release unmaps files. */

static void put(snapshot_cache_t *cache, snapshot_slot_t added) {
    uint64_t version = snapshot_manifest(added.snapshot)->version;
    pthread_mutex_lock(&cache->mutex);
    snapshot_slot_t *slot = slot_for(cache, version);
    snapshot_t *displaced = added.snapshot;
    if (!added.is_manifest_only || !holds(slot, version)) {
        displaced = slot->snapshot;
        *slot = added;
    }
    pthread_mutex_unlock(&cache->mutex);
    snapshot_release(&displaced);
}

void snapshot_cache_put(snapshot_cache_t *cache, snapshot_t *snapshot, int64_t now_ns) {
    put(cache, (snapshot_slot_t){snapshot_retain(snapshot), now_ns, false});
}

void snapshot_cache_put_manifest(snapshot_cache_t *cache, const manifest_t *manifest,
                                 int64_t now_ns) {
    put(cache, (snapshot_slot_t){snapshot_of_manifest(manifest), now_ns, true});
}

bool snapshot_cache_evict(snapshot_cache_t *cache, int64_t since_ns, uint64_t kept_version) {
    snapshot_t *dropped[SLOTS] = {0};
    bool others = false;
    pthread_mutex_lock(&cache->mutex);
    for (size_t i = 0; i < SLOTS; i++) {
        snapshot_slot_t *slot = &cache->slots[i];
        if (!slot->snapshot || holds(slot, kept_version)) {
            continue;
        }
        if (slot->used_ns < since_ns) {
            dropped[i] = slot->snapshot;
            slot->snapshot = NULL;
        } else {
            others = true;
        }
    }
    pthread_mutex_unlock(&cache->mutex);
    for (size_t i = 0; i < SLOTS; i++) {
        snapshot_release(&dropped[i]);
    }
    return others;
}
