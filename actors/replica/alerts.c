/* A failure of background work stays in the node's state until the same work succeeds. Heartbeats
 * carry the state, so every node's status shows the failure. */
#include <stdio.h>

#include "actors/replica/replica.h"
#include "core/base/limits.h"

/* Alerts travel with every heartbeat, so their number is limited. Past the limit, an alert about a
 * collection is dropped; its worker sends it again on the next failure. */
enum { MOST_ALERTS = 32, TASK_BYTES = 16 };

typedef struct raised_alert {
    address_t sender;
    char task[TASK_BYTES];
    char collection[LIMIT_COLLECTION_BYTES + 1];
    failure_t failure;
} raised_alert_t;

static void publish(replica_t *replica) {
    node_state_t *state = &replica->state;
    arena_reset(&replica->alerts_arena);
    state->alerts_count = replica->alerts.count;
    state->alerts = arena_array(&replica->alerts_arena, alert_t, state->alerts_count);
    for (size_t i = 0; i < state->alerts_count; i++) {
        const raised_alert_t *raised = &replica->alerts.items[i];
        state->alerts[i] =
            (alert_t){slice_of(raised->task), slice_of(raised->collection), raised->failure};
    }
    replica->state_changed = true;
}

void alerts_receive(replica_t *replica, address_t sender, const alert_t *alert) {
    raised_alert_t *alerts = replica->alerts.items;
    size_t count = replica->alerts.count;
    size_t at = 0;
    while (at < count && !(alerts[at].sender == sender && slice_is(alert->task, alerts[at].task) &&
                           slice_is(alert->collection, alerts[at].collection))) {
        at++;
    }
    if (at < count && alert->failure.code) {
        alerts[at].failure = alert->failure;
    } else if (at < count) {
        memmove(alerts + at, alerts + at + 1, (--replica->alerts.count - at) * sizeof *alerts);
    } else if (alert->failure.code && (count < MOST_ALERTS || alert->collection.size == 0)) {
        raised_alert_t raised = {.sender = sender, .failure = alert->failure};
        snprintf(raised.task, sizeof raised.task, "%.*s", SLICE_ARGS(alert->task));
        snprintf(raised.collection, sizeof raised.collection, "%.*s",
                 SLICE_ARGS(alert->collection));
        list_push(&replica->alerts, raised);
    } else {
        return;
    }
    publish(replica);
}

void alerts_set(replica_t *replica, const char *task, const failure_t *failure) {
    alerts_receive(replica, replica->role.address, &(alert_t){slice_of(task), SLICE(""), *failure});
}
