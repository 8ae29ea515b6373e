/* A hash trie of fixed depth: two levels of 64 branches, and then leaves that list their items. A
 * change copies the nodes on its path, except those that only this map holds. */
#include "core/base/shared_map.h"

#include "core/base/hash.h"
#include "core/base/memory.h"

enum { BRANCH_BITS = 6, BRANCHES = 1 << BRANCH_BITS, LEAF_DEPTH = 2 };

struct shared_map {
    atomic_size_t references;
    shared_map_t **branches; /* NULL in a leaf */
    LIST(shared_item_t *) items;
};

static void release_item(shared_item_t *item) {
    if (atomic_fetch_sub(&item->references, 1) == 1) {
        item->destroy(item);
    }
}

shared_map_t *shared_map_retain(shared_map_t *map) {
    if (map) {
        atomic_fetch_add(&map->references, 1);
    }
    return map;
}

void shared_map_release(shared_map_t **map) {
    shared_map_t *node = *map;
    *map = NULL;
    if (!node || atomic_fetch_sub(&node->references, 1) > 1) {
        return;
    }
    for (size_t i = 0; node->branches && i < BRANCHES; i++) {
        shared_map_release(&node->branches[i]);
    }
    for (size_t i = 0; i < node->items.count; i++) {
        release_item(node->items.items[i]);
    }
    free(node->branches);
    free(node->items.items);
    free(node);
}

static void release_kept(void *map) {
    shared_map_release(&(shared_map_t *){map});
}

shared_map_t *shared_map_keep_in(shared_map_t *map, arena_t *arena) {
    arena_defer(arena, release_kept, map);
    return map;
}

static size_t branch_of(uint64_t hash, size_t depth) {
    return hash >> depth * BRANCH_BITS & (BRANCHES - 1);
}

static shared_item_t **find_in_leaf(const shared_map_t *leaf, slice_t key) {
    for (size_t i = 0; leaf && i < leaf->items.count; i++) {
        if (slice_equal(leaf->items.items[i]->key, key)) {
            return &leaf->items.items[i];
        }
    }
    return NULL;
}

shared_item_t *shared_map_get(const shared_map_t *map, slice_t key) {
    uint64_t hash = hash_bytes(key);
    for (size_t depth = 0; map && depth < LEAF_DEPTH; depth++) {
        map = map->branches[branch_of(hash, depth)];
    }
    shared_item_t **found = find_in_leaf(map, key);
    return found ? *found : NULL;
}

/* Makes `*link` a node that nobody else holds, with the same content. */
static shared_map_t *unshare(shared_map_t **link, size_t depth) {
    shared_map_t *old = *link;
    if (old && atomic_load(&old->references) == 1) {
        return old;
    }
    shared_map_t *node = zalloc(sizeof *node);
    node->references = 1;
    node->branches = depth < LEAF_DEPTH ? zalloc_array(BRANCHES, sizeof *node->branches) : NULL;
    for (size_t i = 0; old && node->branches && i < BRANCHES; i++) {
        node->branches[i] = shared_map_retain(old->branches[i]);
    }
    for (size_t i = 0; old && i < old->items.count; i++) {
        atomic_fetch_add(&old->items.items[i]->references, 1);
        list_push(&node->items, old->items.items[i]);
    }
    shared_map_release(link);
    return *link = node;
}

/* With NULL for `item`, removes the key. The key may lie in the item that goes. */
static void set(shared_map_t **link, slice_t key, shared_item_t *item) {
    uint64_t hash = hash_bytes(key);
    for (size_t depth = 0; depth < LEAF_DEPTH; depth++) {
        link = &unshare(link, depth)->branches[branch_of(hash, depth)];
    }
    shared_map_t *leaf = unshare(link, LEAF_DEPTH);
    shared_item_t **found = find_in_leaf(leaf, key);
    if (found) {
        release_item(*found);
        *found = leaf->items.items[--leaf->items.count];
    }
    if (item) {
        list_push(&leaf->items, item);
    }
}

void shared_map_put(shared_map_t **map, shared_item_t *item) {
    atomic_fetch_add(&item->references, 1);
    set(map, item->key, item);
}

void shared_map_remove(shared_map_t **map, slice_t key) {
    set(map, key, NULL);
}

typedef struct {
    slice_t *keys;
    size_t count;
    arena_t *arena;
} differences_t;

static void compare_nodes(differences_t *out, const shared_map_t *a, const shared_map_t *b,
                          size_t depth) {
    if (a == b) {
        return;
    }
    for (size_t i = 0; depth < LEAF_DEPTH && i < BRANCHES; i++) {
        compare_nodes(out, a ? a->branches[i] : NULL, b ? b->branches[i] : NULL, depth + 1);
    }
    for (size_t i = 0; a && i < a->items.count; i++) {
        shared_item_t **other = find_in_leaf(b, a->items.items[i]->key);
        if (!other || *other != a->items.items[i]) {
            arena_push(out->arena, out->keys, out->count, a->items.items[i]->key);
        }
    }
    for (size_t i = 0; b && i < b->items.count; i++) {
        if (!find_in_leaf(a, b->items.items[i]->key)) {
            arena_push(out->arena, out->keys, out->count, b->items.items[i]->key);
        }
    }
}

static int compare_keys(const void *a, const void *b) {
    return slice_compare(*(const slice_t *)a, *(const slice_t *)b);
}

size_t shared_map_differences(const shared_map_t *a, const shared_map_t *b, slice_t **keys,
                              arena_t *arena) {
    differences_t found = {.arena = arena};
    compare_nodes(&found, a, b, 0);
    sort_array(found.keys, found.count, sizeof *found.keys, compare_keys);
    *keys = found.keys;
    return found.count;
}
