/* Bytes to write now and read back later, in bounded memory: past a megabyte they move to an
 * unlinked temporary file, which vanishes with the process. */
#pragma once

#include "core/base/buffer.h"

typedef struct spool spool_t;

/* `folder` should be on disk, since /tmp is often memory. It must outlive the spool. */
spool_t *spool_new(const char *folder);
void spool_destroy(spool_t **spool);

/* A failure to write is reported by the next read. */
void spool_append(spool_t *spool, const void *data, size_t size);
void spool_append_spool(spool_t *spool, spool_t *other);
uint64_t spool_size(const spool_t *spool);

/* Lends `size` bytes at `offset` until the next call. Sequential reads are buffered by the MiB. */
MUST_CHECK status_t spool_read(spool_t *spool, uint64_t offset, size_t size, slice_t *bytes,
                               failure_t *err);
