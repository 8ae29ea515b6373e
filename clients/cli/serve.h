/* What `serve` and `node` share: a process that runs until it is told to stop. */
#pragma once

#include "actors/gateway/gateway.h"
#include "clients/cli/arguments.h"

/* To be called before any thread starts. It holds back the signals for serve_until_stopped, ignores
 * SIGPIPE, takes as many file descriptors as the process is allowed, and sets up the allocator. */
void serve_prepare(void);

/* From LOG_FLAGS. */
MUST_CHECK status_t serve_read_logs(const arguments_t *arguments, gateway_logs_t *logs,
                                    failure_t *err);

/* Waits for SIGTERM or SIGINT, and drains the gateway; a second one ends the process at once.
 * Meanwhile each SIGHUP calls `reload`, if it is not NULL. */
void serve_until_stopped(gateway_t *gateway, void (*reload)(void *context), void *context);
