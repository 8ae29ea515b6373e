/* Growable bytes on the heap. All zeros is the empty buffer; set `size` to 0 to use it again. */
#pragma once

#include "core/base/failure.h"
#include "core/base/memory.h"
#include "core/base/slice.h"

typedef struct {
    char *data;
    size_t size;
    size_t capacity;
} buffer_t;

/* Returns room for `extra` more bytes. The caller fills it, and then increases `size`. */
static inline char *buffer_reserve(buffer_t *buffer, size_t extra) {
    buffer->data = list_grow(buffer->data, &buffer->capacity, buffer->size + extra, 1);
    return buffer->data + buffer->size;
}

static inline void buffer_append(buffer_t *buffer, const void *data, size_t size) {
    if (size) {
        memcpy(buffer_reserve(buffer, size), data, size);
        buffer->size += size;
    }
}

static inline void buffer_append_slice(buffer_t *buffer, slice_t slice) {
    buffer_append(buffer, slice.data, slice.size);
}

static inline void buffer_append_byte(buffer_t *buffer, uint8_t byte) {
    buffer_append(buffer, &byte, 1);
}

/* Leaves a NUL after the text, which `size` does not count. */
void buffer_printf(buffer_t *buffer, const char *format, ...) PRINTF_LIKE(2);

static inline slice_t buffer_slice(const buffer_t *buffer) {
    return (slice_t){buffer->data, buffer->size};
}

static inline void buffer_free(buffer_t *buffer) {
    free(buffer->data);
    *buffer = (buffer_t){0};
}

/* Empties the buffer for reuse, and frees its memory if it has grown past 1 MiB. */
static inline void buffer_clear(buffer_t *buffer) {
    buffer->size = 0;
    if (buffer->capacity > 1 << 20) {
        buffer_free(buffer);
    }
}
