#include "actors/runtime/port.h"

#include <czmq.h>
#include <inttypes.h>
#include <poll.h>

#include "actors/runtime/send_queue.h"
#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/base/system.h"

/* The queue between two actors holds far more than LIMIT_JOBS requests ever put in it. */
enum { QUEUE_MESSAGES = 1 << 20 };

/* In the order served: a cutoff is worth most when it is early. */
enum { INPUT_BROADCAST, INPUT_STREAM, INPUTS = PORT_INPUTS };

typedef struct {
    address_t address;
    void *socket;
} port_peer_t;

struct port {
    uint64_t fleet;
    address_t address;
    void *inputs[INPUTS];
    int descriptors[INPUTS]; /* -1 where there is no socket */
    bool readable[INPUTS];   /* until a read has found nothing */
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

static inproc_name_t inproc_name(const port_t *port, address_t address) {
    inproc_name_t name;
    snprintf(name.text, sizeof name.text, "inproc://tutti-%" PRIx64 "-%" PRIx32, port->fleet,
             address);
    return name;
}

/* Makes a socket, and binds it to or connects it with the endpoint of `address`. */
static status_t attach(const port_t *port, void **out, int type, address_t address,
                       failure_t *err) {
    inproc_name_t name = inproc_name(port, address);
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

static status_t socket_to(port_t *port, address_t address, void **socket, failure_t *err) {
    for (size_t i = 0; i < port->peers.count; i++) {
        if (port->peers.items[i].address == address) {
            *socket = port->peers.items[i].socket;
            return STATUS_OK;
        }
    }
    TRY(attach(port, socket, address_kind(address) == ACTOR_BROADCAST ? ZMQ_PUB : ZMQ_DEALER,
               address, err));
    list_push(&port->peers, (port_peer_t){address, *socket});
    return STATUS_OK;
}

static status_t open_broadcast(port_t *port, failure_t *err) {
    uint32_t node = address_node(port->address);
    address_t own = address_of(node, ACTOR_BROADCAST, BROADCAST_OWN);
    address_t relayed = address_of(node, ACTOR_BROADCAST, BROADCAST_RELAYED);
    actor_kind_t kind = address_kind(port->address);
    void *publisher;
    if (port->address == address_of(node, ACTOR_COORDINATOR, 0)) {
        return socket_to(port, own, &publisher, err);
    }
    bool subscribes = kind == ACTOR_SCANNER && address_index(port->address) < LIMIT_THREADS;
    if (!subscribes && port->address != address_of(node, ACTOR_LINK, 0)) {
        return STATUS_OK;
    }
    TRY(attach(port, &port->inputs[INPUT_BROADCAST], ZMQ_SUB, own, err));
    if (kind == ACTOR_LINK) {
        return socket_to(port, relayed, &publisher, err);
    }
    if (node && zmq_connect(port->inputs[INPUT_BROADCAST], inproc_name(port, relayed).text)) {
        return failure_set(err, STATUS_IO, "subscribe to cutoffs: %s", zmq_strerror(errno));
    }
    return STATUS_OK;
}

static transmit_fn transmit;

status_t port_open(port_t **out, uint64_t fleet, address_t address, failure_t *err) {
    port_t *port = zalloc(sizeof *port);
    port->fleet = fleet;
    port->address = address;
    port->unsent = (send_queue_t){.transmit = transmit, .context = port};
    zmq_msg_init(&port->frame);
    if (attach(port, &port->inputs[INPUT_STREAM], ZMQ_ROUTER, address, err) ||
        open_broadcast(port, err)) {
        port_destroy(&port);
        return failure_code(err);
    }
    for (size_t i = 0; i < INPUTS; i++) {
        port->descriptors[i] = port->inputs[i] ? zsock_fd(port->inputs[i]) : -1;
        port->readable[i] = port->inputs[i];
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
    }
    for (size_t i = 0; i < INPUTS; i++) {
        close_socket(&self->inputs[i]);
    }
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

static status_t send_encoded(port_t *port, address_t to, slice_t encoded, failure_t *err) {
    void *socket = NULL;
    bool is_local = address_node(to) == address_node(port->address);
    TRY(socket_to(port, is_local ? to : address_sibling(port->address, ACTOR_LINK), &socket, err));
    ANNOUNCE_SEND(encoded.data, encoded.size);
    if (TEMP_FAILURE_RETRY(zmq_send(socket, encoded.data, encoded.size, ZMQ_DONTWAIT)) < 0) {
        return not_sent(to, err);
    }
    return STATUS_OK;
}

status_t port_send(port_t *port, message_t *message, failure_t *err) {
    buffer_t *encoded = &port->unsent.encoded;
    message->from = port->address;
    message_encode(encoded, message);
    status_t status = send_encoded(port, message->to, buffer_slice(encoded), err);
    buffer_clear(encoded);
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
    void *socket = NULL;
    TRY(socket_to(port, to, &socket, err));
    ANNOUNCE_SEND(zmq_msg_data(frame), zmq_msg_size(frame));
    return TEMP_FAILURE_RETRY(zmq_msg_send(frame, socket, ZMQ_DONTWAIT)) < 0 ? not_sent(to, err)
                                                                             : STATUS_OK;
}

static int milliseconds(int64_t timeout_ns) {
    return timeout_ns < 0
               ? -1
               : (int)MINIMUM((timeout_ns + MILLISECOND_NS - 1) / MILLISECOND_NS, INT_MAX);
}

void port_wait_among(port_t *port, int64_t timeout_ns, zmq_pollitem_t *items, size_t count) {
    size_t first = port->inputs[INPUT_BROADCAST] ? INPUT_BROADCAST : INPUT_STREAM;
    zmq_pollitem_t *own = items + count;
    for (size_t i = first; i < INPUTS; i++) {
        own[i - first] = (zmq_pollitem_t){.socket = port->inputs[i], .events = ZMQ_POLLIN};
    }
    zmq_poll(items, (int)(count + INPUTS - first), milliseconds(timeout_ns));
    for (size_t i = first; i < INPUTS; i++) {
        port->readable[i] = own[i - first].revents;
    }
}

int port_descriptor(port_t *port) {
    return port->descriptors[INPUT_STREAM];
}

/* zmq_poll makes several system calls for each socket. A socket's descriptor signals only after a
 * read has found nothing, which is enough here, since nothing else is done with these sockets. */
bool port_wait(port_t *port, int64_t timeout_ns, int fd) {
    struct pollfd polled[INPUTS + 1] = {[INPUTS] = {fd, POLLIN, 0}};
    for (size_t i = 0; i < INPUTS; i++) {
        polled[i] = (struct pollfd){port->descriptors[i], POLLIN, 0};
        timeout_ns = port->readable[i] ? 0 : timeout_ns;
    }
    poll(polled, INPUTS + 1, milliseconds(timeout_ns));
    for (size_t i = 0; i < INPUTS; i++) {
        port->readable[i] |= polled[i].revents != 0;
    }
    return polled[INPUTS].revents;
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

bool port_receive_encoded(port_t *port, zmq_msg_t *frame) {
    for (size_t i = 0; i < INPUTS; i++) {
        if (port->readable[i] && read_frame(port->inputs[i], frame)) {
            return true;
        }
        port->readable[i] = false;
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
