/* Linear probing, at most half full. The hash is seeded with the address of the first slot array,
 * so no fixed input collides in every run. No result that callers see depends on the seed. */
#include "core/base/intern.h"

#include "core/base/bits.h"
#include "core/base/hash.h"
#include "core/base/string_sort.h"

typedef struct intern_slot {
    uint32_t hash;
    uint32_t number_plus_one; /* 0 in a free slot */
} intern_slot_t;

/* Most keys are short words. Two overlapping loads hold all of one, so it is hashed and compared
 * with no loop and no call, as in wyhash. */
enum { SHORT_KEY_BYTES = 16 };

typedef struct {
    uint64_t front;
    uint64_t back;
} short_key_t;

static inline short_key_t load_short(const char *key, size_t size) {
    if (size < 4) {
        const uint8_t *bytes = (const uint8_t *)key;
        return (short_key_t){
            size ? (uint64_t)bytes[0] << 16 | (uint64_t)bytes[size / 2] << 8 | bytes[size - 1] : 0,
            0};
    }
    size_t step = size / 8 * 4;
    const char *last = key + size - 4;
    return (short_key_t){(uint64_t)load_u32(key) << 32 | load_u32(key + step),
                         (uint64_t)load_u32(last) << 32 | load_u32(last - step)};
}

static inline uint64_t mix(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint32_t hash_key(slice_t key, uint64_t seed) {
    if (key.size > SHORT_KEY_BYTES) {
        return (uint32_t)hash_seeded(key, seed);
    }
    short_key_t loaded = load_short(key.data, key.size);
    return (uint32_t)mix(mix(loaded.front ^ seed, loaded.back ^ ~seed >> 1) + key.size, seed);
}

static inline bool keys_equal(slice_t a, slice_t b) {
    if (a.size != b.size || a.size > SHORT_KEY_BYTES) {
        return slice_equal(a, b);
    }
    short_key_t left = load_short(a.data, a.size);
    short_key_t right = load_short(b.data, a.size);
    return left.front == right.front && left.back == right.back;
}

static inline intern_slot_t *probe(const intern_t *table, slice_t key, uint32_t hash) {
    for (size_t i = hash;; i++) {
        intern_slot_t *slot = &table->slots[i & (table->slot_count - 1)];
        if (!slot->number_plus_one ||
            (slot->hash == hash && keys_equal(key, intern_key(table, slot->number_plus_one - 1)))) {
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
        table->seed = hash_seeded(SLICE(""), (uintptr_t)slots) | 1;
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
    uint32_t hash = hash_key(key, table->seed);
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
    return probe(table, key, hash_key(key, table->seed))->number_plus_one - 1;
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
