/* What a coordinator knows of the fleet: the replica's last cluster view, and node latencies. */
#pragma once

#include "proto/message.h"

typedef struct {
    arena_t arena;
    cluster_view_t cluster_view;
    LIST(struct latency) latencies;
} cluster_state_t;

/* Until the first cluster view arrives, every member is assumed to be up and to hold its shards. */
cluster_state_t cluster_state_new(const membership_t *membership);
void cluster_state_free(cluster_state_t *cluster);
void cluster_state_update(cluster_state_t *cluster, const cluster_view_t *view);

/* NULL if the node has left the membership. */
const peer_status_t *cluster_state_peer(const cluster_state_t *cluster, uint32_t node);

/* The node's average time to rank one shard. A node that has not been tried counts as fast. */
double cluster_state_latency_ns(const cluster_state_t *cluster, uint32_t node);
void cluster_state_observe(cluster_state_t *cluster, uint32_t node, int64_t shard_ns);
