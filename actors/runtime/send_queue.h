/* The messages that a role has sent and its transport has not yet accepted.
 *
 * A send within a node bounces when the queue to its recipient is full, or when the process has no
 * descriptor left for a socket. Both are transient. So the message is kept and tried again, in
 * order with later ones to the same recipient, and no role has to handle a bounce. The limits on
 * requests in flight bound what can wait here. Cutoffs are dropped instead, since they are hints,
 * and so are heartbeats, since the next one repeats the whole state. */
#pragma once

#include "actors/runtime/role.h"

/* False if the message bounced. */
typedef bool transmit_fn(void *context, address_t to, slice_t encoded);

/* Set `transmit` and `context`, and leave the rest zero. */
typedef struct {
    transmit_fn *transmit;
    void *context;
    buffer_t encoded;
    LIST(struct backlog) backlogs; /* one for each recipient that has messages waiting */
    int64_t retry_ns;
} send_queue_t;

void send_queue_post(send_queue_t *queue, const message_t *message);
/* Sends what has been waiting, if a try is due. Returns when to call again. */
int64_t send_queue_retry(send_queue_t *queue, int64_t now_ns);
void send_queue_free(send_queue_t *queue);
