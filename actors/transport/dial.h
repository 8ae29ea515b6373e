/* One outgoing connection to a channel of another node, with both keys pinned. It never reconnects:
 * libzmq would hide the messages lost in between, and gives up for good once its key has been
 * refused. After a failure, the owner closes the dial and begins a new one. */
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
    char address[192]; /* host and port, for error messages */
} dial_t;

void dial_begin(dial_t *dial, void *context, const network_t *network,
                const network_member_t *member, channel_t channel);
void dial_close(dial_t *dial);

static inline bool dial_is_closed(const dial_t *dial) {
    return !dial->socket && !dial->lookup;
}

/* Connects once the host has been looked up. Fails if the connection has failed. Never blocks. */
MUST_CHECK status_t dial_advance(dial_t *dial, failure_t *err);
