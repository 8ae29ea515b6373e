/* The roles of one node, not yet attached to threads or sockets. */
#pragma once

#include "actors/runtime/roles.h"

/* For the fleet in one process, leave the second group zero. */
typedef struct {
    /* Lent for the node's lifetime: the store, or if the membership gives this node none, a
     * directory for its mirror. */
    store_t *store;
    uint32_t scanners;
    uint64_t seed;    /* for ids of jobs and changes, which must not repeat across processes */
    int64_t lease_ns; /* how long a lease on an object store lasts */
    int64_t now_ns;
    bool is_server; /* and so watches its disk even while nobody writes */

    uint32_t node;
    const membership_t *membership;
    /* Lent likewise: the path of the file, apart from the store, in which a member that has the
     * store records the newest version that it has acknowledged. */
    const char *journal;
    /* Lent likewise, to two threads; NULL on an object store. */
    file_source_t *file_source;
    /* What a round may fetch of a shard that the node lacks; 0 is the usual. More is stocked. */
    uint64_t inline_copy_bytes;
} node_options_t;

node_t *node_new(const node_options_t *options);
void node_destroy(node_t **node);
