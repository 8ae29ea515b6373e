/* The failures of a worker's background tasks. The node's replica is told when each alert is raised
 * and cleared, and each alert says when to retry its task. */
#pragma once

#include "actors/runtime/role.h"

#define TASK_MERGE "merge"
#define TASK_CLEANUP "cleanup"
#define TASK_DISK "disk"

typedef struct {
    const char *task;
    slice_t collection;
    failure_t failure;
    int64_t pause_ns;
    int64_t retry_ns;
    arena_t arena;
} active_alert_t;

/* Set `replica`, and leave the rest zero. */
typedef struct {
    address_t replica;
    LIST(active_alert_t) active;
} alerts_t;

void alerts_free(alerts_t *alerts);

/* NULL if the task has not failed. `collection` may be empty. */
const active_alert_t *alerts_find(const alerts_t *alerts, const char *task, slice_t collection);
/* Each failure in a row doubles the pause before the next try. */
void alerts_raise(alerts_t *alerts, const char *task, slice_t collection, const failure_t *failure,
                  outbox_t *outbox);
/* Does nothing if there is no such alert. */
void alerts_clear(alerts_t *alerts, const char *task, slice_t collection, outbox_t *outbox);

/* The earliest time at which a task is to be tried again, or NEVER_NS. */
int64_t alerts_next_retry_ns(const alerts_t *alerts);
