/* Holds the packed parts of queued writes that are too large for memory, in one unnamed temporary
 * file. The file exists only while it holds any. */
#pragma once

#include "core/io/store/store.h"
#include "proto/message.h"

/* Set `store`, and leave the rest zero. */
typedef struct {
    store_t *store;
    int fd;
    uint64_t end;
    uint64_t held_bytes;
} write_spool_t;

size_t write_spool_size_of(const change_t *change);

/* Moves a packed change's parts to the file. The change keeps their weight. */
MUST_CHECK status_t write_spool_put(write_spool_t *spool, change_t *change, byte_range_t *out,
                                    failure_t *err);
/* Reads the parts back into the change, in `arena`. Any thread may call it until the range is
 * released. Both functions do nothing with an empty range. */
MUST_CHECK status_t write_spool_read(int fd, byte_range_t range, change_t *change, arena_t *arena,
                                     failure_t *err);
void write_spool_release(write_spool_t *spool, byte_range_t range);
