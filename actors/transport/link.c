/* One thread moves messages between the node's port and its neighbours, and reads no more of them
 * than the envelope. Encrypting is done on libzmq's threads, and reading files on the file
 * server's. */
#include "actors/transport/link.h"

#include "actors/transport/allow_list.h"
#include "actors/transport/file_server.h"
#include "actors/transport/network_config.h"
#include "actors/transport/peer_link.h"
#include "actors/transport/thread.h"

/* Monitors and replies are read on each tick, and not polled, which keeps the poll short. */
#define TICK_NS (20 * MILLISECOND_NS)

/* From each socket, so that none can starve the others. */
enum { FRAMES_PER_TURN = 64 };

struct link {
    home_t home;
    bulletin_t bulletin;
    edition_t edition;
    guard_t guard;
    door_t publisher;
    file_server_t *file_server;
    LIST(neighbour_t *) neighbours;
    LIST(zmq_pollitem_t) polled;
    zmq_msg_t frame;
    int64_t tick_ns;
    pthread_t thread;
    bool has_thread;
    atomic_bool stopping;
};

static neighbour_t *find_neighbour(const link_t *link, uint32_t id) {
    for (size_t i = 0; i < link->neighbours.count; i++) {
        if (link->neighbours.items[i]->member->id == id) {
            return link->neighbours.items[i];
        }
    }
    return NULL;
}

static bool is_unchanged(const network_member_t *before, const network_member_t *after) {
    return after && strcmp(before->host, after->host) == 0 && before->port == after->port &&
           memcmp(&before->public_keys, &after->public_keys, sizeof after->public_keys) == 0;
}

/* Returns whether it is still a member. Only a new PUB socket is rid of a subscriber. */
static bool review(link_t *link, neighbour_t *neighbour, const network_t *before) {
    const network_t *after = link->home.network;
    const network_member_t *member = network_find(after, neighbour->member->id);
    if (!is_unchanged(neighbour->member, member) ||
        memcmp(&before->secret_keys, &after->secret_keys, sizeof after->secret_keys) != 0) {
        failure_t cause;
        failure_format(&cause, STATUS_UNAVAILABLE, "%s",
                       member ? "an address or a key has changed" : "a member has been removed");
        neighbour_break(neighbour, &link->home, &cause);
        neighbour_close(neighbour);
        wire_close(&link->publisher.socket);
    }
    neighbour->member = member;
    return member;
}

static void follow_bulletin(link_t *link) {
    edition_t before = link->edition;
    link->edition = bulletin_read(&link->bulletin);
    const network_t *network = link->home.network = &link->edition.network;
    size_t kept = 0;
    for (size_t i = 0; i < link->neighbours.count; i++) {
        neighbour_t *neighbour = link->neighbours.items[i];
        if (review(link, neighbour, &before.network)) {
            link->neighbours.items[kept++] = neighbour;
        } else {
            free(neighbour);
        }
    }
    link->neighbours.count = kept;
    for (size_t i = 0; i < network->member_count; i++) {
        const network_member_t *member = &network->members[i];
        if (member->id != network->node && !find_neighbour(link, member->id)) {
            neighbour_t *neighbour = zalloc(sizeof *neighbour);
            neighbour->member = member;
            list_push(&link->neighbours, neighbour);
        }
    }
    arena_free(&before.arena);
    link->tick_ns = 0;
}

static void tick(link_t *link) {
    home_t *home = &link->home;
    link->tick_ns = home->now_ns + TICK_NS;
    port_retry(home->port, home->now_ns);
    door_restore(&link->publisher, home->network);
    for (size_t way = 0; way < WAYS; way++) {
        door_restore(&home->doors[way], home->network);
    }
    for (size_t i = 0; i < link->neighbours.count; i++) {
        neighbour_tend(link->neighbours.items[i], home);
    }
}

/* A message for a node that has left the fleet is dropped: the replica has been told so. */
static void send_outward(link_t *link) {
    for (size_t i = 0; i < FRAMES_PER_TURN && port_take(link->home.port, &link->frame); i++) {
        slice_t bytes = wire_bytes(&link->frame);
        message_t envelope;
        failure_t err;
        if (message_peek(&envelope, bytes, &err)) {
            continue;
        }
        neighbour_t *neighbour = find_neighbour(link, address_node(envelope.to));
        if (neighbour) {
            neighbour_send(neighbour, &link->home, &envelope, &link->frame);
        } else if (address_kind(envelope.to) == ACTOR_BROADCAST && link->publisher.socket &&
                   bytes.size <= FRAGMENT_BYTES) {
            wire_send(link->publisher.socket, NULL, bytes);
        }
    }
}

static void flush(neighbour_t *neighbour) {
    for (size_t way = 0; neighbour_is_reached(neighbour) && way < WAYS; way++) {
        outlet_flush(&neighbour->outlets[way]);
    }
}

static void receive_frames(link_t *link, size_t way) {
    home_t *home = &link->home;
    void *socket = home->doors[way].socket;
    return_path_t path;
    for (size_t i = 0; i < FRAMES_PER_TURN && wire_receive(socket, &path, &link->frame); i++) {
        const network_member_t *sender =
            guard_sender(home->network, way_channel(way), &link->frame);
        neighbour_t *neighbour = sender ? find_neighbour(link, sender->id) : NULL;
        if (neighbour) {
            neighbour_hear(neighbour, home, way, &path, wire_bytes(&link->frame));
        } else {
            failure_t refusal;
            failure_format(&refusal, STATUS_UNAVAILABLE, "key refused: it is no other member's");
            frame_send_failure(socket, &path, FRAME_REFUSAL, &refusal);
        }
    }
}

static void receive_cutoffs(link_t *link, const neighbour_t *neighbour) {
    address_t scanners = address_of(link->home.network->node, ACTOR_BROADCAST, BROADCAST_RELAYED);
    void *socket = neighbour->subscription.socket;
    for (size_t i = 0; i < FRAMES_PER_TURN && wire_receive(socket, NULL, &link->frame); i++) {
        message_t envelope;
        failure_t err;
        if (!message_peek(&envelope, wire_bytes(&link->frame), &err) &&
            customs_is_broadcast(&envelope, neighbour->member->id) &&
            port_forward(link->home.port, scanners, &link->frame, &err)) {
            return; /* they are only hints */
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
    poll_for(link, link->guard.socket, ZMQ_POLLIN);
    for (size_t way = 0; way < WAYS; way++) {
        poll_for(link, link->home.doors[way].socket, ZMQ_POLLIN);
    }
    for (size_t i = 0; i < link->neighbours.count; i++) {
        const neighbour_t *neighbour = link->neighbours.items[i];
        poll_for(link, neighbour->subscription.socket, ZMQ_POLLIN);
        for (size_t way = 0; neighbour_is_reached(neighbour) && way < WAYS; way++) {
            const outlet_t *outlet = &neighbour->outlets[way];
            poll_for(link, outlet->queued_bytes ? outlet->dial.socket : NULL, ZMQ_POLLOUT);
        }
    }
    list_reserve(&link->polled, link->polled.count + PORT_INPUTS);
    port_wait_among(link->home.port, MAXIMUM(link->tick_ns - clock_now_ns(), 0), link->polled.items,
                    link->polled.count);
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
    home_t *home = &link->home;
    home->now_ns = clock_now_ns();
    if (bulletin_has_news(&link->bulletin, &link->edition)) {
        follow_bulletin(link);
    }
    if (home->now_ns >= link->tick_ns) {
        tick(link);
    }
    send_outward(link);
    for (size_t i = 0; i < link->neighbours.count; i++) {
        flush(link->neighbours.items[i]);
        if (is_ready(link, link->neighbours.items[i]->subscription.socket)) {
            receive_cutoffs(link, link->neighbours.items[i]);
        }
    }
    for (size_t way = 0; way < WAYS; way++) {
        if (is_ready(link, home->doors[way].socket)) {
            receive_frames(link, way);
        }
    }
    if (is_ready(link, link->guard.socket)) {
        guard_serve(&link->guard, home->network);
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
    home_t *home = &link->home;
    const network_t *network = options->network;
    TRY(port_open(&home->port, options->fleet, address_of(network->node, ACTOR_LINK, 0), err));
    TRY(wire_context_new(&home->context, err));
    TRY(guard_open(&link->guard, home->context, err));
    for (size_t way = 0; way < WAYS; way++) {
        TRY(door_open(&home->doors[way], &link->guard, network, way_channel(way), err));
    }
    TRY(door_open(&link->publisher, &link->guard, network, CHANNEL_BROADCAST, err));
    return file_server_start(&link->file_server, &link->guard, &link->bulletin, options->store,
                             options->node->cache, err);
}

status_t link_start(link_t **out, const link_options_t *options, failure_t *err) {
    link_t *link = zalloc(sizeof *link);
    link->home.node = options->node;
    link->home.hello = (hello_t){PROTOCOL_VERSION, options->fingerprint};
    bulletin_init(&link->bulletin, options->network);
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
    for (size_t i = 0; i < self->neighbours.count; i++) {
        neighbour_close(self->neighbours.items[i]);
        free(self->neighbours.items[i]);
    }
    for (size_t way = 0; way < WAYS; way++) {
        wire_close(&self->home.doors[way].socket);
    }
    wire_close(&self->publisher.socket);
    wire_close(&self->guard.socket);
    zmq_msg_close(&self->frame);
    wire_context_destroy(&self->home.context);
    port_destroy(&self->home.port);
    bulletin_free(&self->bulletin);
    arena_free(&self->edition.arena);
    free(self->neighbours.items);
    free(self->polled.items);
    free(self);
    *link = NULL;
}

status_t link_reconfigure(link_t *link, const network_t *network, failure_t *err) {
    edition_t before = bulletin_read(&link->bulletin);
    bool has_moved = before.network.node != network->node || before.network.port != network->port ||
                     strcmp(before.network.listen, network->listen) != 0;
    arena_free(&before.arena);
    if (has_moved) {
        return failure_set(err, STATUS_INVALID,
                           "a node must be restarted to change its id, or where it listens");
    }
    bulletin_post(&link->bulletin, network);
    return STATUS_OK;
}
