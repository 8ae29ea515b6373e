#include "actors/transport/wire.h"

#include <errno.h>
#include <unistd.h>

/* Encrypting is done on the I/O threads, so each channel that can be busy has its own. */
enum { THREAD_QUERIES, THREAD_FILES, THREAD_BULK, THREADS };

/* In frames. A sender's is short: its backlog stays in the link, where heartbeats overtake it. */
enum { QUEUE_FRAMES = 256, SHORT_QUEUE_FRAMES = 16 };

status_t wire_context_new(void **out, failure_t *err) {
    void *context = zmq_ctx_new();
    if (!context || zmq_ctx_set(context, ZMQ_IO_THREADS, THREADS)) {
        failure_format(err, STATUS_IO, "start ZeroMQ: %s", zmq_strerror(errno));
        wire_context_destroy(&context);
        return failure_code(err);
    }
    *out = context;
    return STATUS_OK;
}

void wire_context_destroy(void **context) {
    if (*context) {
        TEMP_FAILURE_RETRY(zmq_ctx_term(*context));
        *context = NULL;
    }
}

bool wire_set(void *socket, int option, int value) {
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

bool wire_set_text(void *socket, int option, const char *text) {
    return zmq_setsockopt(socket, option, text, strlen(text)) == 0;
}

static bool set_int64(void *socket, int option, int64_t value) {
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

status_t wire_open(void **out, void *context, int type, channel_t channel,
                   const endpoint_t *endpoint, failure_t *err) {
    int thread = channel == CHANNEL_FILES  ? THREAD_FILES
                 : channel == CHANNEL_BULK ? THREAD_BULK
                                           : THREAD_QUERIES;
    bool keeps_backlog = type == ZMQ_DEALER && channel != CHANNEL_FILES;
    void *socket = zmq_socket(context, type);
    if (!socket || !wire_set(socket, ZMQ_LINGER, 0) ||
        !wire_set(socket, ZMQ_IPV6, endpoint->is_ipv6) ||
        !wire_set(socket, ZMQ_SNDHWM, keeps_backlog ? SHORT_QUEUE_FRAMES : QUEUE_FRAMES) ||
        !wire_set(socket, ZMQ_RCVHWM, QUEUE_FRAMES) || !wire_set(socket, ZMQ_TCP_KEEPALIVE, 1) ||
        !set_int64(socket, ZMQ_AFFINITY, 1 << thread) ||
        !set_int64(socket, ZMQ_MAXMSGSIZE, WIRE_FRAME_BYTES) ||
        (type == ZMQ_ROUTER && !wire_set(socket, ZMQ_ROUTER_MANDATORY, 1)) ||
        (type == ZMQ_SUB && !wire_set_text(socket, ZMQ_SUBSCRIBE, ""))) {
        failure_format(err, STATUS_IO, "open a socket: %s", zmq_strerror(errno));
        wire_close(&socket);
        return failure_code(err);
    }
    *out = socket;
    return STATUS_OK;
}

void wire_close(void **socket) {
    if (*socket) {
        zmq_close(*socket);
        *socket = NULL;
    }
}

bool wire_send(void *socket, const routing_id_t *route, slice_t frame) {
    return (!route || TEMP_FAILURE_RETRY(zmq_send(socket, route->bytes, route->size,
                                                  ZMQ_DONTWAIT | ZMQ_SNDMORE)) >= 0) &&
           TEMP_FAILURE_RETRY(zmq_send(socket, frame.data, frame.size, ZMQ_DONTWAIT)) >= 0;
}

bool wire_receive(void *socket, routing_id_t *route, zmq_msg_t *frame) {
    if (route) {
        long size =
            TEMP_FAILURE_RETRY(zmq_recv(socket, route->bytes, sizeof route->bytes, ZMQ_DONTWAIT));
        if (size < 0) {
            return false;
        }
        route->size = size < UINT8_MAX ? (uint8_t)size : UINT8_MAX;
    }
    do {
        if (TEMP_FAILURE_RETRY(zmq_msg_recv(frame, socket, ZMQ_DONTWAIT)) < 0) {
            return false;
        }
    } while (zmq_msg_more(frame));
    return true;
}
