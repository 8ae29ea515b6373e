/* Simulated nodes with their disks. They are numbered from 1 and named n1, n2 and so on. Either the
 * first has a directory store and the others mirror it, or all share a bucket in memory. */
#pragma once

#include "tests/sim/simulator.h"

typedef struct {
    uint32_t nodes;
    uint32_t copies;
    bool shares_store;
    bool backfills; /* every shard counts as too large to be fetched within a round */
    uint64_t seed;
} cluster_plan_t;

typedef struct cluster cluster_t;

typedef struct {
    file_source_t file_source;
    cluster_t *cluster;
    uint32_t id;
    const char *location;
    const char *journal;
    store_t *store;          /* NULL while the node is not running */
    bool is_full;            /* its directory takes no more files */
    bool is_cut_off;         /* from its bucket */
    store_methods_t methods; /* the store's, but for those that these two change */
    const store_methods_t *real_methods;
} host_t;

struct cluster {
    cluster_plan_t plan;
    sim_t *sim;
    random_t random;
    arena_t arena;
    membership_t
        membership; /* that nodes start with; cluster_set_membership tells those that are running */
    fleet_member_t members[SIM_NODES];
    host_t hosts[SIM_NODES];
    const char *place; /* the folder of all disks, after which the bucket is named */

    double mishap; /* the chance that a file's transfer is cut off or damaged */
    uint32_t backups;
    uint64_t refused_files; /* by full disks */
    uint64_t resumed_files;
    uint64_t damaged_files;
};

#define FOR_EACH_MEMBER(member, cluster)              \
    for (fleet_member_t *member = (cluster)->members; \
         member < (cluster)->members + (cluster)->membership.members_count; member++)

/* Its members have the weight 1, and none is running yet. */
cluster_t *cluster_new(cluster_plan_t plan);
void cluster_destroy(cluster_t **cluster);

void cluster_start(cluster_t *cluster, uint32_t node);
void cluster_kill(cluster_t *cluster, uint32_t node);
/* Sets the node's links, to and from all others. */
void cluster_wire(cluster_t *cluster, uint32_t node, wire_t wire);
/* Starts and thaws every member, mends every link, and makes room on every disk. */
void cluster_heal(cluster_t *cluster);

/* These two change only the membership. */
void cluster_add(cluster_t *cluster, uint32_t node);
void cluster_remove(cluster_t *cluster, uint32_t node);
/* Each running member gets the membership at a moment of its own, within 100 ms. */
void cluster_set_membership(cluster_t *cluster);

/* sim_run_for, with the bucket's clock keeping up. */
void cluster_run_for(cluster_t *cluster, int64_t duration_ns);

/* Sends a request through a node, and waits as sim_await does. */
MUST_CHECK status_t cluster_ask(cluster_t *cluster, uint32_t node, message_t *request,
                                value_t *body, failure_t *err);
/* The node's answer to `nodes`, lent until the next wait. */
value_t cluster_view(cluster_t *cluster, uint32_t node);

/* Runs until every member sees all of them ready at one version, with just the shards of the
 * collection "default" that are placed on them. */
void cluster_await_calm(cluster_t *cluster);
