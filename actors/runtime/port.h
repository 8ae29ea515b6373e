/* One actor's sockets: a ROUTER on which it receives, and a DEALER to each actor that it has sent
 * to. A coordinator also has a PUB socket for its cutoffs, and a scanner a SUB socket to that.
 * Messages for other nodes go to this node's link, which also relays those nodes' cutoffs.
 *
 * A port belongs to one thread. */
#pragma once

#include <zmq.h>

#include "proto/message.h"

typedef struct port port_t;

/* `fleet` is a random number that keeps apart the endpoints of several fleets in one process. */
MUST_CHECK status_t port_open(port_t **out, uint64_t fleet, address_t address, failure_t *err);
void port_destroy(port_t **port);

/* Fills in `from`. It never blocks: a full queue is `overloaded`. */
MUST_CHECK status_t port_send(port_t *port, message_t *message, failure_t *err);
/* port_send for a message that must not be lost: if it bounces, it waits in the port, as
 * send_queue.h describes. Call port_retry afterwards, and again at the time that it returns. */
void port_post(port_t *port, message_t *message);
int64_t port_retry(port_t *port, int64_t now_ns);

/* Waits until a message may have come, `fd` (unless it is -1) is readable, or the time is up; -1 is
 * no limit. Returns whether `fd` is readable. */
bool port_wait(port_t *port, int64_t timeout_ns, int fd);

/* For another event loop to watch. It signals only a change, so after each signal call port_wait,
 * and then port_receive until there is nothing more. */
int port_descriptor(port_t *port);

/* The next message after a port_wait; NULL when there are no more. Lent until the next call. */
const message_t *port_receive(port_t *port);

/* The rest is for the link, which passes messages on as they are encoded. */

enum { PORT_INPUTS = 2 };

/* port_wait with any number of things to wait for. `items` has room for PORT_INPUTS more. */
void port_wait_among(port_t *port, int64_t timeout_ns, zmq_pollitem_t *items, size_t count);
/* Like port_receive, but without decoding; false when there are no more. */
bool port_receive_encoded(port_t *port, zmq_msg_t *frame);
/* Like port_send, for an encoded message. On success it empties `frame`. */
MUST_CHECK status_t port_forward(port_t *port, address_t to, zmq_msg_t *frame, failure_t *err);

static inline slice_t frame_bytes(zmq_msg_t *frame) {
    return (slice_t){zmq_msg_data(frame), zmq_msg_size(frame)};
}
