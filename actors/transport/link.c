/* One thread moves messages between the node's port and its peers, and reads only their envelopes.
 * libzmq's threads do the encrypting, and the file server's thread reads the files. */
#include "actors/transport/link.h"

#include "actors/transport/allow_list.h"
#include "actors/transport/file_server.h"
#include "actors/transport/peer_link.h"
#include "actors/transport/shared_config.h"
#include "core/base/thread.h"

/* Monitors and replies are read on each tick, and not polled, which keeps the poll short. */
#define TICK_NS (20 * MILLISECOND_NS)

/* From each socket, so that a busy one cannot starve the others. */
enum { FRAMES_PER_TURN = 64 };

struct link {
    local_end_t local;
    shared_config_t shared;
    network_config_t config;
    authenticator_t authenticator;
    channel_listener_t publisher;
    file_server_t *file_server;
    LIST(peer_link_t *) peers;
    LIST(zmq_pollitem_t) polled;
    zmq_msg_t frame;
    int64_t tick_ns;
    pthread_t thread;
    bool has_thread;
    atomic_bool stopping;
};

static peer_link_t *find_peer_link(const link_t *link, uint32_t id) {
    for (size_t i = 0; i < link->peers.count; i++) {
        if (link->peers.items[i]->member->id == id) {
            return link->peers.items[i];
        }
    }
    return NULL;
}

static bool is_unchanged(const network_member_t *before, const network_member_t *after) {
    return after && strcmp(before->host, after->host) == 0 && before->port == after->port &&
           memcmp(&before->public_keys, &after->public_keys, sizeof after->public_keys) == 0;
}

/* Drops a peer's connections if its address or a key has changed. That includes the PUB socket,
 * which has no other way to lose a subscriber. Returns whether the peer is still a member. */
static bool update_peer(link_t *link, peer_link_t *peer, const network_t *before) {
    const network_t *after = link->local.network;
    const network_member_t *member = network_find(after, peer->member->id);
    if (!is_unchanged(peer->member, member) ||
        memcmp(&before->secret_keys, &after->secret_keys, sizeof after->secret_keys) != 0) {
        failure_t cause;
        failure_format(&cause, STATUS_UNAVAILABLE, "%s",
                       member ? "an address or a key has changed" : "a member has been removed");
        peer_link_fail(peer, &link->local, &cause);
        peer_link_close(peer);
        wire_close(&link->publisher.socket);
    }
    peer->member = member;
    return member;
}

static void follow_shared_config(link_t *link) {
    network_config_t before = link->config;
    link->config = shared_config_read(&link->shared);
    const network_t *network = link->local.network = &link->config.network;
    size_t kept = 0;
    for (size_t i = 0; i < link->peers.count; i++) {
        peer_link_t *peer = link->peers.items[i];
        if (update_peer(link, peer, &before.network)) {
            link->peers.items[kept++] = peer;
        } else {
            free(peer);
        }
    }
    link->peers.count = kept;
    for (size_t i = 0; i < network->member_count; i++) {
        const network_member_t *member = &network->members[i];
        if (member->id != network->node && !find_peer_link(link, member->id)) {
            peer_link_t *peer = zalloc(sizeof *peer);
            peer->member = member;
            list_push(&link->peers, peer);
        }
    }
    arena_free(&before.arena);
    link->tick_ns = 0;
}

static void tick(link_t *link) {
    local_end_t *local = &link->local;
    link->tick_ns = local->now_ns + TICK_NS;
    port_retry(local->port, local->now_ns);
    listener_reopen(&link->publisher, local->network);
    for (size_t conn = 0; conn < CONNS; conn++) {
        listener_reopen(&local->listeners[conn], local->network);
    }
    for (size_t i = 0; i < link->peers.count; i++) {
        peer_link_advance(link->peers.items[i], local);
    }
}

/* A message for a node that has left the fleet is dropped: the replica has been told so. */
static void send_outward(link_t *link) {
    for (size_t i = 0; i < FRAMES_PER_TURN && port_receive_encoded(link->local.port, &link->frame);
         i++) {
        slice_t bytes = frame_bytes(&link->frame);
        message_t envelope;
        failure_t err;
        if (message_peek(&envelope, bytes, &err)) {
            continue;
        }
        peer_link_t *peer = find_peer_link(link, address_node(envelope.to));
        if (peer) {
            peer_link_send(peer, &link->local, &envelope, &link->frame);
        } else if (address_kind(envelope.to) == ACTOR_BROADCAST && link->publisher.socket &&
                   bytes.size <= FRAGMENT_BYTES) {
            wire_send(link->publisher.socket, NULL, bytes);
        }
    }
}

static void flush(peer_link_t *peer) {
    for (size_t conn = 0; peer_link_is_up(peer) && conn < CONNS; conn++) {
        sender_flush(&peer->senders[conn]);
    }
}

static void receive_frames(link_t *link, size_t conn) {
    local_end_t *local = &link->local;
    void *socket = local->listeners[conn].socket;
    routing_id_t route;
    for (size_t i = 0; i < FRAMES_PER_TURN && wire_receive(socket, &route, &link->frame); i++) {
        const network_member_t *sender =
            authenticator_sender(local->network, conn_channel(conn), &link->frame);
        peer_link_t *peer = sender ? find_peer_link(link, sender->id) : NULL;
        if (peer) {
            peer_link_receive(peer, local, conn, &route, frame_bytes(&link->frame));
        } else {
            failure_t refusal;
            failure_format(&refusal, STATUS_UNAVAILABLE, "key refused: it is no other member's");
            frame_send_failure(socket, &route, FRAME_REFUSAL, &refusal);
        }
    }
}

static void receive_cutoffs(link_t *link, const peer_link_t *peer) {
    address_t scanners = address_of(link->local.network->node, ACTOR_BROADCAST, BROADCAST_RELAYED);
    void *socket = peer->subscription.socket;
    for (size_t i = 0; i < FRAMES_PER_TURN && wire_receive(socket, NULL, &link->frame); i++) {
        message_t envelope;
        failure_t err;
        if (!message_peek(&envelope, frame_bytes(&link->frame), &err) &&
            allow_list_is_broadcast(&envelope, peer->member->id) &&
            port_forward(link->local.port, scanners, &link->frame, &err)) {
            return; /* the scanners' queue is full, and cutoffs are only hints */
        }
    }
}

static void poll_for(link_t *link, void *socket, short events) {
    if (socket) {
        list_push(&link->polled, (zmq_pollitem_t){.socket = socket, .events = events});
    }
}

static void wait_for_work(link_t *link) {
    link->polled.count = 0;
    poll_for(link, link->authenticator.socket, ZMQ_POLLIN);
    for (size_t conn = 0; conn < CONNS; conn++) {
        poll_for(link, link->local.listeners[conn].socket, ZMQ_POLLIN);
    }
    for (size_t i = 0; i < link->peers.count; i++) {
        const peer_link_t *peer = link->peers.items[i];
        poll_for(link, peer->subscription.socket, ZMQ_POLLIN);
        for (size_t conn = 0; peer_link_is_up(peer) && conn < CONNS; conn++) {
            const sender_t *sender = &peer->senders[conn];
            poll_for(link, sender->queued_bytes ? sender->dial.socket : NULL, ZMQ_POLLOUT);
        }
    }
    list_reserve(&link->polled, link->polled.count + PORT_INPUTS);
    port_wait_among(link->local.port, MAXIMUM(link->tick_ns - clock_now_ns(), 0),
                    link->polled.items, link->polled.count);
}

static bool is_ready(const link_t *link, const void *socket) {
    for (size_t i = 0; i < link->polled.count; i++) {
        if (link->polled.items[i].socket == socket) {
            return link->polled.items[i].revents;
        }
    }
    return false;
}

static void take_turn(link_t *link) {
    local_end_t *local = &link->local;
    local->now_ns = clock_now_ns();
    if (shared_config_has_changed(&link->shared, &link->config)) {
        follow_shared_config(link);
    }
    if (local->now_ns >= link->tick_ns) {
        tick(link);
    }
    send_outward(link);
    for (size_t i = 0; i < link->peers.count; i++) {
        flush(link->peers.items[i]);
        if (is_ready(link, link->peers.items[i]->subscription.socket)) {
            receive_cutoffs(link, link->peers.items[i]);
        }
    }
    for (size_t conn = 0; conn < CONNS; conn++) {
        if (is_ready(link, local->listeners[conn].socket)) {
            receive_frames(link, conn);
        }
    }
    if (is_ready(link, link->authenticator.socket)) {
        authenticator_serve(&link->authenticator, local->network);
    }
}

static void *run(void *argument) {
    link_t *link = argument;
    while (!atomic_load(&link->stopping)) {
        take_turn(link);
        wait_for_work(link);
    }
    return NULL;
}

static status_t open_sockets(link_t *link, const link_options_t *options, failure_t *err) {
    local_end_t *local = &link->local;
    const network_t *network = options->network;
    TRY(port_open(&local->port, options->fleet, address_of(network->node, ACTOR_LINK, 0), err));
    TRY(wire_context_new(&local->context, err));
    TRY(authenticator_open(&link->authenticator, local->context, err));
    for (size_t conn = 0; conn < CONNS; conn++) {
        TRY(listener_open(&local->listeners[conn], &link->authenticator, network,
                          conn_channel(conn), err));
    }
    TRY(listener_open(&link->publisher, &link->authenticator, network, CHANNEL_BROADCAST, err));
    return file_server_start(&link->file_server, &link->authenticator, &link->shared,
                             options->store, options->node->cache, err);
}

status_t link_start(link_t **out, const link_options_t *options, failure_t *err) {
    link_t *link = zalloc(sizeof *link);
    link->local.node = options->node;
    link->local.hello = (hello_t){PROTOCOL_VERSION, options->fingerprint};
    shared_config_init(&link->shared, options->network);
    zmq_msg_init(&link->frame);
    if (open_sockets(link, options, err) || thread_start(&link->thread, run, link, err)) {
        link_destroy(&link);
        return failure_code(err);
    }
    link->has_thread = true;
    *out = link;
    return STATUS_OK;
}

void link_destroy(link_t **link) {
    link_t *self = *link;
    if (!self) {
        return;
    }
    atomic_store(&self->stopping, true);
    if (self->has_thread) {
        pthread_join(self->thread, NULL);
    }
    file_server_destroy(&self->file_server);
    for (size_t i = 0; i < self->peers.count; i++) {
        peer_link_close(self->peers.items[i]);
        free(self->peers.items[i]);
    }
    for (size_t conn = 0; conn < CONNS; conn++) {
        wire_close(&self->local.listeners[conn].socket);
    }
    wire_close(&self->publisher.socket);
    wire_close(&self->authenticator.socket);
    zmq_msg_close(&self->frame);
    wire_context_destroy(&self->local.context);
    port_destroy(&self->local.port);
    shared_config_free(&self->shared);
    arena_free(&self->config.arena);
    free(self->peers.items);
    free(self->polled.items);
    free(self);
    *link = NULL;
}

status_t link_reconfigure(link_t *link, const network_t *network, failure_t *err) {
    network_config_t before = shared_config_read(&link->shared);
    bool has_moved = before.network.node != network->node || before.network.port != network->port ||
                     strcmp(before.network.listen, network->listen) != 0;
    arena_free(&before.arena);
    if (has_moved) {
        return failure_set(err, STATUS_INVALID,
                           "a node must be restarted to change its id, or where it listens");
    }
    shared_config_set(&link->shared, network);
    return STATUS_OK;
}
