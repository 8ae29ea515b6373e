/* One event loop serves the clients' sockets and the port to the coordinator. It is set up before
 * its thread starts, so that the caller gets any failure. Other threads then only ask it to
 * stop. */
#include <openssl/ssl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "actors/gateway/gateway.h"
#include "actors/gateway/routes/handlers.h"
#include "actors/gateway/server/connection.h"
#include "actors/gateway/server/eviction.h"
#include "actors/gateway/server/exchange.h"
#include "actors/gateway/server/listener.h"
#include "actors/gateway/server/metrics.h"
#include "actors/gateway/server/request_log.h"
#include "actors/gateway/server/revocation.h"
#include "actors/gateway/server/workers.h"
#include "core/base/limits.h"
#include "core/base/system.h"
#include "core/base/thread.h"

enum { GATEWAY_CLIENT = 1, TICK_US = 200000, DRAINING_TICK_US = 20000 };

struct gateway {
    server_t server;
    buffer_t url;
    struct event *answers;
    struct event *tick;
    struct event *stop_event;
    int stop_fd;
    atomic_bool drains; /* on a stop: whether to drain, or to stop at once */
    pthread_t thread;
    bool running;
};

static void on_answers(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    server_t *server = context;
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    for (uint64_t id; client_poll_encoded(server->client, &frame, &id);) {
        if (!revocation_take_answer(server, &frame, id)) {
            exchanges_resume(server, &frame, id);
        }
    }
    zmq_msg_close(&frame);
}

static void on_memory_freed(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    exchanges_grant_memory(context);
}

static void on_tick(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    server_t *server = context;
    int64_t now_ns = clock_now_ns();
    evict_overdue(server, now_ns);
    revocation_check(server, now_ns);
    server_resume_listening(server);
    if (server->draining && server->connections.count == 0) {
        event_base_loopexit(server->base, NULL);
    }
}

static void on_stop(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    gateway_t *gateway = context;
    server_t *server = &gateway->server;
    server->draining = true;
    server_stop_listening(server);
    event_add(gateway->tick, &(struct timeval){.tv_usec = DRAINING_TICK_US});
    event_base_loopexit(server->base,
                        &(struct timeval){.tv_sec = gateway->drains ? LIMIT_DRAIN_S : 0});
}

static void *run(void *context) {
    server_t *server = context;
    on_answers(-1, 0, server); /* the descriptor signals only after a poll has found nothing */
    event_base_dispatch(server->base);
    return NULL;
}

static gateway_limits_t with_defaults(gateway_limits_t limits) {
    return (gateway_limits_t){limits.body_bytes ? limits.body_bytes : LIMIT_BODY_BYTES,
                              limits.connections ? limits.connections : LIMIT_CONNECTIONS,
                              limits.queries ? limits.queries : LIMIT_QUERIES,
                              limits.idle_s ? limits.idle_s : LIMIT_IDLE_S};
}

static pool_t pool_for(const char *name, uint64_t bytes) {
    return (pool_t){.capacity_bytes = bytes, .name = name, .is_held_by_clients = true};
}

static status_t make_loop(gateway_t *gateway, failure_t *err) {
    server_t *server = &gateway->server;
    gateway->stop_fd = eventfd(0, EFD_CLOEXEC);
    server->base = event_base_new();
    if (gateway->stop_fd < 0 || !server->base) {
        return failure_errno(err, "make an event loop");
    }
    gateway->answers = event_new(server->base, client_descriptor(server->client),
                                 EV_READ | EV_PERSIST, on_answers, server);
    gateway->tick = event_new(server->base, -1, EV_PERSIST, on_tick, server);
    gateway->stop_event = event_new(server->base, gateway->stop_fd, EV_READ, on_stop, gateway);
    server->memory_freed = event_new(server->base, -1, 0, on_memory_freed, server);
    if (!gateway->answers || !gateway->tick || !gateway->stop_event || !server->memory_freed ||
        event_add(gateway->answers, NULL) || event_add(gateway->stop_event, NULL) ||
        event_add(gateway->tick, &(struct timeval){.tv_usec = TICK_US})) {
        return failure_errno(err, "make an HTTP server");
    }
    return workers_start(&server->workers, server->base, exchange_run_step, exchange_step_done,
                         err);
}

static status_t start(gateway_t *gateway, fleet_t *fleet, const gateway_options_t *options,
                      failure_t *err) {
    server_t *server = &gateway->server;
    TRY(openapi_append(&server->openapi, err));
    TRY(client_open_sibling(&server->client, fleet_client(fleet), GATEWAY_CLIENT, err));
    TRY(make_loop(gateway, err));
    TRY(server_listen(server, options, &gateway->url, err));
    TRY(request_log_open(&server->log, &options->logs, err));
    /* A new descriptor has the lowest free number, which is about how many are open. */
    server->limits.connections =
        connections_affordable(server->limits.connections, server->listener_fd);
    TRY(thread_start(&gateway->thread, run, server, err));
    gateway->running = true;
    return STATUS_OK;
}

status_t gateway_start(gateway_t **out, fleet_t *fleet, const gateway_options_t *options,
                       failure_t *err) {
    gateway_limits_t limits = with_defaults(options->limits);
    gateway_t *gateway = zalloc(sizeof *gateway);
    gateway->stop_fd = -1;
    gateway->server = (server_t){
        .dispatch = dispatch_request,
        .listener_fd = -1,
        .limits = limits,
        .admin = options->admin,
        .pools = {[POOL_BODIES] = pool_for("bodies", (uint64_t)LIMIT_BODIES * limits.body_bytes),
                  [POOL_PARSING] = pool_for("parsing", LIMIT_PARSING_BYTES),
                  [POOL_ANSWERS] = pool_for("answers", LIMIT_ANSWERS_BYTES)},
        .metrics = metrics_new()};
    if (start(gateway, fleet, options, err)) {
        gateway_destroy(&gateway);
        return failure_code(err);
    }
    *out = gateway;
    return STATUS_OK;
}

const char *gateway_url(const gateway_t *gateway) {
    return gateway->url.data;
}

static void stop(gateway_t *gateway, bool drains) {
    if (gateway->running) {
        gateway->drains = drains;
        eventfd_write(gateway->stop_fd, 1);
        pthread_join(gateway->thread, NULL);
        gateway->running = false;
    }
}

void gateway_drain(gateway_t *gateway) {
    stop(gateway, true);
}

void gateway_destroy(gateway_t **gateway) {
    gateway_t *self = *gateway;
    if (!self) {
        return;
    }
    server_t *server = &self->server;
    stop(self, false);
    server_stop_listening(server);
    while (server->connections.count) {
        connection_destroy(server->connections.items[0]);
    }
    workers_destroy(&server->workers);
    struct event *events[] = {self->answers, self->tick, self->stop_event, server->memory_freed};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (events[i]) {
            event_free(events[i]);
        }
    }
    if (server->base) {
        event_base_free(server->base);
    }
    if (self->stop_fd >= 0) {
        close(self->stop_fd);
    }
    for (size_t i = 0; i < POOLS; i++) {
        pool_free(&server->pools[i]);
    }
    SSL_CTX_free(server->tls);
    client_destroy(&server->client);
    metrics_destroy(&server->metrics);
    request_log_destroy(&server->log);
    free(server->connections.items);
    free(server->awaiting.items);
    free(server->token_checks.items);
    buffer_free(&server->openapi);
    buffer_free(&self->url);
    free(self);
    *gateway = NULL;
}
