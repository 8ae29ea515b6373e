/* The frames of the stream and bulk channels. A node sends its messages on the connections that it
 * has dialled, and only short replies come back on them.
 *
 * A message is sent in fragments on one of several substreams, which take turns. So a large message
 * holds up only its own substream, and never a heartbeat, which has a substream to itself. */
#pragma once

#include "actors/transport/wire.h"
#include "core/base/buffer.h"

enum { SUBSTREAMS = 16, FRAGMENT_BYTES = 64 << 10 };

/* The header, FRAME_HELLO, FRAME_WELCOME and hello_t are the same in every protocol version. */
typedef enum {
    /* From the node that dialled, numbered from 0 on each connection. */
    FRAME_HELLO,
    FRAME_FRAGMENT,
    FRAME_PING,
    /* From the node that listens. The last two hold a failure_t. */
    FRAME_WELCOME,
    FRAME_PONG,
    FRAME_REFUSAL, /* it accepts no more frames on this connection */
    FRAME_NOTICE,  /* its own connections to us have failed */
} frame_kind_t;

typedef struct {
    uint16_t kind;
    uint16_t substream;
    uint32_t message_bytes; /* of the whole message, if this is a fragment */
    uint64_t number;
} frame_header_t;

/* The payload of FRAME_HELLO and FRAME_WELCOME: what two nodes must agree on. */
typedef struct {
    uint64_t protocol;
    uint64_t fingerprint;
} hello_t;

/* Like wire_send, these never block, and return false if the frame was not queued. */
bool frame_send(void *socket, const routing_id_t *route, frame_header_t header, slice_t payload);
bool frame_send_failure(void *socket, const routing_id_t *route, frame_kind_t kind,
                        const failure_t *failure);

MUST_CHECK status_t frame_parse(slice_t frame, frame_header_t *header, slice_t *payload,
                                failure_t *err);
/* Always fails: with the failure in the payload, or as `corrupt` if that cannot be read. */
status_t frame_parse_failure(slice_t payload, failure_t *err);

static inline slice_t hello_bytes(const hello_t *hello) {
    return (slice_t){(const char *)hello, sizeof *hello};
}

/* `mismatch` if the hello in `payload` differs from ours. */
MUST_CHECK status_t hello_check(const hello_t *ours, slice_t payload, failure_t *err);
