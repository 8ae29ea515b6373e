#include "actors/runtime/client.h"

#include "actors/runtime/heavy_lane.h"
#include "actors/runtime/port.h"
#include "core/base/json_stream.h"

struct client {
    port_t *port;
    uint64_t fleet;
    address_t address;
    _Atomic uint64_t last_id;
    zmq_msg_t frame; /* of `packed` */
    message_t packed;
};

status_t client_open(client_t **out, uint64_t fleet, address_t address, failure_t *err) {
    port_t *port;
    TRY(port_open(&port, fleet, address, err));
    *out = zalloc(sizeof **out);
    **out = (client_t){.port = port, .fleet = fleet, .address = address};
    zmq_msg_init(&(*out)->frame);
    return STATUS_OK;
}

status_t client_open_sibling(client_t **out, const client_t *client, uint32_t index,
                             failure_t *err) {
    address_t address = address_of(address_node(client->address), ACTOR_CLIENT, index);
    return client_open(out, client->fleet, address, err);
}

void client_destroy(client_t **client) {
    if (*client) {
        port_destroy(&(*client)->port);
        zmq_msg_close(&(*client)->frame);
        free(*client);
        *client = NULL;
    }
}

static void fill_envelope(client_t *client, message_t *request) {
    request->to = request->to ? request->to : address_sibling(client->address, ACTOR_COORDINATOR);
    request->id = ++client->last_id;
}

status_t client_send(client_t *client, message_t *request, failure_t *err) {
    fill_envelope(client, request);
    return port_send(client->port, request, err);
}

void client_cancel(client_t *client, uint64_t id, slice_t reason) {
    address_t coordinator = address_sibling(client->address, ACTOR_COORDINATOR);
    failure_t ignored; /* the request then runs to its end, which costs only work */
    ignored.code = port_send(client->port, MESSAGE(cancel, coordinator, id, reason), &ignored);
}

int client_descriptor(client_t *client) {
    return port_descriptor(client->port);
}

static const message_t *poll_packed(client_t *client) {
    message_t *reply = &client->packed;
    if (!client_poll_encoded(client, &client->frame, &reply->id)) {
        return NULL;
    }
    slice_t body;
    failure_t broken;
    if (answer_split(&client->frame, &reply->answer.failure, &body, &broken)) {
        reply->answer.failure = broken;
    }
    reply->type = MESSAGE_answer;
    reply->answer.body = value_packed(body);
    return reply;
}

const message_t *client_poll(client_t *client, body_form_t form) {
    if (form == BODY_PACKED) {
        return poll_packed(client);
    }
    const message_t *message;
    do {
        message = port_receive(client->port);
    } while (message && message->type != MESSAGE_answer);
    return message;
}

void client_wait(client_t *client, int64_t timeout_ns) {
    port_wait(client->port, timeout_ns);
}

void client_encode(client_t *client, message_t *request, buffer_t *encoded) {
    fill_envelope(client, request);
    request->from = client->address;
    message_encode(encoded, request);
}

static void free_sent(void *data, void *hint) {
    (void)hint;
    free(data);
}

status_t client_send_encoded(client_t *client, buffer_t *encoded, bool keep, failure_t *err) {
    message_t envelope;
    TRY(message_peek(&envelope, buffer_slice(encoded), err));
    zmq_msg_t frame;
    if (keep ? zmq_msg_init_size(&frame, encoded->size)
             : zmq_msg_init_data(&frame, encoded->data, encoded->size, free_sent, NULL)) {
        abort(); /* memory is exhausted */
    }
    if (keep) {
        memcpy(zmq_msg_data(&frame), encoded->data, encoded->size);
    } else {
        *encoded = (buffer_t){0};
    }
    /* Relaying a large write copies it, and small searches should not wait for that. */
    bool is_heavy = !keep && message_worker(envelope.type) != ACTOR_COORDINATOR;
    address_t to = is_heavy ? address_of(address_node(envelope.to), ACTOR_COORDINATOR, LANE_HEAVY)
                            : envelope.to;
    status_t status = port_forward(client->port, to, &frame, err);
    zmq_msg_close(&frame);
    return status;
}

bool client_poll_encoded(client_t *client, zmq_msg_t *frame, uint64_t *id) {
    while (port_receive_encoded(client->port, frame)) {
        message_t envelope;
        failure_t ignored;
        if (!message_peek(&envelope, frame_bytes(frame), &ignored) &&
            envelope.type == MESSAGE_answer) {
            *id = envelope.id;
            return true;
        }
    }
    return false;
}

/* The answer is the envelope's last item, and its fields are the failure and the body. */
status_t answer_split(zmq_msg_t *frame, failure_t *failure, slice_t *body, failure_t *err) {
    *body = frame_bytes(frame);
    for (size_t left = pack_enter(body); left > 1; left--) {
        pack_take(body);
    }
    size_t fields = pack_enter(body);
    assert(fields == 2);
    arena_t arena = {0};
    status_t status = record_unpack(failure_record(), failure, pack_take(body), &arena, err);
    arena_free(&arena);
    return status;
}

const message_t *client_receive(client_t *client, body_form_t form, int fd) {
    for (bool readable = false;;) {
        const message_t *message = client_poll(client, form);
        if (message || readable) {
            return message;
        }
        if (fd < 0) {
            port_wait(client->port, -1);
        } else {
            readable = port_wait_or_read(client->port, fd);
        }
    }
}

status_t client_call(client_t *client, message_t *request, value_t *body, failure_t *err) {
    TRY(client_send(client, request, err));
    const message_t *reply;
    do {
        reply = client_receive(client, BODY_DECODED, -1);
    } while (reply->id != request->id);
    *body = reply->answer.body;
    *err = reply->answer.failure;
    return err->code;
}
