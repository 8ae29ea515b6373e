#include "actors/runtime/snapshot_cache.h"

#include <pthread.h>

enum { PLACES = 32 };

typedef struct {
    snapshot_t *snapshot;
    int64_t used_ns;
} place_t;

struct snapshot_cache {
    pthread_mutex_t mutex;
    place_t places[PLACES];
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
    for (size_t i = 0; i < PLACES; i++) {
        snapshot_release(&(*cache)->places[i].snapshot);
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

static bool holds(const place_t *place, uint64_t version) {
    return place->snapshot && snapshot_manifest(place->snapshot)->version == version;
}

snapshot_t *snapshot_cache_borrow(snapshot_cache_t *cache, uint64_t version, int64_t now_ns) {
    snapshot_t *found = NULL;
    pthread_mutex_lock(&cache->mutex);
    for (place_t *place = cache->places; place < cache->places + PLACES && !found; place++) {
        if (holds(place, version)) {
            place->used_ns = now_ns;
            found = snapshot_retain(place->snapshot);
        }
    }
    pthread_mutex_unlock(&cache->mutex);
    return found;
}

static place_t *place_for(snapshot_cache_t *cache, uint64_t version) {
    place_t *chosen = cache->places;
    for (place_t *place = cache->places; place < cache->places + PLACES; place++) {
        if (holds(place, version)) {
            return place;
        }
        if (chosen->snapshot && (!place->snapshot || place->used_ns < chosen->used_ns)) {
            chosen = place;
        }
    }
    return chosen;
}

/* Snapshots are released outside the lock, since the last release unmaps files. */

void snapshot_cache_put(snapshot_cache_t *cache, snapshot_t *snapshot, int64_t now_ns) {
    pthread_mutex_lock(&cache->mutex);
    place_t *place = place_for(cache, snapshot_manifest(snapshot)->version);
    snapshot_t *displaced = place->snapshot;
    *place = (place_t){snapshot_retain(snapshot), now_ns};
    pthread_mutex_unlock(&cache->mutex);
    snapshot_release(&displaced);
}

bool snapshot_cache_evict(snapshot_cache_t *cache, int64_t since_ns, uint64_t kept_version) {
    snapshot_t *dropped[PLACES] = {0};
    bool others = false;
    pthread_mutex_lock(&cache->mutex);
    for (size_t i = 0; i < PLACES; i++) {
        place_t *place = &cache->places[i];
        if (!place->snapshot || holds(place, kept_version)) {
            continue;
        }
        if (place->used_ns < since_ns) {
            dropped[i] = place->snapshot;
            place->snapshot = NULL;
        } else {
            others = true;
        }
    }
    pthread_mutex_unlock(&cache->mutex);
    for (size_t i = 0; i < PLACES; i++) {
        snapshot_release(&dropped[i]);
    }
    return others;
}
