#include "actors/coordinator/cluster/cluster_state.h"

/* Latencies are moving averages: each answer moves its node's an eighth of the way. It also makes
 * all other nodes seem a little faster, so that a node which was once slow is tried again. */
#define SAMPLE_WEIGHT 0.125
#define DECAY 0.999

typedef struct latency {
    uint32_t node;
    double shard_ns;
} latency_t;

cluster_state_t cluster_state_new(const membership_t *membership) {
    cluster_state_t cluster = {0};
    record_clone(membership_record(), &cluster.cluster_view.membership, membership, &cluster.arena);
    cluster.cluster_view.peer_statuses =
        arena_array(&cluster.arena, peer_status_t, membership->members_count);
    cluster.cluster_view.peer_statuses_count = membership->members_count;
    return cluster;
}

void cluster_state_free(cluster_state_t *cluster) {
    arena_free(&cluster->arena);
    free(cluster->latencies.items);
}

void cluster_state_update(cluster_state_t *cluster, const cluster_view_t *view) {
    assert(view->peer_statuses_count == view->membership.members_count);
    arena_reset(&cluster->arena);
    record_clone(cluster_view_record(), &cluster->cluster_view, view, &cluster->arena);
}

const peer_status_t *cluster_state_peer(const cluster_state_t *cluster, uint32_t node) {
    const membership_t *membership = &cluster->cluster_view.membership;
    const fleet_member_t *member = membership_find(membership, node);
    return member ? &cluster->cluster_view.peer_statuses[member - membership->members] : NULL;
}

double cluster_state_latency_ns(const cluster_state_t *cluster, uint32_t node) {
    for (size_t i = 0; i < cluster->latencies.count; i++) {
        if (cluster->latencies.items[i].node == node) {
            return cluster->latencies.items[i].shard_ns;
        }
    }
    return 1;
}

void cluster_state_observe(cluster_state_t *cluster, uint32_t node, int64_t shard_ns) {
    bool known = false;
    for (size_t i = 0; i < cluster->latencies.count; i++) {
        latency_t *latency = &cluster->latencies.items[i];
        known |= latency->node == node;
        latency->shard_ns =
            latency->node == node
                ? latency->shard_ns + SAMPLE_WEIGHT * ((double)shard_ns - latency->shard_ns)
                : latency->shard_ns * DECAY;
    }
    if (!known) {
        list_push(&cluster->latencies, (latency_t){node, (double)shard_ns});
    }
}
