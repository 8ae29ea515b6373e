/* The clients of a cluster: they have many requests in flight, and judge each answer as it comes.
 *
 * Every write also adds a document of its own, by which the store shows whether and in which
 * version it was applied. That gives the documents of each version, and so the reference's answer.
 */
#pragma once

#include "core/index/replicate/recover.h"
#include "tests/fixture/database.h"
#include "tests/sim/cluster.h"
#include "tests/sim/generator.h"

typedef enum { PHASE_STATISTICS, PHASE_RANKING, PHASE_FETCHING, PHASES } phase_t;

/* What happened, to show that the checks were put to the test. */
typedef struct {
    uint64_t answers[ASK_KINDS];
    uint64_t failovers[PHASES]; /* searches that gave up on a node then, and were answered */
    uint64_t aggregated;
    uint64_t earlier_pages; /* later pages of a version that was no longer the newest */
    uint64_t suggestions;
    uint64_t refusals;
    uint64_t refusals_of_store; /* searches through the node whose store was lost */
    uint64_t acknowledged;
    uint64_t applied_unacknowledged;
    uint64_t uploads;
    uint64_t direct_writes;
    uint64_t maintenances;
    uint64_t restores;
    uint64_t widenings;
    uint64_t cleaned_versions;
    uint64_t recoveries;
} chronicle_t;

/* A restore or a recovery, which made `version` with the documents of an `earlier` one. */
struct return_to {
    uint64_t version;
    uint64_t earlier;
};

typedef struct {
    cluster_t *cluster;
    chronicle_t *chronicle;
    world_t world;
    test_database_t observer; /* the store, as the judge reads it */
    uint64_t last_read;       /* the last version that has been read from the store */
    uint64_t acknowledged;    /* the highest version */
    LIST(uint64_t) versions;  /* all that have been read */
    LIST(struct return_to) returns;
    size_t fewest_members;
    bool may_have_cleaned;
    bool has_lost_store; /* it is wiped, outdated or foreign, and not yet recovered */
    bool had_lost_store;
    /* The schedule sets these two. */
    bool has_lost_disk; /* of another node than the first */
    bool has_filled_disk;
    bool *doubtful; /* by the number of an id: whether a write to it may yet be applied */
    LIST(struct call *) calls;
    phase_t phases[SIM_NODES]; /* of what each coordinator last asked of a scanner */
    /* For each node: searches that are sent through it now may not fail for any fault. */
    bool is_promised[SIM_NODES];
} history_t;

/* Makes the collection. The cluster must be running. */
history_t *history_new(cluster_t *cluster, chronicle_t *chronicle);
void history_destroy(history_t **history);

/* Each sends a random request through a node. A search may go on for several pages. */
void history_search(history_t *history, uint32_t node);
void history_suggest(history_t *history, uint32_t node);
void history_write(history_t *history, uint32_t node);
void history_upload(history_t *history, uint32_t node);
void history_maintenance(history_t *history, uint32_t node);
void history_alter(history_t *history, uint32_t node);
void history_restore(history_t *history, uint32_t node);
void history_clean_up(history_t *history, uint32_t node);
/* Commits a write to the store as another process would, with no node's knowledge. */
void history_write_directly(history_t *history);

/* Whether every acknowledged write must be on two disks that still exist. */
bool history_is_redundant(const history_t *history);
/* The first node has been killed, and its store is about to be spoilt. */
void history_lose_store(history_t *history);
/* Judges a recovery, and goes on from its version. */
void history_recover(history_t *history, const recovered_t *recovered);

/* Judges the answers that have come, and says whether any is still awaited. */
bool history_collect(history_t *history);
/* Runs until none is. */
void history_drain(history_t *history);

/* Withdraws the promise from a node, for its searches in flight too. */
void history_excuse(history_t *history, uint32_t node);
/* For a node that has been killed: its answers will not come. */
void history_forget(history_t *history, uint32_t node);
