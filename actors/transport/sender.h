/* The sending end of a channel to one node: a connection, and the messages that wait for it. */
#pragma once

#include "actors/transport/dial.h"
#include "actors/transport/frame.h"

typedef struct {
    struct queued_message *first;
    struct queued_message *last;
    size_t sent_bytes; /* of the first */
} substream_t;

/* All zeros is closed and empty. The owner calls dial_begin. */
typedef struct {
    dial_t dial;
    bool is_welcomed;
    uint64_t sent; /* frames */
    int64_t pinged_ns;
    int64_t heard_ns;
    size_t queued_bytes;
    size_t turn; /* the substream that sends the next fragment */
    substream_t substreams[SUBSTREAMS];
} sender_t;

/* Also drops the messages that wait. */
void sender_close(sender_t *sender);

/* Empties `message`, unless it fails because the message or the queue is too large. */
MUST_CHECK status_t sender_queue(sender_t *sender, uint16_t substream, zmq_msg_t *message,
                                 failure_t *err);
/* Sends as much as the socket takes. Call it only once the sender is welcomed. */
void sender_flush(sender_t *sender);

/* Sends the hello and the pings, and reads the replies. After a failure the sender must be closed.
 * `notice` is set if the other node reports that its own connections to us have failed. */
MUST_CHECK status_t sender_advance(sender_t *sender, const hello_t *hello, int64_t now_ns,
                                   failure_t *notice, failure_t *err);
