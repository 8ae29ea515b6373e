/* One actor's sockets: a ROUTER on which it receives, and a DEALER to each actor that it has sent
 * to. A coordinator also has a ROUTER for its clients and a PUB socket for its cutoffs, and a
 * scanner has a SUB socket to that. Messages for other nodes go to this node's link, which also
 * relays those nodes' cutoffs. A sender wakes the recipient by its doorbell.
 *
 * A port belongs to one thread. */
#pragma once

#include <zmq.h>

#include "actors/runtime/doorbell.h"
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
/* Wakes the recipients of what port_post and port_retry have sent, each once. A wait does this
 * first. */
void port_flush(port_t *port);

/* Waits until a message may have come, or the time is up; -1 is no limit. */
void port_wait(port_t *port, int64_t timeout_ns);
/* Makes port_wait return at once, now and from now on. Any thread may call it. */
void port_interrupt(port_t *port);
bool port_is_interrupted(const port_t *port);

/* The next message; NULL when there are no more. Lent until the next call. */
const message_t *port_receive(port_t *port);

/* These two are for a client, which has just one socket to read. */

/* Waits until a message may have come or `fd` is readable, and returns whether `fd` is. */
bool port_wait_or_read(port_t *port, int fd);
/* For another event loop to watch, in place of port_wait. It signals only a change, so call
 * port_receive until there is nothing more: at first, and after each signal. */
int port_descriptor(port_t *port);

/* The rest is for the link, which passes messages on as they are encoded. */

/* port_wait with any number of things to wait for. `items` has room for PORT_INPUTS more. */
void port_wait_among(port_t *port, int64_t timeout_ns, zmq_pollitem_t *items, size_t count);
/* Like port_receive, but without decoding; false when there are no more. */
bool port_receive_encoded(port_t *port, zmq_msg_t *frame);
/* Like port_send, for an encoded message. On success it empties `frame`. */
MUST_CHECK status_t port_forward(port_t *port, address_t to, zmq_msg_t *frame, failure_t *err);

static inline slice_t frame_bytes(zmq_msg_t *frame) {
    return (slice_t){zmq_msg_data(frame), zmq_msg_size(frame)};
}
