/* A radix sort on keys that hold the next seven bytes of each string, so that it seldom reads the
 * strings themselves. Those that share a key are sorted in the same way by their next seven. */
#include "core/base/string_sort.h"

#include "core/base/memory.h"

enum { KEY_BYTES = 7, FEW_STRINGS = 48, DEEPEST_BYTES = 20 * KEY_BYTES };

typedef struct __attribute__((packed)) {
    uint64_t key;
    uint32_t number;
} keyed_string_t;

typedef struct {
    const void *strings;
    string_at_fn *string_at;
    keyed_string_t *spare;
} string_sorter_t;

/* The bytes padded with zeros, and then how many there are, or one more if the string goes on. */
static uint64_t key_of(slice_t rest) {
    uint64_t key = MINIMUM(rest.size, KEY_BYTES + 1U);
    for (size_t i = 0; i < MINIMUM(rest.size, (size_t)KEY_BYTES); i++) {
        key |= (uint64_t)(uint8_t)rest.data[i] << 8 * (KEY_BYTES - i);
    }
    return key;
}

static void insertion_sort(keyed_string_t *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        keyed_string_t item = items[i];
        size_t place = i;
        for (; place && items[place - 1].key > item.key; place--) {
            items[place] = items[place - 1];
        }
        items[place] = item;
    }
}

/* Sorts by each byte in which the keys differ, from the lowest. */
static void radix_sort(keyed_string_t *items, keyed_string_t *spare, size_t count) {
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++) {
        differing |= items[i].key ^ items[0].key;
    }
    keyed_string_t *from = items;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(differing >> shift & UINT8_MAX)) {
            continue;
        }
        uint32_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++) {
            starts[(from[i].key >> shift & UINT8_MAX) + 1]++;
        }
        for (size_t byte = 0; byte < UINT8_MAX; byte++) {
            starts[byte + 1] += starts[byte];
        }
        keyed_string_t *to = from == items ? spare : items;
        for (size_t i = 0; i < count; i++) {
            to[starts[from[i].key >> shift & UINT8_MAX]++] = from[i];
        }
        from = to;
    }
    if (from != items) {
        memcpy(items, from, count * sizeof *items);
    }
}

static int compare_strings(const void *left, const void *right, void *context) {
    const string_sorter_t *sorter = context;
    uint32_t a = ((const keyed_string_t *)left)->number;
    uint32_t b = ((const keyed_string_t *)right)->number;
    int order =
        slice_compare(sorter->string_at(sorter->strings, a), sorter->string_at(sorter->strings, b));
    return order ? order : COMPARE(a, b);
}

/* The strings all begin with the same `depth` bytes. */
static void sort_from(string_sorter_t *sorter, keyed_string_t *items, size_t count, size_t depth) {
    if (depth == DEEPEST_BYTES) {
        qsort_r(items, count, sizeof *items, compare_strings, sorter);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        items[i].key =
            key_of(slice_from(sorter->string_at(sorter->strings, items[i].number), depth));
    }
    if (count <= FEW_STRINGS) {
        insertion_sort(items, count);
    } else {
        radix_sort(items, sorter->spare, count);
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && items[end].key == items[first].key) {
            end++;
        }
        if (end - first > 1 && (items[first].key & UINT8_MAX) > KEY_BYTES) {
            sort_from(sorter, items + first, end - first, depth + KEY_BYTES);
        }
    }
}

uint32_t *string_sort(const void *strings, uint32_t count, string_at_fn *string_at) {
    keyed_string_t *items = zalloc_array(count, sizeof *items);
    for (uint32_t i = 0; i < count; i++) {
        items[i].number = i;
    }
    string_sorter_t sorter = {strings, string_at, zalloc_array(count, sizeof *items)};
    sort_from(&sorter, items, count, 0);
    free(sorter.spare);
    uint32_t *numbers = zalloc_array(count, sizeof *numbers);
    for (uint32_t i = 0; i < count; i++) {
        numbers[i] = items[i].number;
    }
    free(items);
    return numbers;
}
