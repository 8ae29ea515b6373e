/* What the parts of a gateway share. It belongs to the event loop's thread, except that workers may
 * read `limits` and `draining`, and encode for `client`. */
#pragma once

#include <event2/event.h>
#include <stdatomic.h>

#include "actors/gateway/server/options.h"
#include "actors/runtime/client.h"
#include "actors/runtime/pool.h"

enum {
    /* A body or answer up to this size is handled on the loop. Such a body claims no memory. */
    SMALL_BYTES = 64 << 10,
    LIMIT_BODIES = 3, /* of the maximum size, from their first byte until they are answered */
    LIMIT_PARSING_BYTES = 192 << 20,
    LIMIT_ANSWERS_BYTES = 96 << 20, /* that are being printed, or wait for their readers */
    LIMIT_MEMORY_WAIT_S = 30,
    /* A client that takes this long over 64 KiB has stalled, and may be evicted for others. */
    LIMIT_STALL_S = 3,
};

typedef enum { POOL_BODIES, POOL_PARSING, POOL_ANSWERS, POOLS } pool_kind_t;

typedef struct connection connection_t;
typedef struct exchange exchange_t;

/* A step of an exchange. */
typedef status_t handler_fn(exchange_t *exchange, failure_t *err);

/* A client's IP address. */
typedef struct {
    char text[48];
} peer_name_t;

typedef struct {
    struct event_base *base;
    int listener_fd;
    struct event *listener;
    struct ssl_ctx_st *tls; /* NULL for plain HTTP */
    client_t *client;
    struct workers *workers;
    handler_fn *dispatch; /* the first step of every exchange */
    gateway_limits_t limits;
    token_hash_t admin;
    atomic_bool draining;

    LIST(connection_t *) connections;
    size_t authenticated_count;  /* the connections that have presented a valid token */
    LIST(exchange_t *) awaiting; /* an answer from the coordinator */
    size_t exchange_count;
    pool_t pools[POOLS];
    struct event *memory_freed;
    LIST(struct token_check) token_checks;

    struct metrics *metrics;
    struct request_log *log; /* NULL if there is none */
    buffer_t openapi;
    time_t date_s;
    char date[40]; /* that second, for the Date header */
} server_t;
