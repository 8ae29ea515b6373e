/* Memory that is released all at once. All zeros is the empty arena. A function that takes an arena
 * allocates its result there, so the caller never frees that result by itself. */
#pragma once

#include "core/base/failure.h"
#include "core/base/slice.h"

typedef struct {
    struct arena_block *newest;
    struct arena_deferred *deferred;
    size_t used_bytes; /* handed out since the last reset, for callers with a budget */
} arena_t;

/* Zeroed, and aligned to 16 bytes. */
void *arena_alloc(arena_t *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define arena_array(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* Appends to an array that was built by arena_push alone, starting from NULL and 0. */
#define arena_push(arena, items, count, ...)                        \
    do {                                                            \
        (items) = arena_grow(arena, items, count, sizeof *(items)); \
        (items)[count] = __VA_ARGS__;                               \
        (count)++;                                                  \
    } while (0)
void *arena_grow(arena_t *arena, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* These two put a NUL after the text, so `data` is also a C string. */
slice_t arena_copy(arena_t *arena, slice_t slice);
slice_t arena_printf(arena_t *arena, const char *format, ...) PRINTF_LIKE(2);

/* Calls `release` with `object` when the arena is next reset or freed, so that a result in the
 * arena can hold a reference to something shared. */
void arena_defer(arena_t *arena, void (*release)(void *object), void *object);

/* Invalidates every allocation, but keeps one block of memory for reuse. */
void arena_reset(arena_t *arena);
void arena_free(arena_t *arena);
