/* Where the packed parts of waiting writes lie when they are too large for memory: in one nameless
 * file, which exists only while it holds any. */
#pragma once

#include "core/io/store/store.h"
#include "proto/message.h"

/* Make one with its store, and zeros. */
typedef struct {
    store_t *store;
    int fd;
    uint64_t end;
    uint64_t held_bytes;
} write_spool_t;

size_t write_spool_size_of(const change_t *change);

/* Moves a packed change's parts to the file, and leaves it their weight. */
MUST_CHECK status_t write_spool_put(write_spool_t *spool, change_t *change, byte_range_t *out,
                                    failure_t *err);
/* Gives the change its parts back, in `arena`. Any thread may, until they are released. With an
 * empty range, both do nothing. */
MUST_CHECK status_t write_spool_read(int fd, byte_range_t range, change_t *change, arena_t *arena,
                                     failure_t *err);
void write_spool_release(write_spool_t *spool, byte_range_t range);
