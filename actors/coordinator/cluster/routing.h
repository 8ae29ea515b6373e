/* Which scanner, on which node, reads which shard for one job. */
#pragma once

#include "actors/coordinator/cluster/cluster_state.h"

/* Set the first three members, and leave the rest zero. */
typedef struct {
    const cluster_state_t *cluster;
    uint32_t turn; /* differs from job to job, to spread small ones over the scanners */
    /* For an old version, which mirrors would have to fetch again while new versions wait. */
    bool prefers_store;
    LIST(struct node_record) records;
    /* Set when routing fails: when the last node that could have done the work went down. */
    int64_t lost_ns;
    bool awaits_copy; /* a live node is fetching the shard, or is about to accept writes */
} routing_t;

void routing_free(routing_t *routing);

/* The fewest rows worth waking a scanner for, if it reads every row and if it skips most. */
enum { LEAST_ROWS_IN_FULL = 8192, LEAST_ROWS_SKIPPING = 262144 };

typedef struct {
    const collection_entry_t *collection;
    uint64_t version;
    const bool *needed; /* for each shard; NULL for all */
    /* A shard is split to keep a node's scanners busy, but not into parts of fewer rows. */
    uint64_t least_rows;
} route_request_t;

/* Covers every row of the needed shards once. A shard with no live copy is an error that names it,
 * its nodes and what is wrong with them. */
MUST_CHECK status_t routing_assign_shards(routing_t *routing, const route_request_t *request,
                                          assignment_t **assignments, size_t *count, arena_t *arena,
                                          failure_t *err);

/* Picks the node to send a write to. */
MUST_CHECK status_t routing_ingestor(routing_t *routing, uint32_t *node, failure_t *err);

/* `unavailable` if work that was routed to a node may since have been lost. */
MUST_CHECK status_t routing_check(const routing_t *routing, failure_t *err);

/* Notes that a node has failed this job, so that later attempts prefer other copies. */
void routing_note_failure(routing_t *routing, uint32_t node, const failure_t *failure);
/* Begins another attempt. The nodes' failures are remembered. */
void routing_restart(routing_t *routing);
