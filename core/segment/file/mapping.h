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

/* Replaces the system's limit, for tests. With 0 it is read again. */
void mapping_set_limit(uint64_t mappings);
