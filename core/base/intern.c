/* Linear probing, at most half full. The hash is seeded with the address of the first slot array,
 * so no fixed input collides in every run. No result that callers see depends on the seed. */
#include "core/base/intern.h"

#include "core/base/hash.h"
#include "core/base/string_sort.h"

typedef struct intern_slot {
    uint32_t hash;
    uint32_t number_plus_one; /* 0 in a free slot */
} intern_slot_t;

static intern_slot_t *probe(const intern_t *table, slice_t key, uint32_t hash) {
    for (size_t i = hash;; i++) {
        intern_slot_t *slot = &table->slots[i & (table->slot_count - 1)];
        if (!slot->number_plus_one ||
            (slot->hash == hash &&
             slice_equal(intern_key(table, slot->number_plus_one - 1), key))) {
            return slot;
        }
    }
}

static void grow(intern_t *table) {
    size_t count = table->slot_count ? 2 * table->slot_count : 32;
    intern_slot_t *slots = zalloc_array(count, sizeof *slots);
    for (size_t old = 0; old < table->slot_count; old++) {
        if (table->slots[old].number_plus_one) {
            size_t i = table->slots[old].hash & (count - 1);
            while (slots[i].number_plus_one) {
                i = (i + 1) & (count - 1);
            }
            slots[i] = table->slots[old];
        }
    }
    if (!table->slot_count) {
        table->seed = (uintptr_t)slots;
        buffer_reserve(&table->keys, 1);
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
}

uint32_t intern_add(intern_t *table, slice_t key) {
    if (table->ends.count >= table->slot_count / 2) {
        grow(table);
    }
    uint32_t hash = (uint32_t)hash_seeded(key, table->seed);
    intern_slot_t *slot = probe(table, key, hash);
    if (!slot->number_plus_one) {
        buffer_append_slice(&table->keys, key);
        list_push(&table->ends, table->keys.size);
        *slot = (intern_slot_t){hash, intern_count(table)};
    }
    return slot->number_plus_one - 1;
}

uint32_t intern_find(const intern_t *table, slice_t key) {
    if (!table->slot_count) {
        return INTERN_ABSENT;
    }
    return probe(table, key, (uint32_t)hash_seeded(key, table->seed))->number_plus_one - 1;
}

static slice_t key_at(const void *table, uint32_t number) {
    return intern_key(table, number);
}

uint32_t *intern_sorted(const intern_t *table) {
    return string_sort(table, intern_count(table), key_at);
}

void intern_free(intern_t *table) {
    buffer_free(&table->keys);
    free(table->ends.items);
    free(table->slots);
    *table = (intern_t){0};
}
