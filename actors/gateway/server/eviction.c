#include "actors/gateway/server/eviction.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "actors/gateway/server/connection.h"
#include "actors/gateway/server/exchange.h"
#include "core/base/system.h"

enum { LINGER_S = 2 };

/* Actors open a socket to each peer on first use, which multiplies what is open at the start. The
 * rest is for uploads, files being written, other nodes and object stores. */
uint32_t connections_affordable(uint32_t wanted, int open_count) {
    enum { GROWTH = 4, FOR_FILES = 384, LEAST_SHARE = 8 };
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files)) {
        return wanted;
    }
    uint64_t reserved = (uint64_t)open_count * GROWTH + FOR_FILES + SPARE_CONNECTIONS;
    uint64_t left = files.rlim_cur - MINIMUM(files.rlim_cur, reserved);
    return (uint32_t)MINIMUM(MAXIMUM(left, files.rlim_cur / LEAST_SHARE), wanted);
}

static bool is_idle(const connection_t *connection) {
    return connection->state == CONNECTION_HEAD && !connection->head.size;
}

static bool has_stalled(const connection_t *connection, int64_t now_ns) {
    return connection->state != CONNECTION_HELD &&
           now_ns - connection->progress_ns > LIMIT_STALL_S * SECOND_NS;
}

/* A connection whose request is being answered is chosen last. */
void evict_anonymous(server_t *server) {
    connection_t *chosen = NULL;
    for (size_t i = 0; i < server->connections.count; i++) {
        connection_t *other = server->connections.items[i];
        int order =
            !chosen ? -1
                    : COMPARE(other->state == CONNECTION_HELD, chosen->state == CONNECTION_HELD);
        if (!other->authenticated &&
            (order ? order < 0 : other->progress_ns < chosen->progress_ns)) {
            chosen = other;
        }
    }
    if (chosen) {
        connection_destroy(chosen);
    }
}

static connection_t *find_replaceable(const server_t *server, int64_t now_ns) {
    connection_t *chosen = NULL;
    for (size_t i = 0; i < server->connections.count; i++) {
        connection_t *other = server->connections.items[i];
        if (other->authenticated &&
            (is_idle(other) || other->state == CONNECTION_LINGERING ||
             has_stalled(other, now_ns)) &&
            (!chosen || other->progress_ns < chosen->progress_ns)) {
            chosen = other;
        }
    }
    return chosen;
}

bool exchange_gets_slot(const exchange_t *exchange, size_t used, uint32_t limit) {
    enum { EXTRA_SLOTS = SPARE_CONNECTIONS / 2, FEW_REQUESTS = 8 };
    if (used < limit || used >= limit + EXTRA_SLOTS) {
        return used < limit;
    }
    const server_t *server = exchange->server;
    size_t own = 0;
    for (size_t i = 0; i < server->connections.count; i++) {
        const exchange_t *other = server->connections.items[i]->exchange;
        own += other && other != exchange &&
               strcmp(other->bearer_hash.text, exchange->bearer_hash.text) == 0;
    }
    return own < MINIMUM(limit, (uint32_t)FEW_REQUESTS);
}

status_t connection_authenticate(const exchange_t *exchange, failure_t *err) {
    connection_t *connection = exchange->connection;
    server_t *server = connection->server;
    if (connection->authenticated) {
        return STATUS_OK;
    }
    if (server->authenticated_count >= server->limits.connections) {
        connection_t *replaced = find_replaceable(server, clock_now_ns());
        if (replaced) {
            connection_destroy(replaced);
        } else if (!exchange_gets_slot(exchange, server->authenticated_count,
                                       server->limits.connections)) {
            return failure_set(err, STATUS_OVERLOADED,
                               "%" PRIu32 " connections are in use, which is the limit",
                               server->limits.connections);
        }
    }
    connection->authenticated = true;
    server->authenticated_count++;
    return STATUS_OK;
}

/* A body or a response may trickle only on an authenticated connection. */
static bool has_timed_out(const connection_t *connection, int64_t now_ns) {
    int64_t idle_ns = connection->server->limits.idle_s * SECOND_NS;
    switch (connection->state) {
    case CONNECTION_HEAD:
        return now_ns - connection->progress_ns > idle_ns;
    case CONNECTION_BODY:
    case CONNECTION_SENDING:
        return now_ns -
                   (connection->authenticated ? connection->active_ns : connection->progress_ns) >
               idle_ns;
    case CONNECTION_LINGERING:
        return now_ns - connection->active_ns > LINGER_S * SECOND_NS ||
               now_ns - connection->progress_ns > idle_ns;
    default:
        return false;
    }
}

static bool holds_wanted_memory(const exchange_t *exchange) {
    for (size_t i = 0; i < POOLS; i++) {
        if (exchange->claims[i].granted && pool_claim_blocks_others(&exchange->claims[i])) {
            return true;
        }
    }
    return false;
}

static void end_slow_client(connection_t *connection, const char *why) {
    if (connection->state != CONNECTION_BODY) {
        connection_destroy(connection);
        return;
    }
    failure_t failure;
    failure_format(&failure, STATUS_INCOMPLETE, "the body stalled after %zu bytes%s",
                   connection->exchange->received.bytes.size, why);
    exchange_interrupt(connection->exchange, HTTP_REQUEST_TIMEOUT, &failure);
}

void evict_overdue(server_t *server, int64_t now_ns) {
    for (size_t i = server->connections.count; i-- > 0;) {
        connection_t *connection = server->connections.items[i];
        exchange_t *exchange = connection->exchange;
        if (has_timed_out(connection, now_ns) || (server->draining && is_idle(connection))) {
            end_slow_client(connection, "");
        } else if (exchange && has_stalled(connection, now_ns) && holds_wanted_memory(exchange)) {
            end_slow_client(connection, ", while other requests waited for its memory");
        } else if (exchange) {
            exchange_limit_waiting(exchange, now_ns);
        }
    }
}
