/* A hash table that numbers distinct byte strings 0, 1, 2… in the order that they are first added.
 * Keep what belongs to each string in a list under its number. All zeros is the empty table. */
#pragma once

#include "core/base/buffer.h"

#define INTERN_ABSENT UINT32_MAX

typedef struct {
    buffer_t keys;
    LIST(size_t) ends; /* of each key in `keys` */
    struct intern_slot *slots;
    size_t slot_count;
    uint64_t seed;
} intern_t;

/* Returns the key's number. A new key's number is the value of intern_count before the call. */
uint32_t intern_add(intern_t *table, slice_t key);
/* The key's number, or INTERN_ABSENT. */
uint32_t intern_find(const intern_t *table, slice_t key);

static inline uint32_t intern_count(const intern_t *table) {
    return (uint32_t)table->ends.count;
}

/* Valid until the next intern_add. */
static inline slice_t intern_key(const intern_t *table, uint32_t number) {
    size_t start = number ? table->ends.items[number - 1] : 0;
    return (slice_t){table->keys.data + start, table->ends.items[number] - start};
}

/* Returns the numbers of all keys, sorted by the keys' bytes. The caller frees the array. */
uint32_t *intern_sorted(const intern_t *table);

void intern_free(intern_t *table);
