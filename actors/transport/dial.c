#include "actors/transport/dial.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/system.h"

/* The monitor gets only failures, which are few: if it filled up, it would block the I/O thread. */
enum {
    FAILURE_EVENTS = ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_DISCONNECTED |
                     ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                     ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL
};

/* In effect never. With reconnection off, libzmq would not report a refused connection. */
enum { RECONNECT_MS = 7 * 24 * 3600 * 1000 };

void dial_begin(dial_t *dial, void *context, const network_t *network,
                const network_member_t *member, channel_t channel) {
    *dial = (dial_t){
        .lookup = dns_lookup_start(member->host, member->port + channel),
        .context = context,
        .channel = channel,
        .secret_key = *channel_key(&network->secret_keys, channel),
        .public_key = *channel_key(&network_find(network, network->node)->public_keys, channel),
        .server_key = *channel_key(&member->public_keys, channel),
    };
    snprintf(dial->address, sizeof dial->address, "%.*s port %u",
             SLICE_ARGS(slice_of(member->host)), member->port + channel);
}

void dial_close(dial_t *dial) {
    if (dial->socket) { /* an event that has no reader would block the I/O thread */
        zmq_socket_monitor(dial->socket, NULL, 0);
    }
    wire_close(&dial->socket);
    wire_close(&dial->monitor);
    dns_lookup_destroy(&dial->lookup);
}

static bool open_monitor(dial_t *dial) {
    char name[48];
    snprintf(name, sizeof name, "inproc://monitor-%" PRIx64, entropy_u64());
    dial->monitor = zmq_socket(dial->context, ZMQ_PAIR);
    return dial->monitor && wire_set(dial->monitor, ZMQ_LINGER, 0) &&
           !zmq_socket_monitor(dial->socket, name, FAILURE_EVENTS) &&
           !zmq_connect(dial->monitor, name);
}

static status_t connect_to_result(dial_t *dial, failure_t *err) {
    endpoint_t endpoint;
    TRY(dns_lookup_result(dial->lookup, &endpoint, err));
    dns_lookup_destroy(&dial->lookup);
    TRY(wire_open(&dial->socket, dial->context,
                  dial->channel == CHANNEL_BROADCAST ? ZMQ_SUB : ZMQ_DEALER, dial->channel,
                  &endpoint, err));
    void *socket = dial->socket;
    if (!wire_set_text(socket, ZMQ_CURVE_SERVERKEY, dial->server_key.text) ||
        !wire_set_text(socket, ZMQ_CURVE_PUBLICKEY, dial->public_key.text) ||
        !wire_set_text(socket, ZMQ_CURVE_SECRETKEY, dial->secret_key.text) ||
        !wire_set(socket, ZMQ_RECONNECT_IVL, RECONNECT_MS) || !open_monitor(dial) ||
        zmq_connect(socket, endpoint.text)) {
        return failure_set(err, STATUS_IO, "connect to %s: %s", dial->address, zmq_strerror(errno));
    }
    return STATUS_OK;
}

static const char *explain(uint16_t event) {
    switch (event) {
    case ZMQ_EVENT_CONNECT_RETRIED:
        return "connection refused, or no route to it";
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        return "key refused: the node that listens there does not list the caller's key";
    case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL:
        return "what listens there does not speak CurveZMQ";
    case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
        return "it hung up during the handshake, as it does when the server key listed for it is "
               "wrong";
    default:
        return "the connection was cut";
    }
}

status_t dial_advance(dial_t *dial, failure_t *err) {
    if (dial->lookup) {
        return dns_lookup_is_done(dial->lookup) ? connect_to_result(dial, err) : STATUS_OK;
    }
    uint16_t event; /* the first two bytes of the monitor's message */
    if (TEMP_FAILURE_RETRY(zmq_recv(dial->monitor, &event, sizeof event, ZMQ_DONTWAIT)) < 0) {
        return STATUS_OK;
    }
    return failure_set(err, STATUS_UNAVAILABLE, "%s: %s", dial->address, explain(event));
}
