/* The HTTP side of a node: an event loop that turns requests into messages to the node's
 * coordinator, and answers into responses. Worker threads parse and print the large ones.
 * docs/http.md has the routes. */
#pragma once

#include "actors/gateway/server/options.h"
#include "actors/node/fleet.h"

typedef struct gateway gateway_t;

/* The gateway is listening on return. The fleet must outlive it, and has one gateway at most. */
MUST_CHECK status_t gateway_start(gateway_t **out, fleet_t *fleet, const gateway_options_t *options,
                                  failure_t *err);
/* Such as "https://[::1]:7700", with the port that was bound. */
const char *gateway_url(const gateway_t *gateway);

/* Stops accepting, and returns once the requests in flight have been answered. Those that take
 * longer than LIMIT_DRAIN_S are cut off. */
void gateway_drain(gateway_t *gateway);
/* Cuts off whatever has not been drained. */
void gateway_destroy(gateway_t **gateway);
