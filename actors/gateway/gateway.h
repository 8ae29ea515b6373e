/* The HTTP side of a node: an event loop that turns requests into messages to the node's
 * coordinator, and answers into responses. Worker threads parse and print the large ones.
 * docs/http.md has the routes. */
#pragma once

#include "actors/node/fleet.h"
#include "proto/api/token.h"

typedef struct gateway gateway_t;

/* A zero stands for the default in core/base/limits.h. */
typedef struct {
    uint32_t body_bytes;
    uint32_t connections;
    uint32_t queries; /* that await the coordinator's answer */
    uint32_t idle_s;
} gateway_limits_t;

/* Each path is NULL for no log, or "-" for standard error. */
typedef struct {
    const char *access_path;
    const char *slow_path;
    uint32_t slow_ms; /* the least time that makes a query slow */
} gateway_logs_t;

typedef struct {
    const char *host;
    uint16_t port; /* 0 for any that is free */
    /* Paths of PEM files. Both may be NULL if the host is a loopback address. */
    const char *certificate;
    const char *key;
    token_hash_t admin;
    gateway_limits_t limits;
    gateway_logs_t logs;
} gateway_options_t;

/* It is listening when this returns. The fleet must outlive it, and has one gateway at most. */
MUST_CHECK status_t gateway_start(gateway_t **out, fleet_t *fleet, const gateway_options_t *options,
                                  failure_t *err);
/* Such as "https://[::1]:7700", with the port that it got. */
const char *gateway_url(const gateway_t *gateway);

/* Stops accepting, and returns once the requests in flight have been answered. Those that take
 * longer than LIMIT_DRAIN_S are cut off. */
void gateway_drain(gateway_t *gateway);
/* Cuts off whatever has not been drained. */
void gateway_destroy(gateway_t **gateway);
