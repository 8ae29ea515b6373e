/* One connection to a channel of another node, under pinned keys. It is never made twice: libzmq
 * would hide the hole that a reconnection leaves, and gives up for good once it has been refused.
 * After a failure the owner closes the dial and begins again. */
#pragma once

#include "actors/transport/wire.h"

/* All zeros is closed. */
typedef struct {
    void *socket; /* a SUB for the broadcast, or else a DEALER; NULL until the host is looked up */
    void *monitor;
    dns_lookup_t *lookup;
    void *context;
    channel_t channel;
    curve_key_t secret_key;
    curve_key_t public_key;
    curve_key_t server_key;
    char place[192]; /* host and port, for messages */
} dial_t;

void dial_begin(dial_t *dial, void *context, const network_t *network,
                const network_member_t *member, channel_t channel);
void dial_close(dial_t *dial);

static inline bool dial_is_closed(const dial_t *dial) {
    return !dial->socket && !dial->lookup;
}

/* Connects once the host has been looked up, and fails if the connection has. It never blocks. */
MUST_CHECK status_t dial_advance(dial_t *dial, failure_t *err);
