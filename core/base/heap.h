/* A binary heap of numbers, with the least at its root. Release it with free(heap.items). */
#pragma once

#include <stdint.h>

#include "core/base/memory.h"

typedef LIST(uint64_t) heap_t;

static inline void heap_push(heap_t *heap, uint64_t number) {
    list_reserve(heap, heap->count + 1);
    size_t place = heap->count++;
    for (; place && number < heap->items[(place - 1) / 2]; place = (place - 1) / 2) {
        heap->items[place] = heap->items[(place - 1) / 2];
    }
    heap->items[place] = number;
}

static inline void heap_replace_least(heap_t *heap, uint64_t number) {
    uint64_t *items = heap->items;
    size_t count = heap->count;
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && items[child + 1] < items[child];
        if (items[child] >= number) {
            break;
        }
        items[place] = items[child];
    }
    items[place] = number;
}

static inline uint64_t heap_pop(heap_t *heap) {
    uint64_t least = heap->items[0];
    heap_replace_least(heap, heap->items[--heap->count]);
    return least;
}

/* For a heap of the greatest `most` numbers that it is shown. */
static inline void heap_offer(heap_t *heap, size_t most, uint64_t number) {
    if (heap->count < most) {
        heap_push(heap, number);
    } else if (heap->count && number > heap->items[0]) {
        heap_replace_least(heap, number);
    }
}

/* What a number must beat to enter such a heap; 0 while it has room. */
static inline uint64_t heap_cutoff(const heap_t *heap, size_t most) {
    return heap->count < most ? 0 : heap->items[0];
}
