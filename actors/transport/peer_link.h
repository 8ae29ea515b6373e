/* The link's state for one other node: a connection each way on the stream and bulk channels, and a
 * subscription to that node's broadcast. */
#pragma once

#include "actors/runtime/port.h"
#include "actors/runtime/roles.h"
#include "actors/transport/authenticator.h"
#include "actors/transport/receiver.h"
#include "actors/transport/sender.h"

/* The two channels that carry messages, as indexes into the arrays below. */
enum { CONN_STREAM, CONN_BULK, CONNS };

static inline channel_t conn_channel(size_t conn) {
    return conn == CONN_STREAM ? CHANNEL_STREAM : CHANNEL_BULK;
}

/* This node's end of all its peer links, which the link lends to each call. */
typedef struct {
    const network_t *network;
    const node_t *node;
    hello_t hello;
    void *context;
    port_t *port;
    channel_listener_t listeners[CONNS];
    int64_t now_ns;
} local_end_t;

/* Set `member`, and leave the rest zero. */
typedef struct {
    const network_member_t *member;
    sender_t senders[CONNS];
    receiver_t receivers[CONNS];
    dial_t subscription;
    int64_t subscribed_ns;
    int64_t failed_ns;
    int64_t back_off_ns;
} peer_link_t;

void peer_link_close(peer_link_t *peer);

/* Whether the peer has answered the hello on both of our connections. */
bool peer_link_is_up(const peer_link_t *peer);

/* Closes our connections to the peer, tells the replicas at both ends why, and redials later. */
void peer_link_fail(peer_link_t *peer, local_end_t *local, const failure_t *cause);

/* Dials, pings and detects failures. Call it many times a second. */
void peer_link_advance(peer_link_t *peer, local_end_t *local);

/* Queues a message from one of this node's actors, and may empty `message`. */
void peer_link_send(peer_link_t *peer, local_end_t *local, const message_t *envelope,
                    zmq_msg_t *message);

/* Handles a frame that one of our listeners has received under the peer's key. */
void peer_link_receive(peer_link_t *peer, local_end_t *local, size_t conn,
                       const routing_id_t *route, slice_t frame);
