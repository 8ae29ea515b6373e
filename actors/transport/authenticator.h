/* Who may connect: the ZAP handler, and the only way to make a listening socket. */
#pragma once

#include "actors/transport/wire.h"

/* One to a context. Close its socket after every door's. */
typedef struct {
    void *context;
    void *socket; /* when it is readable, call guard_serve */
} guard_t;

MUST_CHECK status_t guard_open(guard_t *guard, void *context, failure_t *err);

/* Answers a handshake that waits. A key is admitted only if it is a member's key for the channel.
 */
void guard_serve(guard_t *guard, const network_t *network);

/* The member whose key a door's frame came under, or NULL. A connection outlives the removal of
 * its key, so this is asked of every frame. */
const network_member_t *guard_sender(const network_t *network, channel_t channel,
                                     const zmq_msg_t *frame);

/* A listening socket: a PUB for the broadcast, and a ROUTER for any other channel. */
typedef struct {
    const guard_t *guard;
    channel_t channel;
    endpoint_t endpoint;
    curve_key_t secret_key;
    void *socket; /* NULL between being closed and being restored */
} door_t;

MUST_CHECK status_t door_open(door_t *door, const guard_t *guard, const network_t *network,
                              channel_t channel, failure_t *err);

/* Listens afresh if the socket has been closed or the node's key has changed. The port takes a
 * moment to come free, so it is to be called now and then. */
void door_restore(door_t *door, const network_t *network);
