/* What all sockets between nodes have in common.
 *
 * They live in contexts of their own, apart from czmq's. Each node in a process then has its own
 * ZAP handler and I/O threads, and its ports are free once its context is gone. */
#pragma once

#include "actors/runtime/port.h"
#include "actors/transport/dns.h"
#include "actors/transport/network.h"

/* No frame on any channel is larger: libzmq hangs up on one that is. */
enum { WIRE_FRAME_BYTES = 1 << 20 };

MUST_CHECK status_t wire_context_new(void **out, failure_t *err);
/* Its sockets must all be closed. */
void wire_context_destroy(void **context);

/* A socket that is neither bound nor connected, and has no keys yet. */
MUST_CHECK status_t wire_open(void **out, void *context, int type, channel_t channel,
                              const endpoint_t *endpoint, failure_t *err);
void wire_close(void **socket);

/* Each is false on failure, with the reason in errno. */
bool wire_set(void *socket, int option, int value);
bool wire_set_text(void *socket, int option, const char *text);

/* Identifies one connection of a ROUTER. All zeros is none. */
typedef struct {
    uint8_t size;
    char bytes[UINT8_MAX];
} routing_id_t;

static inline bool routing_id_equal(const routing_id_t *a, const routing_id_t *b) {
    return slice_equal((slice_t){a->bytes, a->size}, (slice_t){b->bytes, b->size});
}

/* Neither blocks: they return false if the frame was not queued, or none has come. `route` is for a
 * ROUTER, and otherwise NULL. Of a multipart message, only the last part is received. */
bool wire_send(void *socket, const routing_id_t *route, slice_t frame);
bool wire_receive(void *socket, routing_id_t *route, zmq_msg_t *frame);
