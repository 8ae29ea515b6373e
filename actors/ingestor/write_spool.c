/* Each write is stored as the sizes of its parts, followed by their bytes. */
#include "actors/ingestor/write_spool.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "core/base/limits.h"
#include "core/base/system.h"
#include "core/io/store/space.h"

#define WHAT "the file of waiting writes"

enum { PARTS = 5 };

typedef struct {
    bytes_t *items[PARTS];
} parts_t;

static parts_t parts_of(packed_parts_t *packed) {
    return (parts_t){{&packed->schema, &packed->delete_where, &packed->delete_ids, &packed->upserts,
                      &packed->patches}};
}

size_t write_spool_size_of(const change_t *change) {
    packed_parts_t packed = change->packed;
    size_t size = 0;
    for (size_t i = 0; i < PARTS; i++) {
        size += parts_of(&packed).items[i]->size;
    }
    return size;
}

static status_t append(const write_spool_t *spool, parts_t parts, failure_t *err) {
    uint64_t sizes[PARTS];
    for (size_t i = 0; i < PARTS; i++) {
        sizes[i] = parts.items[i]->size;
    }
    if (lseek(spool->fd, (off_t)spool->end, SEEK_SET) < 0) {
        return failure_errno(err, "find the end of " WHAT);
    }
    TRY(fd_write(spool->fd, (slice_t){(const char *)sizes, sizeof sizes}, WHAT, err));
    for (size_t i = 0; i < PARTS; i++) {
        TRY(fd_write(spool->fd, *parts.items[i], WHAT, err));
    }
    return STATUS_OK;
}

status_t write_spool_put(write_spool_t *spool, change_t *change, byte_range_t *out,
                         failure_t *err) {
    uint64_t size = PARTS * sizeof(uint64_t) + write_spool_size_of(change);
    if (spool->held_bytes && spool->held_bytes + size > LIMIT_SPOOLED_WRITE_BYTES) {
        return failure_set(err, STATUS_OVERLOADED,
                           "%" PRIu64 " bytes of writes wait on disk, and the limit is %d",
                           spool->held_bytes, LIMIT_SPOOLED_WRITE_BYTES);
    }
    const char *folder = store_scratch(spool->store);
    TRY(space_require(store_scratch_space(spool->store), SPACE_TO_START, size, folder, err));
    if (!spool->held_bytes) {
        TRY(fd_open_nameless(&spool->fd, folder, err));
        spool->end = 0;
    }
    byte_range_t range = {spool->end, size};
    status_t status = append(spool, parts_of(&change->packed), err);
    spool->end += size;
    spool->held_bytes += size;
    if (status) {
        write_spool_release(spool, range);
        return status;
    }
    change->packed = (packed_parts_t){.weight = change->packed.weight};
    *out = range;
    return STATUS_OK;
}

status_t write_spool_read(int fd, byte_range_t range, change_t *change, arena_t *arena,
                          failure_t *err) {
    if (!range.size) {
        return STATUS_OK;
    }
    uint64_t *sizes = arena_alloc(arena, range.size, 1);
    TRY(fd_read_at(fd, sizes, range.size, range.offset, WHAT, err));
    slice_t rest = slice_from((slice_t){(const char *)sizes, range.size}, PARTS * sizeof *sizes);
    for (size_t i = 0; i < PARTS; i++) {
        if (sizes[i] > rest.size) {
            return failure_set(err, STATUS_CORRUPT, WHAT " is damaged");
        }
        *parts_of(&change->packed).items[i] = (slice_t){rest.data, sizes[i]};
        rest = slice_from(rest, sizes[i]);
    }
    return STATUS_OK;
}

void write_spool_release(write_spool_t *spool, byte_range_t range) {
    spool->held_bytes -= range.size;
    if (range.size && !spool->held_bytes) {
        close(spool->fd);
    } else if (range.size) {
        /* Where this is not supported, the space comes back with the last write. */
        fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)range.offset,
                  (off_t)range.size);
    }
}
