/* The receiving end of a channel from one node. It checks the sequence numbers of that node's
 * newest connection, and reassembles messages from their fragments. */
#pragma once

#include "actors/transport/frame.h"

typedef struct {
    zmq_msg_t message; /* valid only once some of it has been filled */
    size_t filled_bytes;
} assembly_t;

/* All zeros has no connection. */
typedef struct {
    routing_id_t route;
    uint64_t received; /* frames, the hello included */
    int64_t ponged_ns;
    size_t reserved_bytes;
    assembly_t assemblies[SUBSTREAMS];
} receiver_t;

/* Forgets the connection, and the messages that it has left unfinished. */
void receiver_close(receiver_t *receiver);

/* Takes a frame that follows the hello. If that completes a message, the message is moved to
 * `message`, which must be empty. After a failure the receiver must be closed. */
MUST_CHECK status_t receiver_take(receiver_t *receiver, const frame_header_t *header,
                                  slice_t payload, zmq_msg_t *message, failure_t *err);
