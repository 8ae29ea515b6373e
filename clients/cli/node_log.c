#include "clients/cli/node_log.h"

#include <poll.h>
#include <stdarg.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "clients/cli/terminal.h"
#include "core/base/thread.h"
#include "proto/api/status.h"

enum { INTERVAL_MS = 250 };

struct health_log {
    client_t *client;
    pthread_t thread;
    int stop;             /* an eventfd */
    fleet_status_t fleet; /* as last seen */
    arena_t arena;
};

void node_log(const char *format, ...) {
    char line[2 * sizeof(failure_t)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    flockfile(stderr);
    print_line(stderr, slice_of(line));
    funlockfile(stderr);
}

/* If the fleet has no node of that name, returns one with no state and no alerts. */
static node_status_t find_node(const fleet_status_t *fleet, slice_t name) {
    for (size_t i = 0; i < fleet->nodes_count; i++) {
        if (slice_equal(fleet->nodes[i].name, name)) {
            return fleet->nodes[i];
        }
    }
    return (node_status_t){.name = name};
}

/* Messages are not compared, so that a failure which keeps repeating does not fill the log. */
static bool has_alert(const node_status_t *node, const node_alert_t *alert) {
    for (size_t i = 0; i < node->alerts_count; i++) {
        if (slice_equal(node->alerts[i].task, alert->task) &&
            slice_equal(node->alerts[i].collection, alert->collection)) {
            return true;
        }
    }
    return false;
}

/* Logs the alerts that `node` has and `other` lacks. */
static void log_alerts(const node_status_t *node, const node_status_t *other, bool are_new) {
    for (size_t i = 0; i < node->alerts_count; i++) {
        const node_alert_t *alert = &node->alerts[i];
        slice_t message = are_new ? alert->message : SLICE("it works again");
        if (!has_alert(other, alert)) {
            node_log("%s on %.*s: %.*s%s%.*s: %.*s", are_new ? "alert" : "alert ended",
                     SLICE_ARGS(node->name), SLICE_ARGS(alert->task),
                     alert->collection.size ? " of " : "", SLICE_ARGS(alert->collection),
                     (int)message.size, message.data);
        }
    }
}

static void log_changes(const fleet_status_t *before, const fleet_status_t *now, bool logs_states) {
    for (size_t i = 0; i < now->nodes_count; i++) {
        const node_status_t *node = &now->nodes[i];
        node_status_t earlier = find_node(before, node->name);
        slice_t cause = node->cause.size ? node->cause : SLICE("");
        log_alerts(node, &earlier, true);
        log_alerts(&earlier, node, false);
        if (logs_states &&
            (!slice_equal(earlier.state, node->state) || !slice_equal(earlier.cause, cause))) {
            node_log("%.*s is %.*s%s%.*s", SLICE_ARGS(node->name), SLICE_ARGS(node->state),
                     cause.size ? ": " : "", (int)cause.size, cause.data);
        }
    }
    for (size_t i = 0; i < before->nodes_count; i++) {
        if (!find_node(now, before->nodes[i].name).state.size) {
            node_log("%.*s has left", SLICE_ARGS(before->nodes[i].name));
        }
    }
}

static void *watch(void *argument) {
    health_log_t *log = argument;
    while (poll(&(struct pollfd){.fd = log->stop, .events = POLLIN}, 1, INTERVAL_MS) <= 0) {
        value_t answer;
        failure_t busy;
        message_t request = {.type = MESSAGE_nodes};
        arena_t arena = {0};
        fleet_status_t fleet;
        if (!client_call(log->client, &request, &answer, &busy) &&
            !fleet_status_decode(&fleet, &answer, &arena, &busy)) {
            log_changes(&log->fleet, &fleet, address_node(request.to) != 0);
            arena_reset(&log->arena);
            record_clone(fleet_status_record(), &log->fleet, &fleet, &log->arena);
        }
        arena_free(&arena);
    }
    return NULL;
}

status_t health_log_start(health_log_t **out, client_t *client, failure_t *err) {
    int stop = eventfd(0, EFD_CLOEXEC);
    if (stop < 0) {
        return failure_errno(err, "start the log");
    }
    health_log_t *log = zalloc(sizeof *log);
    *log = (health_log_t){.client = client, .stop = stop};
    if (thread_start(&log->thread, watch, log, err)) {
        close(stop);
        free(log);
        return failure_code(err);
    }
    *out = log;
    return STATUS_OK;
}

void health_log_destroy(health_log_t **log) {
    health_log_t *self = *log;
    if (!self) {
        return;
    }
    eventfd_write(self->stop, 1);
    pthread_join(self->thread, NULL);
    close(self->stop);
    arena_free(&self->arena);
    free(self);
    *log = NULL;
}
