#include "actors/ingestor/alerts.h"

#define FIRST_PAUSE_NS SECOND_NS
#define LONGEST_PAUSE_NS (60 * SECOND_NS)
/* Space may come free at any moment, and a full disk is usually found before any work is done. */
#define LONGEST_DISK_FULL_PAUSE_NS (4 * SECOND_NS)

void alerts_free(alerts_t *alerts) {
    for (size_t i = 0; i < alerts->active.count; i++) {
        arena_free(&alerts->active.items[i].arena);
    }
    free(alerts->active.items);
}

const active_alert_t *alerts_find(const alerts_t *alerts, const char *task, slice_t collection) {
    for (size_t i = 0; i < alerts->active.count; i++) {
        const active_alert_t *alert = &alerts->active.items[i];
        if (strcmp(alert->task, task) == 0 && slice_equal(alert->collection, collection)) {
            return alert;
        }
    }
    return NULL;
}

static void send_alert(const alerts_t *alerts, const active_alert_t *alert, outbox_t *outbox) {
    outbox_send(outbox, MESSAGE(alert, alerts->replica, 0, .task = slice_of(alert->task),
                                .collection = alert->collection, .failure = alert->failure));
}

/* A repeated failure keeps its first message, so that it cannot flood the log. An alert about a
 * collection is sent again all the same, since a replica with too many alerts drops those. */
void alerts_raise(alerts_t *alerts, const char *task, slice_t collection, const failure_t *failure,
                  outbox_t *outbox) {
    active_alert_t *alert = (active_alert_t *)alerts_find(alerts, task, collection);
    if (!alert) {
        list_push(&alerts->active, (active_alert_t){.task = task});
        alert = &alerts->active.items[alerts->active.count - 1];
        alert->collection = arena_copy(&alert->arena, collection);
    }
    bool is_disk_full = failure_is_disk_full(failure);
    bool is_repeat = alert->failure.code == failure->code &&
                     failure_is_disk_full(&alert->failure) == is_disk_full;
    alert->failure = is_repeat ? alert->failure : *failure;
    int64_t longest_ns = is_disk_full ? LONGEST_DISK_FULL_PAUSE_NS : LONGEST_PAUSE_NS;
    alert->pause_ns = MINIMUM(MAXIMUM(2 * alert->pause_ns, FIRST_PAUSE_NS), longest_ns);
    alert->retry_ns = outbox->now_ns + alert->pause_ns;
    if (!is_repeat || collection.size) {
        send_alert(alerts, alert, outbox);
    }
}

void alerts_clear(alerts_t *alerts, const char *task, slice_t collection, outbox_t *outbox) {
    active_alert_t *alert = (active_alert_t *)alerts_find(alerts, task, collection);
    if (alert) {
        alert->failure = (failure_t){0};
        send_alert(alerts, alert, outbox);
        arena_free(&alert->arena);
        *alert = alerts->active.items[--alerts->active.count];
    }
}

int64_t alerts_next_retry_ns(const alerts_t *alerts) {
    int64_t retry_ns = NEVER_NS;
    for (size_t i = 0; i < alerts->active.count; i++) {
        retry_ns = MINIMUM(retry_ns, alerts->active.items[i].retry_ns);
    }
    return retry_ns;
}
