/* A gateway's counters, and Prometheus's text format. */
#pragma once

#include "actors/gateway/server/server.h"
#include "proto/api/status.h"

typedef struct metrics metrics_t;

metrics_t *metrics_new(void);
void metrics_destroy(metrics_t **metrics);

/* `operation` is NULL for a request that matched no route. */
void metrics_count(metrics_t *metrics, const operation_t *operation, int status, int64_t took_ns);

/* `overview` is NULL if the node cannot read the database. */
void metrics_append_database(buffer_t *out, const overview_t *overview);
void metrics_append_nodes(buffer_t *out, const fleet_status_t *fleet);
void metrics_append_server(buffer_t *out, const server_t *server);
