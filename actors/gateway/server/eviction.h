/* Decides which client loses its connection: one that is silent, or holds what another needs. */
#pragma once

#include "actors/gateway/server/server.h"

/* The limit on connections counts the authenticated ones. Anonymous connections may use what those
 * leave free, and this many more. */
enum { SPARE_CONNECTIONS = 64 };

/* `wanted`, or fewer if the process's limit on descriptors would leave the engine too few.
 * `open_count` are in use already. */
uint32_t connections_affordable(uint32_t wanted, int open_count);

/* Closes the anonymous connection that has been waiting longest. */
void evict_anonymous(server_t *server);
/* Whether the exchange may take one of `limit` slots, of which `used` are taken. Tokens with little
 * in flight get a few extra, so that a busy token cannot block others, or its own revocation. */
bool exchange_gets_slot(const exchange_t *exchange, size_t used, uint32_t limit);
/* Marks the exchange's connection as authenticated. At the limit it replaces one that is idle or
 * has stalled. If there is none, and no extra slot either, the result is `overloaded`. */
MUST_CHECK status_t connection_authenticate(const exchange_t *exchange, failure_t *err);

/* Applies the time limits. Call it several times a second. */
void evict_overdue(server_t *server, int64_t now_ns);
