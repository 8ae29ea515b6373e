/* The five roles and their workers. They know each other only by messages; node.c wires them. */
#pragma once

#include "actors/runtime/heavy_lane.h"
#include "actors/runtime/role.h"
#include "actors/runtime/snapshot_cache.h"
#include "core/base/memory_permit.h"
#include "core/index/replicate/mirror.h"

/* The roles of one node, and all that they share. */
typedef struct {
    role_t **roles;
    size_t role_count;
    size_t role_capacity;
    snapshot_cache_t *cache;
    memory_permit_t *memory_permit;
} node_t;

/* What a node's roles are made from. The pointers are lent for the node's lifetime. */
typedef struct {
    store_t *store; /* or the directory of its mirror, if the membership gives it no store */
    uint32_t scanners;
    uint64_t seed;    /* for ids of jobs and changes, which must not repeat across processes */
    int64_t lease_ns; /* how long a lease on an object store lasts */
    int64_t now_ns;
    bool is_server; /* a server watches its disk even while nobody writes */

    /* For the fleet in one process, leave these zero. */
    uint32_t node;
    const membership_t *membership;
    const char *journal;        /* the path of its journal, if it has the store */
    file_source_t *file_source; /* used from two threads; NULL with an object store */
    uint64_t inline_copy_bytes; /* the most of a missing shard that a round fetches; 0: default */

    /* node_new fills these in. */
    uint64_t fingerprint; /* of the build */
    snapshot_cache_t *cache;
    memory_permit_t *memory_permit; /* of the builders and the preparers */
} role_setup_t;

role_t *coordinator_new(const role_setup_t *setup, read_lane_t lane);
role_t *embedder_new(const role_setup_t *setup, uint32_t index);
role_t *aggregator_new(const role_setup_t *setup, read_lane_t lane);
role_t *scanner_new(const role_setup_t *setup, uint32_t index);
role_t *replica_new(const role_setup_t *setup);
role_t *copier_new(const role_setup_t *setup, uint32_t index);
role_t *ingestor_new(const role_setup_t *setup);
role_t *preparer_new(const role_setup_t *setup, uint32_t index);
role_t *committer_new(const role_setup_t *setup);
/* Only for an object store. */
role_t *renewer_new(const role_setup_t *setup);
role_t *maintenance_worker_new(const role_setup_t *setup, uint32_t index);
