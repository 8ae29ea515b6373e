#include "core/segment/file/mapping.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/bits.h"
#include "core/base/memory_cap.h"
#include "core/base/system.h"

enum { DEFAULT_LIMIT = 65530, SMALL_BYTES = 256 << 10, CACHE_LINE_BYTES = 64, MEMORY_SHARE = 4 };

/* Linux's usual read-ahead. It cuts a longer request short, and reads a shorter file whole. */
enum { REQUEST_BYTES = 128 << 10 };

static _Atomic uint64_t limit;
static _Atomic uint64_t mapped;
static _Atomic uint64_t read_bytes;
static _Atomic uint64_t most_read_bytes;

void mapping_set_limit(uint64_t mappings) {
    limit = mappings;
}

static uint64_t find_limit(void) {
    if (!limit) {
        char text[32] = "";
        FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
        uint64_t found = file && fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
        limit = found ? found : DEFAULT_LIMIT;
        if (file) {
            fclose(file);
        }
    }
    return limit;
}

static bool may_read(uint64_t size) {
    if (!most_read_bytes) {
        most_read_bytes = memory_cap_bytes() / MEMORY_SHARE;
    }
    return size <= SMALL_BYTES && read_bytes + size <= most_read_bytes;
}

static status_t read_whole(mapping_t *out, int fd, uint64_t size, const char *name,
                           failure_t *err) {
    *out = (mapping_t){
        aligned_alloc(CACHE_LINE_BYTES, divide_up(size, CACHE_LINE_BYTES) * CACHE_LINE_BYTES), size,
        true};
    read_bytes += size;
    status_t status = out->bytes ? fd_read_at(fd, out->bytes, size, 0, name, err)
                                 : failure_errno(err, "read %s", name);
    if (status) {
        mapping_close(out);
    }
    return status;
}

status_t mapping_open(mapping_t *out, int fd, uint64_t size, const char *name, failure_t *err) {
    uint64_t most = find_limit();
    if (mapped >= most / 2 && may_read(size)) {
        return read_whole(out, fd, size, name, err);
    }
    if (mapped >= most - most / 8) {
        return failure_set(err, STATUS_LIMIT,
                           "%s cannot be opened, since this process has mapped %" PRIu64
                           " files: raise vm.max_map_count, which is %" PRIu64,
                           name, (uint64_t)mapped, most);
    }
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED) {
        return failure_errno(err, "map %s", name);
    }
    mapped++;
    *out = (mapping_t){bytes, size, false};
    return STATUS_OK;
}

void mapping_close(mapping_t *mapping) {
    if (mapping->is_read) {
        free(mapping->bytes);
        read_bytes -= mapping->size;
    } else if (mapping->bytes) {
        munmap(mapping->bytes, mapping->size);
        mapped--;
    }
    *mapping = (mapping_t){0};
}

static uint64_t page_start(uint64_t offset) {
    return offset & ~((uint64_t)getpagesize() - 1);
}

void mapping_request(const mapping_t *mapping, uint64_t start, uint64_t end) {
    if (mapping->is_read || mapping->size <= REQUEST_BYTES) {
        return;
    }
    end = MINIMUM(end, mapping->size);
    for (uint64_t at = page_start(start); at < end; at += REQUEST_BYTES) {
        madvise(mapping->bytes + at, MINIMUM(end - at, (uint64_t)REQUEST_BYTES), MADV_WILLNEED);
    }
}

bool mapping_is_resident(const mapping_t *mapping, uint64_t offset) {
    unsigned char state;
    return mapping->is_read || mincore(mapping->bytes + page_start(offset), 1, &state) || state & 1;
}
