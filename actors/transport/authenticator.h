/* Who may connect: the ZAP handler, and the only way to make a listening socket. */
#pragma once

#include "actors/transport/wire.h"

/* One to a context. Close its socket after every listener's. */
typedef struct {
    void *context;
    void *socket; /* when it is readable, call authenticator_serve */
} authenticator_t;

MUST_CHECK status_t authenticator_open(authenticator_t *authenticator, void *context,
                                       failure_t *err);

/* Answers a handshake that waits. A key is admitted only if it is a member's key for the channel.
 */
void authenticator_serve(authenticator_t *authenticator, const network_t *network);

/* The member whose key a listener's frame came under, or NULL. A connection outlives the removal of
 * its key, so this is asked of every frame. */
const network_member_t *authenticator_sender(const network_t *network, channel_t channel,
                                             const zmq_msg_t *frame);

/* A listening socket: a PUB for the broadcast, and a ROUTER for any other channel. */
typedef struct {
    const authenticator_t *authenticator;
    channel_t channel;
    endpoint_t endpoint;
    curve_key_t secret_key;
    void *socket; /* NULL between being closed and being restored */
} channel_listener_t;

MUST_CHECK status_t listener_open(channel_listener_t *listener,
                                  const authenticator_t *authenticator, const network_t *network,
                                  channel_t channel, failure_t *err);

/* Listens afresh if the socket has been closed or the node's key has changed. The port takes a
 * moment to come free, so it is to be called now and then. */
void listener_restore(channel_listener_t *listener, const network_t *network);
