/* What `serve` and `node` share: a process that runs until it is told to stop. */
#pragma once

#include "actors/gateway/gateway.h"
#include "clients/cli/arguments.h"

/* Call this before any thread starts. It blocks the signals for serve_until_stopped, ignores
 * SIGPIPE, raises the limit on file descriptors, and tunes the allocator. */
void serve_prepare(void);

/* Reads LOG_FLAGS. */
MUST_CHECK status_t serve_read_logs(const arguments_t *arguments, gateway_logs_t *logs,
                                    failure_t *err);

/* Waits for SIGTERM or SIGINT, and drains the gateway; a second one ends the process at once.
 * Meanwhile each SIGHUP calls `reload`, if it is not NULL. */
void serve_until_stopped(gateway_t *gateway, void (*reload)(void *context), void *context);
