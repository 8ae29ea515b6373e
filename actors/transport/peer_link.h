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
    door_t doors[WAYS];
    int64_t now_ns;
} home_t;

/* A new one is all zeros but for `member`. */
typedef struct {
    const network_member_t *member;
    outlet_t outlets[WAYS];
    inlet_t inlets[WAYS];
    dial_t subscription;
    int64_t subscribed_ns;
    int64_t failed_ns;
    int64_t back_off_ns;
} neighbour_t;

void neighbour_close(neighbour_t *neighbour);

/* Whether it has welcomed both of our connections. */
bool neighbour_is_reached(const neighbour_t *neighbour);

/* Closes our connections to it, tells the replicas at both ends why, and dials again later. */
void neighbour_break(neighbour_t *neighbour, home_t *home, const failure_t *cause);

/* Dials, pings and notices failures. It is to be called many times a second. */
void neighbour_tend(neighbour_t *neighbour, home_t *home);

/* Queues a message from one of this node's actors, and may empty `message`. */
void neighbour_send(neighbour_t *neighbour, home_t *home, const message_t *envelope,
                    zmq_msg_t *message);

/* Takes a frame that came under its key to one of our doors. */
void neighbour_hear(neighbour_t *neighbour, home_t *home, size_t way, const return_path_t *path,
                    slice_t frame);
