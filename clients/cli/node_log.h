/* The log of a running node or server, on standard error. */
#pragma once

#include "actors/runtime/client.h"

/* Logs one line. Any thread may call it. */
void node_log(const char *format, ...) PRINTF_LIKE(1);

/* A thread that logs alerts, and in a fleet of machines, changes in a node's state or cause. */
typedef struct health_log health_log_t;

/* The log borrows `client` until it is destroyed. */
MUST_CHECK status_t health_log_start(health_log_t **out, client_t *client, failure_t *err);
void health_log_destroy(health_log_t **log);
