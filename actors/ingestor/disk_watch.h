/* Watches the store's disk for a maintenance worker. It holds the reserve, cleans up when space
 * runs short, and has the alert "disk" stand while writes that add data are refused. */
#pragma once

#include "actors/ingestor/alerts.h"
#include "actors/runtime/roles.h"

typedef struct {
    store_t *store;
    address_t address; /* of the maintenance worker */
    bool is_server;
    alerts_t alerts;
    int64_t due_ns;
    bool refused; /* some work has been, since the last look */
    bool suspect; /* and no probe has been written since */
    uint64_t reclaimed_version;
    int64_t next_reclaim_ns;
} disk_watch_t;

disk_watch_t disk_watch_of(const role_setup_t *setup, address_t worker);
void disk_watch_free(disk_watch_t *watch);

/* Each brings the next look forward: for a commit, and for work that met a full disk. */
void disk_watch_note_commit(disk_watch_t *watch);
void disk_watch_note_refusal(disk_watch_t *watch);

/* Looks, if that is due, and returns when it next is. A clean-up that fails goes among the
 * maintenance worker's `maintenance_alerts`, to be tried again. */
int64_t disk_watch_advance(disk_watch_t *watch, alerts_t *maintenance_alerts, outbox_t *outbox);

/* For any worker at `sender`: tells its node's watch if a full disk is the cause of a failure. That
 * may end cursors, so it is not for a merge, which can wait until old versions go by themselves. */
void disk_watch_report(address_t sender, const failure_t *failure, outbox_t *outbox);
