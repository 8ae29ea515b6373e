/* What an operator, or an accident, does to the disks of a cluster with a directory store. A node
 * must be stopped before its files are changed. */
#pragma once

#include "core/index/replicate/recover.h"
#include "tests/sim/cluster.h"

/* A node's store or mirror and its journal, as they were at one moment. */
typedef struct {
    const char *files;
    const char *journal;
    uint64_t version; /* the newest among the files */
} backup_t;

backup_t disks_back_up(cluster_t *cluster, uint32_t node);
/* Removes the node's store or mirror, and leaves its journal. */
void disks_wipe(cluster_t *cluster, uint32_t node);
void disks_restore_files(cluster_t *cluster, uint32_t node, const backup_t *backup);
void disks_restore_journal(cluster_t *cluster, uint32_t node, const backup_t *backup);
void disks_lose_journal(cluster_t *cluster, uint32_t node);
/* Restores the store as `tutti copy` would, which makes it another database. */
void disks_restore_by_copy(cluster_t *cluster, const backup_t *backup);

/* The newest version in the node's journal. */
uint64_t disks_recorded(cluster_t *cluster, uint32_t node);
/* The names of the node's manifests and their files, on one line. */
const char *disks_list(cluster_t *cluster, uint32_t node);

/* `tutti fleet recover`. The first node must be stopped, and the others running. */
MUST_CHECK status_t disks_recover(cluster_t *cluster, bool accepts_loss, recovered_t *out,
                                  failure_t *err);
/* The same with `--side`. */
MUST_CHECK status_t disks_recover_side(cluster_t *cluster, uint32_t node, recovered_t *out,
                                       failure_t *err);
