/* Puts a whole file in memory, read-only. Linux allows a process only vm.max_map_count mappings,
 * and malloc needs some too. So once files have half of them, small files are read instead, into up
 * to a quarter of the memory. At seven eighths, any other file is refused as `limit`. */
#pragma once

#include <stdint.h>

#include "core/base/failure.h"

typedef struct {
    uint8_t *bytes; /* aligned to a cache line */
    uint64_t size;
    bool is_read; /* and not mapped */
} mapping_t;

MUST_CHECK status_t mapping_open(mapping_t *out, int fd, uint64_t size, const char *name,
                                 failure_t *err);
/* All zeros is closed already. */
void mapping_close(mapping_t *mapping);

/* Has the system start to read the bytes from `start` up to `end`, and no others, from the disk. */
void mapping_request(const mapping_t *mapping, uint64_t start, uint64_t end);
/* Whether a byte is in memory. Linux says that it is to a user who may not write the file. */
bool mapping_is_resident(const mapping_t *mapping, uint64_t offset);

/* Replaces the system's limit, for tests. With 0 it is read again. */
void mapping_set_limit(uint64_t mappings);
