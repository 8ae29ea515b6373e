/* A node's own copy of a database's files: a directory store that is filled from other nodes, or
 * the disk cache of an object store. A file is verified in full before it gets its name. */
#pragma once

#include "core/index/manifest/snapshot.h"

/* How files come from other nodes. */
typedef struct file_source {
    /* Appends what `fd` still lacks of the file, judging by its size. It may block for long. A file
     * that the node does not have is `not_found`. */
    status_t (*fetch)(struct file_source *file_source, uint32_t node, const char *name, int fd,
                      failure_t *err);
} file_source_t;

typedef struct {
    store_t *store;
    file_source_t *file_source; /* NULL where the store is all there is */
    const uint32_t *sources;    /* the nodes to ask, in order */
    size_t source_count;
} mirror_t;

/* Fetches a manifest's head from the first source that has it, and stores nothing. `bytes` is the
 * manifest's file. */
MUST_CHECK status_t mirror_fetch_head(const mirror_t *mirror, uint64_t version, manifest_t *out,
                                      slice_t *bytes, arena_t *arena, failure_t *err);
/* Fetches the whole manifest, and stores its checkpoints. */
MUST_CHECK status_t mirror_fetch_manifest(const mirror_t *mirror, uint64_t version, manifest_t *out,
                                          slice_t *bytes, arena_t *arena, failure_t *err);
/* Reads a manifest from the store, which leaves `bytes` empty, or else fetches it. */
MUST_CHECK status_t mirror_read_manifest(const mirror_t *mirror, uint64_t version, manifest_t *out,
                                         slice_t *bytes, arena_t *arena, failure_t *err);
/* Stores a manifest that was fetched, once its files are here. */
MUST_CHECK status_t mirror_store_manifest(const mirror_t *mirror, uint64_t version, slice_t bytes,
                                          failure_t *err);

/* The size of the shard's files that are not here yet, its collection's codecs included. */
uint64_t mirror_missing_bytes(const mirror_t *mirror, const collection_entry_t *collection,
                              uint32_t shard);
/* Fetches the missing files, resuming any that was cut off. `unavailable` if no source can. */
MUST_CHECK status_t mirror_fetch(const mirror_t *mirror, const collection_entry_t *collection,
                                 uint32_t shard, failure_t *err);
/* Like mirror_fetch, but skips the files in `others`. */
MUST_CHECK status_t mirror_fetch_except(const mirror_t *mirror,
                                        const collection_entry_t *collection, uint32_t shard,
                                        const intern_t *others, failure_t *err);
/* Like mirror_repair, for the checkpoints of a manifest. */
MUST_CHECK status_t mirror_repair_checkpoints(const mirror_t *mirror, const manifest_t *head,
                                              failure_t *err);
/* Verifies the shard's files, and fetches afresh those that fail. */
MUST_CHECK status_t mirror_repair(const mirror_t *mirror, const collection_entry_t *collection,
                                  uint32_t shard, failure_t *err);

/* Removes the versions before `oldest`, and the files that no shard in `scope` needs in any
 * remaining version. Never call it on the fleet's own store. */
MUST_CHECK status_t mirror_prune(const mirror_t *mirror, uint64_t oldest, const scope_t *scope,
                                 failure_t *err);
