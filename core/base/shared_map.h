/* A persistent map from byte strings to reference-counted items: changing a map leaves its other
 * holders' view as it was, and shares with them all that did not change. So a copy costs nothing,
 * and a change or a comparison costs about as much as differs. NULL is the empty map. Any thread
 * may read, retain or release a map. */
#pragma once

#include <stdatomic.h>

#include "core/base/arena.h"

/* The first member of each kind of item. */
typedef struct shared_item {
    atomic_size_t references;
    slice_t key;
    void (*destroy)(struct shared_item *item);
} shared_item_t;

typedef struct shared_map shared_map_t;

shared_map_t *shared_map_retain(shared_map_t *map);
void shared_map_release(shared_map_t **map);
/* Hands the caller's reference over to the arena, and returns the map. */
shared_map_t *shared_map_keep_in(shared_map_t *map, arena_t *arena);

/* NULL if there is none. The item lasts as long as the map. */
shared_item_t *shared_map_get(const shared_map_t *map, slice_t key);
/* Each replaces the caller's reference with one to the changed map. The map takes a reference of
 * its own to the item. */
void shared_map_put(shared_map_t **map, shared_item_t *item);
void shared_map_remove(shared_map_t **map, slice_t key);

/* Lists in byte order the keys for which the maps do not hold the very same item, and returns their
 * count. With an empty map for one, those are all the keys of the other. */
size_t shared_map_differences(const shared_map_t *a, const shared_map_t *b, slice_t **keys,
                              arena_t *arena);
