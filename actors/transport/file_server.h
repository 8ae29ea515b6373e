/* Serves a node's manifests, and the files that manifests may name, to the other members.
 *
 * It keeps no state between requests. Each request grants credit for a number of chunks, so the
 * client bounds what is in flight, and a small file takes one round trip. */
#pragma once

#include "actors/runtime/snapshot_cache.h"
#include "actors/transport/authenticator.h"
#include "actors/transport/shared_config.h"
#include "core/base/record.h"
#include "core/io/store/store.h"

enum { CHUNK_BYTES = 256 << 10, MOST_CHUNKS = 16 };

#define FILE_CURRENT "_current"

/* Asks for up to `chunks` chunks from `offset` on. The name STORE_VERSIONS stands for a file that
 * lists the node's versions, ascending, in 8 little-endian bytes each, and FILE_CURRENT for one
 * that lists the current version alone. */
#define FIELDS_chunk_request(ONE, MANY) \
    ONE(uint64, serial)                 \
    ONE(text, name)                     \
    ONE(uint64, offset)                 \
    ONE(uint32, chunks)
RECORD(chunk_request);

/* Each request gets at least one chunk, which is empty if the file ends before the offset. */
#define FIELDS_chunk(ONE, MANY) \
    ONE(uint64, serial)         \
    ONE(failure, failure)       \
    ONE(uint64, file_bytes)     \
    ONE(uint64, offset)         \
    ONE(bytes, data)
RECORD(chunk);

typedef struct file_server file_server_t;

/* The four objects are lent for the server's lifetime. */
MUST_CHECK status_t file_server_start(file_server_t **out, const authenticator_t *authenticator,
                                      shared_config_t *shared, store_t *store,
                                      const snapshot_cache_t *cache, failure_t *err);
void file_server_destroy(file_server_t **server);
