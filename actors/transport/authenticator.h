/* Decides who may connect: the ZAP handler, and the only way to make a listening socket. */
#pragma once

#include "actors/transport/wire.h"

/* One for each ZeroMQ context. Close its socket after those of all listeners. */
typedef struct {
    void *context;
    void *socket; /* when it is readable, call authenticator_serve */
} authenticator_t;

MUST_CHECK status_t authenticator_open(authenticator_t *authenticator, void *context,
                                       failure_t *err);

/* Answers a pending handshake. It admits a key only if that is a member's for the channel. */
void authenticator_serve(authenticator_t *authenticator, const network_t *network);

/* The member whose key sent a frame to a listener, or NULL. A connection outlives the removal of
 * its key from the configuration, so every frame must be checked. */
const network_member_t *authenticator_sender(const network_t *network, channel_t channel,
                                             const zmq_msg_t *frame);

/* A listening socket: a PUB for the broadcast, and a ROUTER for any other channel. */
typedef struct {
    const authenticator_t *authenticator;
    channel_t channel;
    endpoint_t endpoint;
    curve_key_t secret_key;
    void *socket; /* NULL from when it is closed until listener_reopen succeeds */
} channel_listener_t;

MUST_CHECK status_t listener_open(channel_listener_t *listener,
                                  const authenticator_t *authenticator, const network_t *network,
                                  channel_t channel, failure_t *err);

/* Listens again if the socket has been closed or the node's key has changed. The port takes a
 * moment to come free, so call this periodically. */
void listener_reopen(channel_listener_t *listener, const network_t *network);
