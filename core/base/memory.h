/* Heap allocation and growable lists. Running out of memory aborts, so callers check any size that
 * comes from input against a limit first. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, as a comparison function returns. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Zeroed memory, never NULL; release it with free(). */
void *zalloc_array(size_t count, size_t size) __attribute__((returns_nonnull, malloc));

static inline void *zalloc(size_t size) {
    return zalloc_array(1, size);
}

/* qsort that accepts NULL for no items. */
static inline void sort_array(void *items, size_t count, size_t size,
                              int (*compare)(const void *, const void *)) {
    if (count > 1) {
        qsort(items, count, size, compare);
    }
}

/* A list on the heap. All zeros is the empty list; release it with free(list.items).
 * The macros evaluate `list` more than once. */
#define LIST(type)       \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

#define list_reserve(list, total) \
    ((list)->items = list_grow((list)->items, &(list)->capacity, total, sizeof *(list)->items))

#define list_push(list, ...)                        \
    do {                                            \
        list_reserve(list, (list)->count + 1);      \
        (list)->items[(list)->count] = __VA_ARGS__; \
        (list)->count++;                            \
    } while (0)

void *list_reallocate(void *items, size_t *capacity, size_t total, size_t size)
    __attribute__((returns_nonnull));

static inline void *list_grow(void *items, size_t *capacity, size_t total, size_t size) {
    return items && total <= *capacity ? items : list_reallocate(items, capacity, total, size);
}
