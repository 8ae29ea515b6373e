/* What a running node or server says on standard error. */
#pragma once

#include "actors/runtime/client.h"

/* One line, from any thread. */
void node_log(const char *format, ...) PRINTF_LIKE(1);

/* A thread that logs each alert, and in a fleet of machines, each change in the state of a node or
 * in its cause. */
typedef struct health_log health_log_t;

/* `client` is lent to it until it is destroyed. */
MUST_CHECK status_t health_log_start(health_log_t **out, client_t *client, failure_t *err);
void health_log_destroy(health_log_t **log);
