#include "core/base/spool.h"

#include <unistd.h>

#include "core/base/system.h"

enum { BUFFER_BYTES = 1 << 20 };

struct spool {
    const char *folder;
    int fd; /* -1 while everything fits in `tail` */
    uint64_t file_bytes;
    buffer_t tail;   /* what follows the file's bytes */
    buffer_t window; /* what was last read from the file */
    uint64_t window_offset;
    failure_t failure;
};

spool_t *spool_new(const char *folder) {
    spool_t *spool = zalloc(sizeof *spool);
    spool->folder = folder;
    spool->fd = -1;
    return spool;
}

void spool_destroy(spool_t **spool) {
    if (!*spool) {
        return;
    }
    if ((*spool)->fd >= 0) {
        close((*spool)->fd);
    }
    buffer_free(&(*spool)->tail);
    buffer_free(&(*spool)->window);
    free(*spool);
    *spool = NULL;
}

static status_t write_bytes(spool_t *spool, slice_t bytes, failure_t *err) {
    if (spool->fd < 0) {
        TRY(fd_open_nameless(&spool->fd, spool->folder, err));
    }
    return fd_write(spool->fd, bytes, "a temporary file", err);
}

static void append_to_file(spool_t *spool, slice_t bytes) {
    if (!spool->failure.code) {
        spool->failure.code = write_bytes(spool, bytes, &spool->failure);
    }
    spool->file_bytes += bytes.size;
}

static void flush(spool_t *spool) {
    append_to_file(spool, buffer_slice(&spool->tail));
    spool->tail.size = 0;
}

void spool_append(spool_t *spool, const void *data, size_t size) {
    if (size >= BUFFER_BYTES) {
        flush(spool);
        append_to_file(spool, (slice_t){data, size});
        return;
    }
    buffer_append(&spool->tail, data, size);
    if (spool->tail.size >= BUFFER_BYTES) {
        flush(spool);
    }
}

uint64_t spool_size(const spool_t *spool) {
    return spool->file_bytes + spool->tail.size;
}

status_t spool_read(spool_t *spool, uint64_t offset, size_t size, slice_t *bytes, failure_t *err) {
    assert(offset + size <= spool_size(spool));
    if (offset < spool->file_bytes && offset + size > spool->file_bytes) {
        flush(spool);
    }
    if (spool->failure.code) {
        *err = spool->failure;
        return failure_code(err);
    }
    if (offset >= spool->file_bytes) {
        *bytes = (slice_t){buffer_reserve(&spool->tail, 0) - (spool_size(spool) - offset), size};
        return STATUS_OK;
    }
    buffer_t *window = &spool->window;
    if (offset < spool->window_offset || offset + size > spool->window_offset + window->size) {
        size_t wanted = MINIMUM(MAXIMUM(size, (size_t)BUFFER_BYTES), spool->file_bytes - offset);
        window->size = 0;
        TRY(fd_read_at(spool->fd, buffer_reserve(window, wanted), wanted, offset,
                       "a temporary file", err));
        window->size = wanted;
        spool->window_offset = offset;
    }
    *bytes = (slice_t){window->data + (offset - spool->window_offset), size};
    return STATUS_OK;
}

void spool_append_spool(spool_t *spool, spool_t *other) {
    uint64_t size = spool_size(other);
    for (uint64_t at = 0; at < size; at += BUFFER_BYTES) {
        size_t step = MINIMUM((uint64_t)BUFFER_BYTES, size - at);
        slice_t bytes;
        if (spool->failure.code || spool_read(other, at, step, &bytes, &spool->failure)) {
            spool->file_bytes += step; /* so that there is a read to report the failure */
        } else {
            spool_append(spool, bytes.data, bytes.size);
        }
    }
}
