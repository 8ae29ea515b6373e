/* All that the link has with one other node: a connection each way on the stream and bulk channels,
 * and a subscription to its broadcast. */
#pragma once

#include "actors/runtime/port.h"
#include "actors/runtime/roles.h"
#include "actors/transport/authenticator.h"
#include "actors/transport/receiver.h"
#include "actors/transport/sender.h"

/* The channels that carry messages, as indexes. */
enum { WAY_STREAM, WAY_BULK, WAYS };

static inline channel_t way_channel(size_t way) {
    return way == WAY_STREAM ? CHANNEL_STREAM : CHANNEL_BULK;
}

/* This node's side of things, which the link lends to each call. */
typedef struct {
    const network_t *network;
    const node_t *node;
    hello_t hello;
    void *context;
    port_t *port;
    channel_listener_t listeners[WAYS];
    int64_t now_ns;
} local_end_t;

/* A new one is all zeros but for `member`. */
typedef struct {
    const network_member_t *member;
    sender_t senders[WAYS];
    receiver_t receivers[WAYS];
    dial_t subscription;
    int64_t subscribed_ns;
    int64_t failed_ns;
    int64_t back_off_ns;
} peer_link_t;

void peer_link_close(peer_link_t *peer);

/* Whether it has welcomed both of our connections. */
bool peer_link_is_reached(const peer_link_t *peer);

/* Closes our connections to it, tells the replicas at both ends why, and dials again later. */
void peer_link_break(peer_link_t *peer, local_end_t *local, const failure_t *cause);

/* Dials, pings and notices failures. It is to be called many times a second. */
void peer_link_advance(peer_link_t *peer, local_end_t *local);

/* Queues a message from one of this node's actors, and may empty `message`. */
void peer_link_send(peer_link_t *peer, local_end_t *local, const message_t *envelope,
                    zmq_msg_t *message);

/* Takes a frame that came under its key to one of our listeners. */
void peer_link_receive(peer_link_t *peer, local_end_t *local, size_t way, const routing_id_t *path,
                       slice_t frame);
