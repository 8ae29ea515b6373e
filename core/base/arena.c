/* A bump allocator over a chain of blocks. Under AddressSanitizer, memory that is not allocated is
 * poisoned, with a gap after each allocation. */
#include "core/base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/base/memory.h"

enum { ALIGNMENT = 16, SMALLEST_BLOCK_BYTES = 4000, LARGEST_BLOCK_BYTES = 1 << 20 };

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = ALIGNMENT };
#else
#define ASAN_POISON_MEMORY_REGION(memory, size)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size)
enum { GAP_BYTES = 0 };
#endif

typedef struct arena_block {
    struct arena_block *older;
    size_t capacity;
    size_t used;
    alignas(ALIGNMENT) char bytes[];
} arena_block_t;

static arena_block_t *add_block(arena_t *arena, size_t needed) {
    size_t step = MINIMUM(arena->used_bytes + SMALLEST_BLOCK_BYTES, (size_t)LARGEST_BLOCK_BYTES);
    size_t capacity = MAXIMUM(needed, step);
    size_t allocated = 0;
    arena_block_t *block = list_reallocate(NULL, &allocated, sizeof *block + capacity, 1);
    *block = (arena_block_t){.older = arena->newest, .capacity = capacity};
    ASAN_POISON_MEMORY_REGION(block->bytes, capacity);
    return arena->newest = block;
}

static void free_blocks(arena_block_t *block) {
    while (block) {
        arena_block_t *older = block->older;
        free(block);
        block = older;
    }
}

void *arena_alloc(arena_t *arena, size_t count, size_t size) {
    size_t bytes = 0;
    bool overflows = __builtin_mul_overflow(count, size, &bytes);
    assert(!overflows && bytes < SIZE_MAX / 2);
    size_t padded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT + GAP_BYTES;
    arena_block_t *block = arena->newest;
    if (!block || block->capacity - block->used < padded) {
        block = add_block(arena, padded);
    }
    char *memory = block->bytes + block->used;
    block->used += padded;
    arena->used_bytes += padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memset(memory, 0, bytes);
}

/* The capacity is not stored: it is the power of two at or above the count. */
void *arena_grow(arena_t *arena, void *items, size_t count, size_t size) {
    if (count & (count - 1)) {
        return items;
    }
    void *larger = arena_alloc(arena, count ? 2 * count : 1, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

slice_t arena_copy(arena_t *arena, slice_t slice) {
    char *copy = arena_alloc(arena, slice.size + 1, 1);
    return (slice_t){slice.size ? memcpy(copy, slice.data, slice.size) : copy, slice.size};
}

slice_t arena_printf(arena_t *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = arena_alloc(arena, size + 1, 1);
    va_start(arguments, format);
    vsnprintf(text, size + 1, format, arguments);
    va_end(arguments);
    return (slice_t){text, size};
}

struct arena_deferred {
    struct arena_deferred *older;
    void (*release)(void *object);
    void *object;
};

void arena_defer(arena_t *arena, void (*release)(void *object), void *object) {
    struct arena_deferred *deferred = arena_array(arena, struct arena_deferred, 1);
    *deferred = (struct arena_deferred){arena->deferred, release, object};
    arena->deferred = deferred;
}

static void run_deferred(arena_t *arena) {
    for (; arena->deferred; arena->deferred = arena->deferred->older) {
        arena->deferred->release(arena->deferred->object);
    }
}

void arena_reset(arena_t *arena) {
    run_deferred(arena);
    arena_block_t *kept = arena->newest;
    if (!kept || kept->capacity > LARGEST_BLOCK_BYTES) {
        arena_free(arena);
        return;
    }
    free_blocks(kept->older);
    kept->older = NULL;
    kept->used = 0;
    arena->used_bytes = 0;
    ASAN_POISON_MEMORY_REGION(kept->bytes, kept->capacity);
}

void arena_free(arena_t *arena) {
    run_deferred(arena);
    free_blocks(arena->newest);
    *arena = (arena_t){0};
}
