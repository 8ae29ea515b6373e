/* A message is lost only when a connection is given up, and then both replicas hear of it: ours at
 * once, and theirs by a notice on the connections that they have dialled, by the failure of those,
 * or at the latest by our next hello.
 *
 * A heartbeat makes a replica trust a node again. So none is sent or taken until both our
 * connections have been welcomed, and a node that is reached only in part stays broken, with its
 * cause. */
#include "actors/transport/peer_link.h"

#include "actors/transport/allow_list.h"

#define LEAST_BACK_OFF_NS (50 * MILLISECOND_NS)
#define MOST_BACK_OFF_NS SECOND_NS
#define PONG_INTERVAL_NS (200 * MILLISECOND_NS)

static void hang_up(peer_link_t *peer) {
    for (size_t way = 0; way < WAYS; way++) {
        sender_close(&peer->senders[way]);
    }
    dial_close(&peer->subscription);
    peer->subscribed_ns = 0;
}

void peer_link_close(peer_link_t *peer) {
    hang_up(peer);
    for (size_t way = 0; way < WAYS; way++) {
        receiver_close(&peer->receivers[way]);
    }
}

bool peer_link_is_reached(const peer_link_t *peer) {
    return peer->senders[WAY_STREAM].is_welcome && peer->senders[WAY_BULK].is_welcome;
}

static void report(const peer_link_t *peer, local_end_t *local, const failure_t *cause) {
    port_post(local->port, MESSAGE(link_failure, address_of(local->network->node, ACTOR_REPLICA, 0),
                                   0, .node = peer->member->id, .failure = *cause));
}

/* One that is not reached has been reported already, and with a better cause. */
static void report_if_reached(const peer_link_t *peer, local_end_t *local, const failure_t *cause) {
    if (peer_link_is_reached(peer)) {
        report(peer, local, cause);
    }
}

void peer_link_break(peer_link_t *peer, local_end_t *local, const failure_t *cause) {
    hang_up(peer);
    peer->failed_ns = local->now_ns;
    peer->back_off_ns =
        MINIMUM(MAXIMUM(2 * peer->back_off_ns, LEAST_BACK_OFF_NS), MOST_BACK_OFF_NS);
    report(peer, local, cause);
    const routing_id_t *path = &peer->receivers[WAY_STREAM].path;
    if (path->size && local->listeners[WAY_STREAM].socket) {
        frame_send_failure(local->listeners[WAY_STREAM].socket, path, FRAME_NOTICE, cause);
    }
}

/* Cutoffs are hints, so a subscription that fails breaks nothing. */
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
    for (size_t way = 0; way < WAYS; way++) {
        sender_t *sender = &peer->senders[way];
        if (dial_is_closed(&sender->dial)) {
            dial_begin(&sender->dial, local->context, local->network, peer->member,
                       way_channel(way));
        }
        failure_t failure;
        if (sender_advance(sender, &local->hello, local->now_ns, &notice, &failure)) {
            peer_link_break(peer, local, &failure);
            return;
        }
    }
    if (peer_link_is_reached(peer)) {
        peer->back_off_ns = 0;
        advance_subscription(peer, local);
    }
    if (notice.code) {
        report_if_reached(peer, local, &notice);
    }
}

void peer_link_send(peer_link_t *peer, local_end_t *local, const message_t *envelope,
                    zmq_msg_t *message) {
    if (envelope->type == MESSAGE_heartbeat && !peer_link_is_reached(peer)) {
        return;
    }
    size_t way = allow_list_channel(envelope) == CHANNEL_STREAM ? WAY_STREAM : WAY_BULK;
    failure_t failure;
    if (sender_queue(&peer->senders[way], allow_list_substream(envelope), message, &failure)) {
        peer_link_break(peer, local, &failure);
    }
}

/* The reply is the same whatever we make of the hello, so that each side names the difference. */
static void greet(peer_link_t *peer, local_end_t *local, size_t way, const routing_id_t *path,
                  slice_t hello) {
    receiver_t *receiver = &peer->receivers[way];
    bool has_spoken = receiver->received > 1;
    receiver_close(receiver);
    frame_send(local->listeners[way].socket, path, (frame_header_t){.kind = FRAME_WELCOME},
               hello_bytes(&local->hello));
    failure_t failure;
    if (hello_check(&local->hello, hello, &failure)) {
        report(peer, local, &failure);
        return;
    }
    if (has_spoken) {
        failure_format(&failure, STATUS_UNAVAILABLE, "it has connected afresh");
        report_if_reached(peer, local, &failure);
    }
    receiver->path = *path;
    receiver->received = 1;
    /* It is up, so there is no more reason to wait before dialling it. */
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
    TRY(message_peek(&envelope, wire_bytes(message), err));
    TRY(allow_list_check(&envelope, peer->member->id, err));
    if (!is_here(local->node, envelope.to)) {
        return failure_set(err, STATUS_UNAVAILABLE, "a message is for actor %x, and there is none",
                           envelope.to);
    }
    bool is_untimely = envelope.type == MESSAGE_heartbeat && !peer_link_is_reached(peer);
    return is_untimely ? STATUS_OK : port_forward(local->port, envelope.to, message, err);
}

static status_t take(peer_link_t *peer, local_end_t *local, size_t way, const routing_id_t *path,
                     slice_t frame, failure_t *err) {
    receiver_t *receiver = &peer->receivers[way];
    frame_header_t header;
    slice_t payload;
    TRY(frame_parse(frame, &header, &payload, err));
    if (header.kind == FRAME_HELLO) {
        greet(peer, local, way, path, payload);
        return STATUS_OK;
    }
    if (!routing_id_equal(path, &receiver->path)) {
        return failure_set(err, STATUS_UNAVAILABLE, "the connection is not, or no longer, welcome");
    }
    if (local->now_ns - receiver->ponged_ns >= PONG_INTERVAL_NS) {
        receiver->ponged_ns = local->now_ns;
        frame_send(local->listeners[way].socket, path, (frame_header_t){.kind = FRAME_PONG},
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

void peer_link_receive(peer_link_t *peer, local_end_t *local, size_t way, const routing_id_t *path,
                       slice_t frame) {
    failure_t failure;
    if (!take(peer, local, way, path, frame, &failure)) {
        return;
    }
    frame_send_failure(local->listeners[way].socket, path, FRAME_REFUSAL, &failure);
    if (routing_id_equal(path, &peer->receivers[way].path)) {
        receiver_close(&peer->receivers[way]);
        report(peer, local, &failure);
    }
}
