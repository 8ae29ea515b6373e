/* Watches the store's disk for a maintenance worker. It holds the reserve of space, cleans up when
 * space runs short, and raises the alert "disk" while writes that add data are refused. */
#pragma once

#include "actors/ingestor/alerts.h"
#include "actors/runtime/roles.h"

typedef struct {
    store_t *store;
    address_t address; /* of the maintenance worker */
    bool is_server;
    alerts_t alerts;
    int64_t due_ns;
    bool refused; /* some work has met a full disk since the last check */
    bool suspect; /* some has, and no probe file could be written since */
    uint64_t reclaimed_version;
    int64_t next_reclaim_ns;
} disk_watch_t;

disk_watch_t disk_watch_of(const role_setup_t *setup, address_t worker);
void disk_watch_free(disk_watch_t *watch);

/* Each makes the next check due now: after a commit, and after work that met a full disk. */
void disk_watch_note_commit(disk_watch_t *watch);
void disk_watch_note_refusal(disk_watch_t *watch);

/* Checks the disk if that is due, and returns when it next is. A clean-up that fails is added to
 * the worker's `maintenance_alerts`, to be retried. */
int64_t disk_watch_advance(disk_watch_t *watch, alerts_t *maintenance_alerts, outbox_t *outbox);

/* For any worker at `sender`: tells its node's watch if a failure is due to a full disk. The
 * clean-up may end cursors, so a merge does not call this: it can wait for versions to expire. */
void disk_watch_report(address_t sender, const failure_t *failure, outbox_t *outbox);
