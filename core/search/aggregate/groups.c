/* Linear probing, at most half full, and seeded by an address as an intern_t is. It does not use
 * intern_t because a key of fixed size can lie beside its count and be compared in registers. */
#include "core/search/aggregate/groups.h"

#include "core/base/random.h"

static inline uint32_t *probe(const groups_t *groups, uint32_t parent, uint64_t key) {
    random_t hash = {key + groups->seed * (parent + UINT64_C(1))};
    for (size_t i = random_next(&hash);; i++) {
        uint32_t *slot = &groups->slots[i & (groups->slot_count - 1)];
        if (!*slot || (groups->list.items[*slot - 1].key == key &&
                       groups->list.items[*slot - 1].parent == parent)) {
            return slot;
        }
    }
}

static void grow(groups_t *groups) {
    free(groups->slots);
    groups->slot_count = groups->slot_count ? 2 * groups->slot_count : 256;
    groups->slots = zalloc_array(groups->slot_count, sizeof *groups->slots);
    groups->seed = random_next(&(random_t){(uintptr_t)groups->slots});
    for (uint32_t number = 0; number < groups->list.count; number++) {
        const group_t *group = &groups->list.items[number];
        *probe(groups, group->parent, group->key) = number + 1;
    }
}

uint32_t groups_add(groups_t *groups, uint32_t parent, uint64_t key) {
    if (groups->list.count >= groups->slot_count / 2) {
        grow(groups);
    }
    uint32_t *slot = probe(groups, parent, key);
    if (!*slot) {
        list_push(&groups->list, (group_t){.key = key, .parent = parent});
        *slot = (uint32_t)groups->list.count;
    }
    return *slot - 1;
}

void groups_free(groups_t *groups) {
    free(groups->list.items);
    free(groups->slots);
    *groups = (groups_t){0};
}
