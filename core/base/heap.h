/* A binary heap of any item type, in any order, as inline functions on a LIST.
 *
 *     typedef LIST(float) scores_t;
 *     HEAP_DEFINE(scores, float, a < b)
 *
 * The last argument says whether item `a` belongs nearer the root than item `b`, and may also use
 * `heap`. The root is items[0]; here it is the least score. The example defines:
 *
 *     scores_push(heap, item)
 *     scores_pop(heap)                   removes the root, and returns it
 *     scores_replace(heap, place, item)  stores an item that can only sink from `place`
 *     scores_offer(heap, most, item)     keeps the `most` greatest, evicting the root */
#pragma once

#include <stdbool.h>

#include "core/base/memory.h"

#define HEAP_DEFINE(name, type, precedes) HEAP_DEFINE_TRACKED(name, type, precedes, (void)0)

/* For a heap whose items are indexed elsewhere: `on_put` runs when `item` is stored at `place`. */
#define HEAP_DEFINE_TRACKED(name, type, precedes, on_put)                                         \
    HEAP_FUNCTION bool name##_precedes(const name##_t *heap, type a, type b) {                    \
        (void)heap;                                                                               \
        return precedes;                                                                          \
    }                                                                                             \
    HEAP_FUNCTION void name##_put(name##_t *heap, size_t place, type item) {                      \
        heap->items[place] = item;                                                                \
        on_put;                                                                                   \
    }                                                                                             \
    HEAP_FUNCTION void name##_push(name##_t *heap, type item) {                                   \
        list_reserve(heap, heap->count + 1);                                                      \
        size_t place = heap->count++;                                                             \
        while (place && name##_precedes(heap, item, heap->items[(place - 1) / 2])) {              \
            name##_put(heap, place, heap->items[(place - 1) / 2]);                                \
            place = (place - 1) / 2;                                                              \
        }                                                                                         \
        name##_put(heap, place, item);                                                            \
    }                                                                                             \
    HEAP_FUNCTION void name##_replace(name##_t *heap, size_t place, type item) {                  \
        for (size_t count = heap->count, child; (child = 2 * place + 1) < count; place = child) { \
            child += child + 1 < count &&                                                         \
                     name##_precedes(heap, heap->items[child + 1], heap->items[child]);           \
            if (!name##_precedes(heap, heap->items[child], item)) {                               \
                break;                                                                            \
            }                                                                                     \
            name##_put(heap, place, heap->items[child]);                                          \
        }                                                                                         \
        name##_put(heap, place, item);                                                            \
    }                                                                                             \
    HEAP_FUNCTION type name##_pop(name##_t *heap) {                                               \
        type root = heap->items[0];                                                               \
        if (--heap->count) {                                                                      \
            name##_replace(heap, 0, heap->items[heap->count]);                                    \
        }                                                                                         \
        return root;                                                                              \
    }                                                                                             \
    HEAP_FUNCTION void name##_offer(name##_t *heap, size_t most, type item) {                     \
        if (heap->count < most) {                                                                 \
            name##_push(heap, item);                                                              \
        } else if (heap->count && name##_precedes(heap, heap->items[0], item)) {                  \
            name##_replace(heap, 0, item);                                                        \
        }                                                                                         \
    }

#define HEAP_FUNCTION static inline __attribute__((unused))
