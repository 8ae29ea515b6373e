/* Sends requests to a fleet from outside its actors. A client belongs to one thread. */
#pragma once

#include <zmq.h>

#include "proto/message.h"

typedef struct client client_t;

MUST_CHECK status_t client_open(client_t **out, uint64_t fleet, address_t address, failure_t *err);
/* Another client of the same node, which may belong to another thread. */
MUST_CHECK status_t client_open_sibling(client_t **out, const client_t *client, uint32_t index,
                                        failure_t *err);
void client_destroy(client_t **client);

/* Fills in the request's id, and sends it to the coordinator unless it names a recipient. Each
 * request gets exactly one answer. */
MUST_CHECK status_t client_send(client_t *client, message_t *request, failure_t *err);

/* Asks the coordinator to stop a request. The request still gets an answer. */
void client_cancel(client_t *client, uint64_t id, slice_t reason);

/* A caller that only prints an answer's body, with json_append_any, need not have it decoded. */
typedef enum { BODY_DECODED, BODY_PACKED } body_form_t;

/* Waits for the next answer, to whichever request; it is lent until the next call. If `fd` is not
 * -1 and becomes readable first, returns NULL. */
const message_t *client_receive(client_t *client, body_form_t form, int fd);

/* The two halves of client_receive. client_poll returns NULL if there is no answer yet, and
 * client_wait returns when there may be one, or the time is up. */
const message_t *client_poll(client_t *client, body_form_t form);
void client_wait(client_t *client, int64_t timeout_ns);

/* Sends a request and waits, dropping all other answers. `body` is lent until the next call. */
MUST_CHECK status_t client_call(client_t *client, message_t *request, value_t *body,
                                failure_t *err);

/* The rest is for an event loop that leaves large messages to other threads. */

/* The first half of client_send, which any thread may call. */
void client_encode(client_t *client, message_t *request, buffer_t *encoded);
/* The second half. With `keep` the bytes are copied, and may be sent again once they have been
 * answered. Without it they are consumed, which spares a large request the copy. */
MUST_CHECK status_t client_send_encoded(client_t *client, buffer_t *encoded, bool keep,
                                        failure_t *err);

/* Each time that the descriptor becomes readable, call client_poll_encoded until it is false. */
int client_descriptor(client_t *client);
/* client_poll that leaves the answer encoded, in `frame`, which must have been initialized. */
bool client_poll_encoded(client_t *client, zmq_msg_t *frame, uint64_t *id);
/* Decodes such an answer's failure, and finds the msgpack of its body. */
MUST_CHECK status_t answer_split(zmq_msg_t *frame, failure_t *failure, slice_t *body,
                                 failure_t *err);
