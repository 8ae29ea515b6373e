/* A message is lost only when a connection is given up, and then both replicas hear of it: ours at
 * once, and theirs by a notice on the connections that they have dialled, by the failure of those,
 * or at the latest by our next hello.
 *
 * A pulse makes a replica trust a node again. So none is sent or taken until both our connections
 * have been welcomed, and a node that is reached only in part stays broken, with its cause. */
#include "actors/transport/peer_link.h"

#include "actors/transport/allow_list.h"

#define LEAST_BACK_OFF_NS (50 * MILLISECOND_NS)
#define MOST_BACK_OFF_NS SECOND_NS
#define PONG_INTERVAL_NS (200 * MILLISECOND_NS)

static void hang_up(neighbour_t *neighbour) {
    for (size_t way = 0; way < WAYS; way++) {
        outlet_close(&neighbour->outlets[way]);
    }
    dial_close(&neighbour->subscription);
    neighbour->subscribed_ns = 0;
}

void neighbour_close(neighbour_t *neighbour) {
    hang_up(neighbour);
    for (size_t way = 0; way < WAYS; way++) {
        inlet_close(&neighbour->inlets[way]);
    }
}

bool neighbour_is_reached(const neighbour_t *neighbour) {
    return neighbour->outlets[WAY_STREAM].is_welcome && neighbour->outlets[WAY_BULK].is_welcome;
}

static void report(const neighbour_t *neighbour, home_t *home, const failure_t *cause) {
    port_post(home->port, MESSAGE(broken, address_of(home->network->node, ACTOR_REPLICA, 0), 0,
                                  .node = neighbour->member->id, .failure = *cause));
}

/* One that is not reached has been reported already, and with a better cause. */
static void report_if_reached(const neighbour_t *neighbour, home_t *home, const failure_t *cause) {
    if (neighbour_is_reached(neighbour)) {
        report(neighbour, home, cause);
    }
}

void neighbour_break(neighbour_t *neighbour, home_t *home, const failure_t *cause) {
    hang_up(neighbour);
    neighbour->failed_ns = home->now_ns;
    neighbour->back_off_ns =
        MINIMUM(MAXIMUM(2 * neighbour->back_off_ns, LEAST_BACK_OFF_NS), MOST_BACK_OFF_NS);
    report(neighbour, home, cause);
    const return_path_t *path = &neighbour->inlets[WAY_STREAM].path;
    if (path->size && home->doors[WAY_STREAM].socket) {
        frame_send_failure(home->doors[WAY_STREAM].socket, path, FRAME_NOTICE, cause);
    }
}

/* Cutoffs are hints, so a subscription that fails breaks nothing. */
static void tend_subscription(neighbour_t *neighbour, home_t *home) {
    dial_t *dial = &neighbour->subscription;
    if (dial_is_closed(dial) && home->now_ns - neighbour->subscribed_ns >= MOST_BACK_OFF_NS) {
        neighbour->subscribed_ns = home->now_ns;
        dial_begin(dial, home->context, home->network, neighbour->member, CHANNEL_BROADCAST);
    }
    failure_t failure;
    if (!dial_is_closed(dial) && dial_advance(dial, &failure)) {
        dial_close(dial);
    }
}

void neighbour_tend(neighbour_t *neighbour, home_t *home) {
    if (home->now_ns - neighbour->failed_ns < neighbour->back_off_ns) {
        return;
    }
    failure_t notice = {0};
    for (size_t way = 0; way < WAYS; way++) {
        outlet_t *outlet = &neighbour->outlets[way];
        if (dial_is_closed(&outlet->dial)) {
            dial_begin(&outlet->dial, home->context, home->network, neighbour->member,
                       way_channel(way));
        }
        failure_t failure;
        if (outlet_tend(outlet, &home->hello, home->now_ns, &notice, &failure)) {
            neighbour_break(neighbour, home, &failure);
            return;
        }
    }
    if (neighbour_is_reached(neighbour)) {
        neighbour->back_off_ns = 0;
        tend_subscription(neighbour, home);
    }
    if (notice.code) {
        report_if_reached(neighbour, home, &notice);
    }
}

void neighbour_send(neighbour_t *neighbour, home_t *home, const message_t *envelope,
                    zmq_msg_t *message) {
    if (envelope->type == MESSAGE_pulse && !neighbour_is_reached(neighbour)) {
        return;
    }
    size_t way = customs_channel(envelope) == CHANNEL_STREAM ? WAY_STREAM : WAY_BULK;
    failure_t failure;
    if (outlet_queue(&neighbour->outlets[way], customs_track(envelope), message, &failure)) {
        neighbour_break(neighbour, home, &failure);
    }
}

/* The reply is the same whatever we make of the hello, so that each side names the difference. */
static void greet(neighbour_t *neighbour, home_t *home, size_t way, const return_path_t *path,
                  slice_t hello) {
    inlet_t *inlet = &neighbour->inlets[way];
    bool has_spoken = inlet->received > 1;
    inlet_close(inlet);
    frame_send(home->doors[way].socket, path, (frame_header_t){.kind = FRAME_WELCOME},
               hello_bytes(&home->hello));
    failure_t failure;
    if (hello_check(&home->hello, hello, &failure)) {
        report(neighbour, home, &failure);
        return;
    }
    if (has_spoken) {
        failure_format(&failure, STATUS_UNAVAILABLE, "it has connected afresh");
        report_if_reached(neighbour, home, &failure);
    }
    inlet->path = *path;
    inlet->received = 1;
    /* It is up, so there is no more reason to wait before dialling it. */
    neighbour->back_off_ns = MINIMUM(neighbour->back_off_ns, LEAST_BACK_OFF_NS);
}

static bool is_here(const node_t *node, address_t address) {
    for (size_t i = 0; i < node->role_count; i++) {
        if (node->roles[i]->address == address) {
            return true;
        }
    }
    return false;
}

static status_t deliver(const neighbour_t *neighbour, home_t *home, zmq_msg_t *message,
                        failure_t *err) {
    message_t envelope;
    TRY(message_peek(&envelope, wire_bytes(message), err));
    TRY(customs_check(&envelope, neighbour->member->id, err));
    if (!is_here(home->node, envelope.to)) {
        return failure_set(err, STATUS_UNAVAILABLE, "a message is for actor %x, and there is none",
                           envelope.to);
    }
    bool is_untimely = envelope.type == MESSAGE_pulse && !neighbour_is_reached(neighbour);
    return is_untimely ? STATUS_OK : port_forward(home->port, envelope.to, message, err);
}

static status_t take(neighbour_t *neighbour, home_t *home, size_t way, const return_path_t *path,
                     slice_t frame, failure_t *err) {
    inlet_t *inlet = &neighbour->inlets[way];
    frame_header_t header;
    slice_t payload;
    TRY(frame_parse(frame, &header, &payload, err));
    if (header.kind == FRAME_HELLO) {
        greet(neighbour, home, way, path, payload);
        return STATUS_OK;
    }
    if (!return_path_equal(path, &inlet->path)) {
        return failure_set(err, STATUS_UNAVAILABLE, "the connection is not, or no longer, welcome");
    }
    if (home->now_ns - inlet->ponged_ns >= PONG_INTERVAL_NS) {
        inlet->ponged_ns = home->now_ns;
        frame_send(home->doors[way].socket, path, (frame_header_t){.kind = FRAME_PONG},
                   (slice_t){0});
    }
    zmq_msg_t message;
    zmq_msg_init(&message);
    status_t status = inlet_take(inlet, &header, payload, &message, err);
    if (!status && zmq_msg_size(&message)) {
        status = deliver(neighbour, home, &message, err);
    }
    zmq_msg_close(&message);
    return status;
}

void neighbour_hear(neighbour_t *neighbour, home_t *home, size_t way, const return_path_t *path,
                    slice_t frame) {
    failure_t failure;
    if (!take(neighbour, home, way, path, frame, &failure)) {
        return;
    }
    frame_send_failure(home->doors[way].socket, path, FRAME_REFUSAL, &failure);
    if (return_path_equal(path, &neighbour->inlets[way].path)) {
        inlet_close(&neighbour->inlets[way]);
        report(neighbour, home, &failure);
    }
}
