/* The sending end of a channel to one node: a connection, and the messages that wait for it. */
#pragma once

#include "actors/transport/dial.h"
#include "actors/transport/frame.h"

typedef struct {
    struct parcel *first;
    struct parcel *last;
    size_t sent_bytes; /* of the first */
} track_t;

/* All zeros is closed and empty. The owner begins the dial. */
typedef struct {
    dial_t dial;
    bool is_welcome;
    uint64_t sent; /* frames */
    int64_t pinged_ns;
    int64_t heard_ns;
    size_t queued_bytes;
    size_t turn;
    track_t tracks[TRACKS];
} outlet_t;

/* Also drops the messages that wait. */
void outlet_close(outlet_t *outlet);

/* Empties `message`, unless it fails because the message or the queue is too large. */
MUST_CHECK status_t outlet_queue(outlet_t *outlet, uint16_t track, zmq_msg_t *message,
                                 failure_t *err);
/* Sends as much as the socket takes. Only for an outlet that is welcome. */
void outlet_flush(outlet_t *outlet);

/* Says hello, pings, and reads the replies. After a failure the outlet must be closed. `notice` is
 * set if the other node has told of a failure of its own. */
MUST_CHECK status_t outlet_tend(outlet_t *outlet, const hello_t *hello, int64_t now_ns,
                                failure_t *notice, failure_t *err);
