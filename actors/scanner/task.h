/* One request that a scanner is working on, a slice at a time. */
#pragma once

#include "actors/runtime/role.h"
#include "core/index/manifest/snapshot.h"
#include "core/search/plan/run.h"
#include "core/search/vector/shared_scan.h"

typedef struct task task_t;

typedef struct {
    size_t state_size;
    /* Does a slice, and sets `done` after the last. */
    status_t (*step)(task_t *task, bool *done, outbox_t *outbox, failure_t *err);
    /* Sends the last reply, with the task's receipt; after a failure too. */
    void (*finish)(task_t *task, outbox_t *outbox);
    void (*release)(task_t *task);
} task_kind_t;

struct task {
    const task_kind_t *kind;
    shared_scan_t *shared_scan; /* the scanner's */
    void *state;                /* zeros at first */
    arena_t arena;
    message_t request;
    const target_t *target;
    snapshot_t *snapshot; /* NULL while the replica is fetching the version */
    const collection_entry_t *collection;
    receipt_t receipt;
    int64_t last_step_ns;  /* how long the previous step took */
    int64_t worked_ns;     /* in all its steps so far */
    int64_t stepped_ns;    /* when the last step began */
    uint32_t credits_owed; /* for large replies that the requester has not yet acknowledged */
};

extern const task_kind_t rank_task;
extern const task_kind_t stats_task;
extern const task_kind_t fetch_task;

void rank_task_raise_cutoff(task_t *task, const cutoff_t *cutoff);

/* The views of one shard of the task's collection. The shard's number is checked. */
MUST_CHECK status_t task_views(const task_t *task, uint32_t shard, const view_t **views,
                               size_t *count, failure_t *err);

/* If a source came without the weights of its words, computes them from the statistics of every
 * shard. */
MUST_CHECK status_t task_weigh_source(task_t *task, source_t *source, failure_t *err);

/* Sets up a run of `source` over the live rows of some pieces. */
MUST_CHECK status_t task_start_run(task_t *task, source_run_t *run, source_t *source,
                                   const piece_t *pieces, size_t piece_count,
                                   collector_t *collector, failure_t *err);
