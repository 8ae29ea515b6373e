#include "actors/runtime/port.h"

#include <czmq.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>

#include "actors/runtime/send_queue.h"
#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/base/system.h"

/* The queue between two actors holds far more than LIMIT_JOBS requests ever put in it. */
enum { QUEUE_MESSAGES = 1 << 20 };

/* A message that has been counted can be out of reach for a moment, while another sender is halfway
 * through signalling the socket's mailbox. The port then tries again after this long at most. */
#define REREAD_NS MILLISECOND_NS

typedef struct {
    address_t address;
    void *socket;
    doorbell_t *bell; /* NULL for a broadcast */
    port_input_t input;
    bool is_owed_ring;
} port_peer_t;

struct port {
    uint64_t fleet;
    address_t address;
    doorbell_t *bell;
    atomic_bool is_interrupted;
    void *inputs[PORT_INPUTS];     /* NULL where there is no socket */
    bool found_empty[PORT_INPUTS]; /* by the last read */
    /* The thread waits on the socket, and not on the doorbell. A socket's descriptor signals only
     * after a read has found nothing, so reads then go on whatever the count says. */
    bool is_polled[PORT_INPUTS];
    LIST(port_peer_t) peers;
    send_queue_t unsent;
    zmq_msg_t frame;
    arena_t arena;
    message_t message;
};

/* ThreadSanitizer cannot see into libzmq, so it is told that receiving a message follows sending
 * it. The two sides meet at an address that the message's bytes choose. With one address for all
 * messages, any message would seem to order every pair of actors, and races would go unseen. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
static void *meeting_point(const void *data, size_t size) {
    static uint64_t points[1 << 16];
    return &points[hash_bytes((slice_t){data, size}) % COUNT_OF(points)];
}
#define ANNOUNCE_SEND(data, size) __tsan_release(meeting_point(data, size))
#define ANNOUNCE_RECEIVE(data, size) __tsan_acquire(meeting_point(data, size))
#else
#define ANNOUNCE_SEND(data, size)
#define ANNOUNCE_RECEIVE(data, size)
#endif

/* The sockets come from zsys_socket, since zsock_new aborts when descriptors have run out. */
static void close_socket(void **socket) {
    if (*socket) {
        zsys_close(*socket, __FILE__, __LINE__);
        *socket = NULL;
    }
}

static bool set_option(void *socket, int option, int value) {
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

typedef struct {
    char text[64];
} inproc_name_t;

static inproc_name_t inproc_name(const port_t *port, address_t address, port_input_t input) {
    inproc_name_t name;
    snprintf(name.text, sizeof name.text, "inproc://tutti-%" PRIx64 "-%" PRIx32 "-%d", port->fleet,
             address, input);
    return name;
}

/* Makes a socket, and binds it to or connects it with an endpoint of `address`. */
static status_t attach(const port_t *port, void **out, int type, address_t address,
                       port_input_t input, failure_t *err) {
    inproc_name_t name = inproc_name(port, address, input);
    void *socket = zsys_socket(type, __FILE__, __LINE__);
    bool binds = type == ZMQ_ROUTER || type == ZMQ_PUB;
    if (!socket || !set_option(socket, ZMQ_SNDHWM, QUEUE_MESSAGES) ||
        !set_option(socket, ZMQ_RCVHWM, QUEUE_MESSAGES) ||
        (type == ZMQ_SUB && zmq_setsockopt(socket, ZMQ_SUBSCRIBE, "", 0)) ||
        (binds ? zmq_bind : zmq_connect)(socket, name.text)) {
        failure_format(err, STATUS_IO, "open a socket for %s: %s", name.text, zmq_strerror(errno));
        close_socket(&socket);
        return failure_code(err);
    }
    *out = socket;
    return STATUS_OK;
}

/* A ROUTER reads from its senders in turn, and pays libzmq's system calls for each that it finds
 * empty. So clients and scanners, which take turns at the coordinator, have a ROUTER each. */
static bool has_client_input(address_t address) {
    return address == address_sibling(address, ACTOR_COORDINATOR);
}

/* The peer is lent until the next call. */
static status_t peer_at(port_t *port, address_t address, port_peer_t **out, failure_t *err) {
    for (size_t i = 0; i < port->peers.count; i++) {
        if (port->peers.items[i].address == address) {
            *out = &port->peers.items[i];
            return STATUS_OK;
        }
    }
    bool publishes = address_kind(address) == ACTOR_BROADCAST;
    bool is_client = address_kind(port->address) == ACTOR_CLIENT && has_client_input(address);
    port_peer_t peer = {address, .input = publishes   ? INPUT_BROADCAST
                                          : is_client ? INPUT_CLIENTS
                                                      : INPUT_ACTORS};
    TRY(attach(port, &peer.socket, publishes ? ZMQ_PUB : ZMQ_DEALER, address, peer.input, err));
    peer.bell = publishes ? NULL : doorbell_acquire(port->fleet, address);
    list_push(&port->peers, peer);
    *out = &port->peers.items[port->peers.count - 1];
    return STATUS_OK;
}

static status_t open_broadcast(port_t *port, failure_t *err) {
    uint32_t node = address_node(port->address);
    address_t own = address_of(node, ACTOR_BROADCAST, BROADCAST_OWN);
    address_t relayed = address_of(node, ACTOR_BROADCAST, BROADCAST_RELAYED);
    actor_kind_t kind = address_kind(port->address);
    port_peer_t *publisher;
    if (port->address == address_of(node, ACTOR_COORDINATOR, 0)) {
        return peer_at(port, own, &publisher, err);
    }
    bool subscribes = kind == ACTOR_SCANNER && address_index(port->address) < LIMIT_THREADS;
    if (!subscribes && port->address != address_of(node, ACTOR_LINK, 0)) {
        return STATUS_OK;
    }
    TRY(attach(port, &port->inputs[INPUT_BROADCAST], ZMQ_SUB, own, INPUT_BROADCAST, err));
    doorbell_subscribe(port->bell);
    if (kind == ACTOR_LINK) {
        return peer_at(port, relayed, &publisher, err);
    }
    if (node && zmq_connect(port->inputs[INPUT_BROADCAST],
                            inproc_name(port, relayed, INPUT_BROADCAST).text)) {
        return failure_set(err, STATUS_IO, "subscribe to cutoffs: %s", zmq_strerror(errno));
    }
    return STATUS_OK;
}

static status_t open_inputs(port_t *port, failure_t *err) {
    address_t address = port->address;
    TRY(attach(port, &port->inputs[INPUT_ACTORS], ZMQ_ROUTER, address, INPUT_ACTORS, err));
    port->bell = doorbell_acquire(port->fleet, address); /* now that the address is ours */
    if (has_client_input(address)) {
        TRY(attach(port, &port->inputs[INPUT_CLIENTS], ZMQ_ROUTER, address, INPUT_CLIENTS, err));
    }
    return open_broadcast(port, err);
}

static transmit_fn transmit;

status_t port_open(port_t **out, uint64_t fleet, address_t address, failure_t *err) {
    port_t *port = zalloc(sizeof *port);
    port->fleet = fleet;
    port->address = address;
    port->unsent = (send_queue_t){.transmit = transmit, .context = port};
    zmq_msg_init(&port->frame);
    if (open_inputs(port, err)) {
        port_destroy(&port);
        return failure_code(err);
    }
    *out = port;
    return STATUS_OK;
}

void port_destroy(port_t **port) {
    port_t *self = *port;
    if (!self) {
        return;
    }
    for (size_t i = 0; i < self->peers.count; i++) {
        close_socket(&self->peers.items[i].socket);
        doorbell_release(&self->peers.items[i].bell);
    }
    for (size_t i = 0; i < PORT_INPUTS; i++) {
        close_socket(&self->inputs[i]);
    }
    doorbell_retire(&self->bell);
    zmq_msg_close(&self->frame);
    free(self->peers.items);
    send_queue_free(&self->unsent);
    arena_free(&self->arena);
    free(self);
    *port = NULL;
}

static status_t not_sent(address_t to, failure_t *err) {
    return failure_set(err, errno == EAGAIN ? STATUS_OVERLOADED : STATUS_IO,
                       "send to actor %" PRIx32 ": %s", to, zmq_strerror(errno));
}

static void count_sent(port_peer_t *peer) {
    if (peer->bell) {
        doorbell_count(peer->bell, peer->input, 1);
    }
    peer->is_owed_ring = true;
}

void port_flush(port_t *port) {
    for (size_t i = 0; i < port->peers.count; i++) {
        port_peer_t *peer = &port->peers.items[i];
        if (peer->is_owed_ring && peer->bell) {
            doorbell_ring(peer->bell);
        } else if (peer->is_owed_ring) {
            doorbell_ring_subscribers(port->fleet, address_node(peer->address));
        }
        peer->is_owed_ring = false;
    }
}

static status_t send_encoded(port_t *port, address_t to, slice_t encoded, failure_t *err) {
    port_peer_t *peer = NULL;
    bool is_local = address_node(to) == address_node(port->address);
    TRY(peer_at(port, is_local ? to : address_sibling(port->address, ACTOR_LINK), &peer, err));
    ANNOUNCE_SEND(encoded.data, encoded.size);
    if (TEMP_FAILURE_RETRY(zmq_send(peer->socket, encoded.data, encoded.size, ZMQ_DONTWAIT)) < 0) {
        return not_sent(to, err);
    }
    count_sent(peer);
    return STATUS_OK;
}

status_t port_send(port_t *port, message_t *message, failure_t *err) {
    buffer_t *encoded = &port->unsent.encoded;
    message->from = port->address;
    message_encode(encoded, message);
    status_t status = send_encoded(port, message->to, buffer_slice(encoded), err);
    buffer_clear(encoded);
    port_flush(port);
    return status;
}

static bool transmit(void *port, address_t to, slice_t encoded) {
    failure_t bounce;
    return !send_encoded(port, to, encoded, &bounce);
}

void port_post(port_t *port, message_t *message) {
    message->from = port->address;
    send_queue_post(&port->unsent, message);
}

int64_t port_retry(port_t *port, int64_t now_ns) {
    return send_queue_retry(&port->unsent, now_ns);
}

status_t port_forward(port_t *port, address_t to, zmq_msg_t *frame, failure_t *err) {
    port_peer_t *peer = NULL;
    TRY(peer_at(port, to, &peer, err));
    ANNOUNCE_SEND(zmq_msg_data(frame), zmq_msg_size(frame));
    if (TEMP_FAILURE_RETRY(zmq_msg_send(frame, peer->socket, ZMQ_DONTWAIT)) < 0) {
        return not_sent(to, err);
    }
    count_sent(peer);
    port_flush(port);
    return STATUS_OK;
}

static int milliseconds(int64_t timeout_ns) {
    return timeout_ns < 0
               ? -1
               : (int)MINIMUM((timeout_ns + MILLISECOND_NS - 1) / MILLISECOND_NS, INT_MAX);
}

void port_wait_among(port_t *port, int64_t timeout_ns, zmq_pollitem_t *items, size_t count) {
    port_flush(port);
    size_t end = count;
    for (size_t i = 0; i < PORT_INPUTS; i++) {
        if (port->inputs[i]) {
            items[end++] = (zmq_pollitem_t){.socket = port->inputs[i], .events = ZMQ_POLLIN};
        }
    }
    zmq_poll(items, (int)end, milliseconds(timeout_ns));
    for (size_t i = 0; i < PORT_INPUTS; i++) {
        port->is_polled[i] = port->inputs[i] && items[count++].revents;
    }
}

int port_descriptor(port_t *port) {
    port->is_polled[INPUT_ACTORS] = true;
    return zsock_fd(port->inputs[INPUT_ACTORS]);
}

/* zmq_poll would make several system calls for each socket. */
bool port_wait_or_read(port_t *port, int fd) {
    struct pollfd polled[] = {{port_descriptor(port), POLLIN, 0}, {fd, POLLIN, 0}};
    poll(polled, COUNT_OF(polled), port->found_empty[INPUT_ACTORS] ? -1 : 0);
    return polled[1].revents;
}

void port_wait(port_t *port, int64_t timeout_ns) {
    port_flush(port);
    doorbell_reset(port->bell);
    for (port_input_t i = 0; i < PORT_INPUTS; i++) {
        if (doorbell_unread(port->bell, i) > 0) {
            int64_t most_ns = port->found_empty[i] && !port->is_polled[i] ? REREAD_NS : 0;
            timeout_ns = timeout_ns < 0 ? most_ns : MINIMUM(timeout_ns, most_ns);
        }
        port->found_empty[i] = port->is_polled[i] = false;
    }
    if (timeout_ns && !port->is_interrupted) {
        doorbell_wait(port->bell, timeout_ns);
    }
}

void port_interrupt(port_t *port) {
    port->is_interrupted = true;
    doorbell_ring(port->bell);
}

bool port_is_interrupted(const port_t *port) {
    return port->is_interrupted;
}

/* Reads a message's last frame; a ROUTER puts the sender's routing id before it. */
static bool read_frame(void *socket, zmq_msg_t *frame) {
    do {
        if (TEMP_FAILURE_RETRY(zmq_msg_recv(frame, socket, ZMQ_DONTWAIT)) < 0) {
            return false;
        }
    } while (zmq_msg_more(frame));
    ANNOUNCE_RECEIVE(zmq_msg_data(frame), zmq_msg_size(frame));
    return true;
}

/* A broadcast may be dropped, and a ring may stand for several. So its count says only that there
 * may be some, and is cleared once the socket is empty. */
static bool read_input(port_t *port, port_input_t input, zmq_msg_t *frame) {
    int32_t unread = doorbell_unread(port->bell, input);
    if (unread <= 0 && !port->is_polled[input]) {
        return false;
    }
    bool found = read_frame(port->inputs[input], frame);
    if (input == INPUT_BROADCAST) {
        doorbell_count(port->bell, input, found ? 0 : -unread);
    } else {
        doorbell_count(port->bell, input, found ? -1 : 0);
        port->found_empty[input] = !found;
    }
    return found;
}

bool port_receive_encoded(port_t *port, zmq_msg_t *frame) {
    for (port_input_t i = 0; i < PORT_INPUTS; i++) {
        if (read_input(port, i, frame)) {
            return true;
        }
    }
    return false;
}

const message_t *port_receive(port_t *port) {
    while (port_receive_encoded(port, &port->frame)) {
        arena_reset(&port->arena);
        failure_t err;
        if (!message_decode(&port->message, frame_bytes(&port->frame), &port->arena, &err)) {
            return &port->message;
        }
        zsys_warning("tutti dropped a message: %s", err.message);
    }
    return NULL;
}
