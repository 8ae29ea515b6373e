#include "clients/cli/node_log.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "clients/cli/terminal.h"

enum { INTERVAL_MS = 250 };

struct health_log {
    client_t *client;
    pthread_t thread;
    int stop;      /* an eventfd */
    value_t nodes; /* as last seen */
    arena_t arena;
};

void node_log(const char *format, ...) {
    char line[2 * sizeof(failure_t)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    flockfile(stderr);
    print_text(stderr, slice_of(line), SIZE_MAX);
    fputc('\n', stderr);
    funlockfile(stderr);
}

static bool agree_on(const value_t *a, const value_t *b, const char *key) {
    return slice_equal(value_get_text(a, key), value_get_text(b, key));
}

static const value_t *namesake(const value_t *nodes, const value_t *node) {
    for (size_t i = 0; i < nodes->count; i++) {
        if (agree_on(&nodes->items[i], node, "name")) {
            return &nodes->items[i];
        }
    }
    return NULL;
}

/* An alert whose message changes is not told again, so that a failure which repeats fills no log.
 */
static bool has_alert(const value_t *node, const value_t *alert) {
    const value_t *alerts = value_get(node, "alerts");
    for (size_t i = 0; alerts && i < alerts->count; i++) {
        if (agree_on(&alerts->items[i], alert, "task") &&
            agree_on(&alerts->items[i], alert, "collection")) {
            return true;
        }
    }
    return false;
}

/* Logs the alerts that `node` has and `other` lacks. */
static void log_alerts(const value_t *node, const value_t *other, bool are_new) {
    const value_t *alerts = value_get(node, "alerts");
    for (size_t i = 0; alerts && i < alerts->count; i++) {
        const value_t *alert = &alerts->items[i];
        slice_t collection = value_get_text(alert, "collection");
        slice_t message = are_new ? value_get_text(alert, "message") : SLICE("it works again");
        if (!has_alert(other, alert)) {
            node_log("%s on %.*s: %.*s%s%.*s: %.*s", are_new ? "alert" : "alert ended",
                     SLICE_ARGS(value_get_text(node, "name")),
                     SLICE_ARGS(value_get_text(alert, "task")), collection.size ? " of " : "",
                     SLICE_ARGS(collection), (int)message.size, message.data);
        }
    }
}

static void log_changes(const value_t *before, const value_t *now, bool tells_states) {
    for (size_t i = 0; i < now->count; i++) {
        const value_t *node = &now->items[i];
        const value_t *earlier = namesake(before, node);
        slice_t cause = value_get_text(node, "cause");
        log_alerts(node, earlier, true);
        log_alerts(earlier, node, false);
        if (tells_states &&
            (!agree_on(earlier, node, "state") || !agree_on(earlier, node, "cause"))) {
            node_log("%.*s is %.*s%s%.*s", SLICE_ARGS(value_get_text(node, "name")),
                     SLICE_ARGS(value_get_text(node, "state")), cause.size ? ": " : "",
                     (int)cause.size, cause.data);
        }
    }
    for (size_t i = 0; i < before->count; i++) {
        if (!namesake(now, &before->items[i])) {
            node_log("%.*s has left", SLICE_ARGS(value_get_text(&before->items[i], "name")));
        }
    }
}

static void *watch(void *argument) {
    health_log_t *log = argument;
    while (poll(&(struct pollfd){.fd = log->stop, .events = POLLIN}, 1, INTERVAL_MS) <= 0) {
        value_t answer;
        failure_t busy;
        message_t request = {.type = MESSAGE_nodes};
        if (client_call(log->client, &request, &answer, &busy)) {
            continue;
        }
        log_changes(&log->nodes, value_get(&answer, "nodes"), address_node(request.to) != 0);
        arena_reset(&log->arena);
        log->nodes = value_clone(value_get(&answer, "nodes"), &log->arena);
    }
    return NULL;
}

status_t health_log_start(health_log_t **out, client_t *client, failure_t *err) {
    int stop = eventfd(0, EFD_CLOEXEC);
    if (stop < 0) {
        return failure_errno(err, "start the log");
    }
    health_log_t *log = zalloc(sizeof *log);
    *log = (health_log_t){.client = client, .stop = stop, .nodes = value_array()};
    int error = pthread_create(&log->thread, NULL, watch, log);
    if (error) {
        close(stop);
        free(log);
        errno = error;
        return failure_errno(err, "start the log");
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
