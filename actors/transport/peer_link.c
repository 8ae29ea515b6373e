/* A message is lost only when a connection is closed, and then both replicas are told. Ours is told
 * at once. The peer's learns by a notice on the connection that the peer has dialled, by the
 * failure of that connection, or at the latest by our next hello.
 *
 * A heartbeat makes a replica count a node as up again. So none is sent or delivered until both our
 * connections have been welcomed, and a node that is only partly reachable stays down. */
#include "actors/transport/peer_link.h"

#include "actors/transport/allow_list.h"

#define LEAST_BACK_OFF_NS (50 * MILLISECOND_NS)
#define MOST_BACK_OFF_NS SECOND_NS
#define PONG_INTERVAL_NS (200 * MILLISECOND_NS)

static void close_outgoing(peer_link_t *peer) {
    for (size_t conn = 0; conn < CONNS; conn++) {
        sender_close(&peer->senders[conn]);
    }
    dial_close(&peer->subscription);
    peer->subscribed_ns = 0;
}

void peer_link_close(peer_link_t *peer) {
    close_outgoing(peer);
    for (size_t conn = 0; conn < CONNS; conn++) {
        receiver_close(&peer->receivers[conn]);
    }
}

bool peer_link_is_up(const peer_link_t *peer) {
    return peer->senders[CONN_STREAM].is_welcomed && peer->senders[CONN_BULK].is_welcomed;
}

static void report(const peer_link_t *peer, local_end_t *local, const failure_t *cause) {
    port_post(local->port, MESSAGE(link_failure, address_of(local->network->node, ACTOR_REPLICA, 0),
                                   0, .node = peer->member->id, .failure = *cause));
}

/* A peer that is not up has been reported already, and with a better cause. */
static void report_if_up(const peer_link_t *peer, local_end_t *local, const failure_t *cause) {
    if (peer_link_is_up(peer)) {
        report(peer, local, cause);
    }
}

void peer_link_fail(peer_link_t *peer, local_end_t *local, const failure_t *cause) {
    close_outgoing(peer);
    peer->failed_ns = local->now_ns;
    peer->back_off_ns =
        MINIMUM(MAXIMUM(2 * peer->back_off_ns, LEAST_BACK_OFF_NS), MOST_BACK_OFF_NS);
    report(peer, local, cause);
    const routing_id_t *route = &peer->receivers[CONN_STREAM].route;
    if (route->size && local->listeners[CONN_STREAM].socket) {
        frame_send_failure(local->listeners[CONN_STREAM].socket, route, FRAME_NOTICE, cause);
    }
}

/* Cutoffs are hints, so a failed subscription does not fail the peer link. */
static void advance_subscription(peer_link_t *peer, local_end_t *local) {
    dial_t *dial = &peer->subscription;
    if (dial_is_closed(dial) && local->now_ns - peer->subscribed_ns >= MOST_BACK_OFF_NS) {
        peer->subscribed_ns = local->now_ns;
        dial_begin(dial, local->context, local->network, peer->member, CHANNEL_BROADCAST);
    }
    failure_t failure;
    if (!dial_is_closed(dial) && dial_advance(dial, &failure)) {
        dial_close(dial);
    }
}

void peer_link_advance(peer_link_t *peer, local_end_t *local) {
    if (local->now_ns - peer->failed_ns < peer->back_off_ns) {
        return;
    }
    failure_t notice = {0};
    for (size_t conn = 0; conn < CONNS; conn++) {
        sender_t *sender = &peer->senders[conn];
        if (dial_is_closed(&sender->dial)) {
            dial_begin(&sender->dial, local->context, local->network, peer->member,
                       conn_channel(conn));
        }
        failure_t failure;
        if (sender_advance(sender, &local->hello, local->now_ns, &notice, &failure)) {
            peer_link_fail(peer, local, &failure);
            return;
        }
    }
    if (peer_link_is_up(peer)) {
        peer->back_off_ns = 0;
        advance_subscription(peer, local);
    }
    if (notice.code) {
        report_if_up(peer, local, &notice);
    }
}

void peer_link_send(peer_link_t *peer, local_end_t *local, const message_t *envelope,
                    zmq_msg_t *message) {
    if (envelope->type == MESSAGE_heartbeat && !peer_link_is_up(peer)) {
        return;
    }
    size_t conn = allow_list_channel(envelope) == CHANNEL_STREAM ? CONN_STREAM : CONN_BULK;
    failure_t failure;
    if (sender_queue(&peer->senders[conn], allow_list_substream(envelope), message, &failure)) {
        peer_link_fail(peer, local, &failure);
    }
}

/* The welcome is sent even if the hello does not match, so both sides can name the difference. */
static void receive_hello(peer_link_t *peer, local_end_t *local, size_t conn,
                          const routing_id_t *route, slice_t hello) {
    receiver_t *receiver = &peer->receivers[conn];
    bool has_old_connection = receiver->received > 1;
    receiver_close(receiver);
    frame_send(local->listeners[conn].socket, route, (frame_header_t){.kind = FRAME_WELCOME},
               hello_bytes(&local->hello));
    failure_t failure;
    if (hello_check(&local->hello, hello, &failure)) {
        report(peer, local, &failure);
        return;
    }
    if (has_old_connection) {
        failure_format(&failure, STATUS_UNAVAILABLE, "it has connected afresh");
        report_if_up(peer, local, &failure);
    }
    receiver->route = *route;
    receiver->received = 1;
    /* The peer is running, so there is no more reason to back off. */
    peer->back_off_ns = MINIMUM(peer->back_off_ns, LEAST_BACK_OFF_NS);
}

static bool is_here(const node_t *node, address_t address) {
    for (size_t i = 0; i < node->role_count; i++) {
        if (node->roles[i]->address == address) {
            return true;
        }
    }
    return false;
}

static status_t deliver(const peer_link_t *peer, local_end_t *local, zmq_msg_t *message,
                        failure_t *err) {
    message_t envelope;
    TRY(message_peek(&envelope, frame_bytes(message), err));
    TRY(allow_list_check(&envelope, peer->member->id, err));
    if (!is_here(local->node, envelope.to)) {
        return failure_set(err, STATUS_UNAVAILABLE, "a message is for actor %x, and there is none",
                           envelope.to);
    }
    bool is_premature = envelope.type == MESSAGE_heartbeat && !peer_link_is_up(peer);
    return is_premature ? STATUS_OK : port_forward(local->port, envelope.to, message, err);
}

static status_t receive_frame(peer_link_t *peer, local_end_t *local, size_t conn,
                              const routing_id_t *route, slice_t frame, failure_t *err) {
    receiver_t *receiver = &peer->receivers[conn];
    frame_header_t header;
    slice_t payload;
    TRY(frame_parse(frame, &header, &payload, err));
    if (header.kind == FRAME_HELLO) {
        receive_hello(peer, local, conn, route, payload);
        return STATUS_OK;
    }
    if (!routing_id_equal(route, &receiver->route)) {
        return failure_set(err, STATUS_UNAVAILABLE, "the connection is not, or no longer, welcome");
    }
    if (local->now_ns - receiver->ponged_ns >= PONG_INTERVAL_NS) {
        receiver->ponged_ns = local->now_ns;
        frame_send(local->listeners[conn].socket, route, (frame_header_t){.kind = FRAME_PONG},
                   (slice_t){0});
    }
    zmq_msg_t message;
    zmq_msg_init(&message);
    status_t status = receiver_take(receiver, &header, payload, &message, err);
    if (!status && zmq_msg_size(&message)) {
        status = deliver(peer, local, &message, err);
    }
    zmq_msg_close(&message);
    return status;
}

void peer_link_receive(peer_link_t *peer, local_end_t *local, size_t conn,
                       const routing_id_t *route, slice_t frame) {
    failure_t failure;
    if (!receive_frame(peer, local, conn, route, frame, &failure)) {
        return;
    }
    frame_send_failure(local->listeners[conn].socket, route, FRAME_REFUSAL, &failure);
    if (routing_id_equal(route, &peer->receivers[conn].route)) {
        receiver_close(&peer->receivers[conn]);
        report(peer, local, &failure);
    }
}
