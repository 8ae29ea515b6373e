/* A sorted array. Of n documents only about capacity * ln(n / capacity) ever enter it. */
#include "core/base/hash.h"
#include "core/vector/model.h"

enum {
    DENSE_CAPACITY = 8192,
    WIDE_CAPACITY = 4096,
    MOST_OF_A_DOCUMENT = 256,
    /* Not the hash that routes ids, or the whole sample would come from the first shard. */
    SEED = 0x73616d70,
};

sample_t *sample_new(size_t dimensions, metric_t metric) {
    sample_t *sample = zalloc(sizeof *sample);
    sample->dimensions = dimensions;
    sample->metric = metric;
    sample->capacity = dimensions <= DENSE_MOST_DIMENSIONS ? DENSE_CAPACITY : WIDE_CAPACITY;
    return sample;
}

static void truncate_to(sample_t *sample, size_t count) {
    while (sample->entries.count > count) {
        free(sample->entries.items[--sample->entries.count].vector);
    }
}

void sample_destroy(sample_t **sample) {
    if (*sample) {
        truncate_to(*sample, 0);
        free((*sample)->entries.items);
        free(*sample);
        *sample = NULL;
    }
}

bool sample_wants(const sample_t *sample, slice_t id) {
    return sample->entries.count < sample->capacity ||
           hash_seeded(id, SEED) <= sample->entries.items[sample->capacity - 1].hash;
}

static size_t first_at_least(const sample_t *sample, uint64_t hash) {
    size_t low = 0;
    for (size_t high = sample->entries.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sample->entries.items[middle].hash < hash) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void sample_add(sample_t *sample, slice_t id, const float *vectors, size_t count) {
    if (!sample_wants(sample, id)) {
        return;
    }
    count = MINIMUM(count, (size_t)MOST_OF_A_DOCUMENT);
    list_reserve(&sample->entries, sample->entries.count + count);
    struct sampled *entries = sample->entries.items;

    uint64_t hash = hash_seeded(id, SEED);
    size_t first = first_at_least(sample, hash);
    size_t end = first;
    for (; end < sample->entries.count && entries[end].hash == hash; end++) {
        free(entries[end].vector);
    }
    size_t later = sample->entries.count - end;
    memmove(entries + first + count, entries + end, later * sizeof *entries);
    size_t bytes = sample->dimensions * sizeof *vectors;
    for (size_t i = 0; i < count; i++) {
        float *copy = memcpy(zalloc(bytes), vectors + i * sample->dimensions, bytes);
        entries[first + i] = (struct sampled){hash, copy};
    }
    sample->entries.count = first + count + later;
    truncate_to(sample, sample->capacity);
}
