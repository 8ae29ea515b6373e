/* A gateway's counters, and Prometheus's text format. */
#pragma once

#include "actors/gateway/routes.h"

typedef struct metrics metrics_t;

metrics_t *metrics_new(void);
void metrics_destroy(metrics_t **metrics);

/* `route` is NULL for a request that had none. */
void metrics_count(metrics_t *metrics, const route_t *route, int status, int64_t took_ns);

/* `overview` and `nodes` are as the coordinator answers. The first is NULL if it could not. */
void metrics_append_database(buffer_t *out, const value_t *overview);
void metrics_append_nodes(buffer_t *out, const value_t *nodes);
void metrics_append_server(buffer_t *out, const server_t *server);
