/* Which client loses its connection, when it is silent or holds what another one needs. */
#pragma once

#include "actors/gateway/server/server.h"

/* The limit on connections counts those that have shown a token. Strangers may use what those leave
 * free, and this many more. */
enum { SPARE_CONNECTIONS = 64 };

/* `wanted`, or fewer if the process's limit on descriptors would leave the engine too few.
 * `open_count` are in use already. */
uint32_t connections_affordable(uint32_t wanted, int open_count);

/* Closes the connection without a token that has been waiting longest. */
void evict_stranger(server_t *server);
/* Whether an exchange may take a place, of which `used` are taken. Past the limit, a few more go to
 * tokens that have little in flight, so that one token cannot shut out the rest, or its revocation.
 */
bool exchange_finds_place(const exchange_t *exchange, size_t used, uint32_t limit);
/* The exchange has shown a valid token. At the limit its connection replaces one that is idle or
 * has stalled, and if there is none and no place either, it is `overloaded`. */
MUST_CHECK status_t connection_trust(const exchange_t *exchange, failure_t *err);

/* Applies the time limits. Call it several times a second. */
void evict_overdue(server_t *server, int64_t now_ns);
