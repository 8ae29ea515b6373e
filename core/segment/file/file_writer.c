#include <fcntl.h>

#include "core/base/hash.h"
#include "core/base/spool.h"
#include "core/base/system.h"
#include "core/segment/file/layout.h"

/* Whole, aligned huge pages, so that the page cache can map the file with them. */
enum { WRITE_BYTES = 2 << 20 };

struct file_writer {
    int fd;
    spool_t *part; /* where a part has its bytes, instead of `fd` */
    const char *scratch;
    arena_t arena;
    LIST(toc_entry_t) sections;
    toc_entry_t current; /* has no offset until it has a byte */
    uint64_t size;
    buffer_t pending;
    LIST(uint64_t) checksums;
    failure_t failure;
};

static void write_out(file_writer_t *writer, const void *data, size_t size) {
    failure_t *failure = &writer->failure;
    if (!failure->code) {
        failure->code = fd_write(writer->fd, (slice_t){data, size}, "a new file", failure);
    }
}

static void flush(file_writer_t *writer) {
    const buffer_t *pending = &writer->pending;
    for (size_t at = 0; at < pending->size; at += FILE_CHUNK_BYTES) {
        slice_t chunk = {pending->data + at, MINIMUM((size_t)FILE_CHUNK_BYTES, pending->size - at)};
        list_push(&writer->checksums, hash_bytes(chunk) + writer->checksums.count);
    }
    write_out(writer, pending->data, pending->size);
    writer->pending.size = 0;
}

static void put(file_writer_t *writer, slice_t bytes) {
    writer->size += bytes.size;
    if (writer->part) {
        spool_append(writer->part, bytes.data, bytes.size);
        return;
    }
    while (bytes.size) {
        size_t step = MINIMUM(bytes.size, WRITE_BYTES - writer->pending.size);
        buffer_append(&writer->pending, bytes.data, step);
        bytes = slice_from(bytes, step);
        if (writer->pending.size == WRITE_BYTES) {
            flush(writer);
            /* Only a hint: the disk can start now on what the store will sync. */
            sync_file_range(writer->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        }
    }
}

static void put_zeros(file_writer_t *writer, size_t count) {
    static const char zeros[FILE_ALIGNMENT];
    put(writer, (slice_t){zeros, count});
}

file_writer_t *file_writer_new(int fd, const char *scratch) {
    file_writer_t *writer = zalloc(sizeof *writer);
    writer->fd = fd;
    writer->scratch = scratch;
    put(writer, (slice_t){(const char *)&FILE_HEADER, sizeof FILE_HEADER});
    return writer;
}

file_writer_t *file_writer_new_part(const char *scratch) {
    file_writer_t *writer = zalloc(sizeof *writer);
    writer->part = spool_new(scratch);
    writer->scratch = scratch;
    return writer;
}

void file_writer_destroy(file_writer_t **writer) {
    file_writer_t *self = *writer;
    if (!self) {
        return;
    }
    arena_free(&self->arena);
    spool_destroy(&self->part);
    buffer_free(&self->pending);
    free(self->sections.items);
    free(self->checksums.items);
    free(self);
    *writer = NULL;
}

const char *file_writer_scratch(const file_writer_t *writer) {
    return writer->scratch;
}

static void end_section(file_writer_t *writer) {
    if (writer->current.size) {
        list_push(&writer->sections, writer->current);
    }
}

void file_writer_begin(file_writer_t *writer, const char *kind, slice_t field) {
    end_section(writer);
    writer->current = (toc_entry_t){.kind = arena_copy(&writer->arena, slice_of(kind)),
                                    .field = arena_copy(&writer->arena, field)};
}

void file_writer_append(file_writer_t *writer, const void *data, size_t size) {
    if (size && !writer->current.size) {
        put_zeros(writer, -writer->size % FILE_ALIGNMENT);
        writer->current.offset = writer->size;
    }
    put(writer, (slice_t){data, size});
    writer->current.size += size;
}

static void append_range(file_writer_t *writer, spool_t *spool, uint64_t start, uint64_t end) {
    for (uint64_t at = start; at < end && !writer->failure.code; at += WRITE_BYTES) {
        slice_t bytes;
        if (!spool_read(spool, at, MINIMUM((uint64_t)WRITE_BYTES, end - at), &bytes,
                        &writer->failure)) {
            file_writer_append(writer, bytes.data, bytes.size);
        }
    }
}

void file_writer_append_spool(file_writer_t *writer, spool_t *spool) {
    append_range(writer, spool, 0, spool_size(spool));
}

void file_writer_append_part(file_writer_t *writer, file_writer_t **part) {
    file_writer_t *from = *part;
    end_section(from);
    if (!writer->failure.code) {
        writer->failure = from->failure;
    }
    for (size_t i = 0; i < from->sections.count; i++) {
        const toc_entry_t *section = &from->sections.items[i];
        file_writer_begin(writer, section->kind.data, section->field);
        append_range(writer, from->part, section->offset, section->offset + section->size);
    }
    file_writer_destroy(part);
}

uint64_t file_writer_offset(const file_writer_t *writer) {
    return writer->current.size;
}

status_t file_writer_finish(file_writer_t *writer, stamp_t *stamp, failure_t *err) {
    end_section(writer);
    sort_array(writer->sections.items, writer->sections.count, sizeof(toc_entry_t),
               compare_toc_entries);
    buffer_t contents = {0};
    record_pack(contents_record(), &(contents_t){writer->sections.items, writer->sections.count},
                &contents);
    trailer_t trailer = {.contents_offset = writer->size, .contents_size = contents.size};
    put(writer, buffer_slice(&contents));
    buffer_free(&contents);
    put_zeros(writer, FILE_ALIGNMENT);
    flush(writer);

    slice_t checksums = {(const char *)writer->checksums.items,
                         writer->checksums.count * sizeof(uint64_t)};
    trailer.body_size = writer->size;
    trailer.body_checksum = hash_bytes(checksums);
    write_out(writer, checksums.data, checksums.size);
    write_out(writer, &trailer, sizeof trailer);
    if (writer->failure.code) {
        *err = writer->failure;
        return failure_code(err);
    }
    *stamp = (stamp_t){writer->size + checksums.size + sizeof trailer,
                       hash_bytes((slice_t){(const char *)&trailer, sizeof trailer})};
    return STATUS_OK;
}
