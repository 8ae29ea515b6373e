#include "tests/unit/actors/station.h"

#include <czmq.h>

static const actor_kind_t kinds[] = {ACTOR_CLIENT,  ACTOR_COORDINATOR, ACTOR_SCANNER,
                                     ACTOR_REPLICA, ACTOR_INGESTOR,    ACTOR_COMMITTER};

station_t *station_start(network_t network, uint64_t fingerprint) {
    zsys_handler_set(NULL);
    uint64_t fleet = entropy_u64();
    station_t *station = arena_array(test_arena(), station_t, 1);
    station->id = network.node;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        role_t *role = arena_array(test_arena(), role_t, 1);
        role->address = address_of(network.node, kinds[i], 0);
        arena_push(test_arena(), station->node.roles, station->node.role_count, role);
        assert_ok(port_open(&station->ports[kinds[i]], fleet, role->address, &err));
    }
    assert_ok(store_open(&station->store, test_folder(), true, &err));
    link_options_t options = {fleet, fingerprint, &network, &station->node, station->store};
    assert_ok(link_start(&station->link, &options, &err));
    return station;
}

void station_destroy(station_t **station) {
    link_destroy(&(*station)->link);
    store_destroy(&(*station)->store);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        port_destroy(&(*station)->ports[kinds[i]]);
    }
    *station = NULL;
}

void station_send(station_t *station, actor_kind_t from, message_t *message) {
    assert_ok(port_send(station->ports[from], message, &err));
}

const message_t *station_receive(station_t *station, actor_kind_t kind) {
    return port_receive(station->ports[kind]);
}

const message_t *station_await(station_t *station, actor_kind_t kind) {
    const message_t *message;
    UNTIL((message = station_receive(station, kind))) {}
    return message;
}

static bool has_heard(station_t *station, uint64_t id) {
    const message_t *message;
    while ((message = station_receive(station, ACTOR_REPLICA))) {
        if (message->type == MESSAGE_heartbeat && message->id == id) {
            return true;
        }
    }
    return false;
}

static void await_heartbeat(station_t *from, station_t *to) {
    static uint64_t last_id;
    address_t replica = address_of(to->id, ACTOR_REPLICA, 0);
    uint64_t id = ++last_id;
    UNTIL(has_heard(to, id)) {
        station_send(from, ACTOR_REPLICA, MESSAGE(heartbeat, replica, id, .confirm_request = 0));
    }
}

void station_await_contact(station_t *a, station_t *b) {
    await_heartbeat(a, b);
    await_heartbeat(b, a);
}

static bool is_told(station_t *station, uint32_t node, const char *words) {
    const message_t *message;
    while ((message = station_receive(station, ACTOR_REPLICA))) {
        if (message->type == MESSAGE_link_failure && message->link_failure.node == node &&
            strstr(message->link_failure.failure.message, words)) {
            return true;
        }
    }
    return false;
}

void station_await_link_failure(station_t *station, uint32_t node, const char *words) {
    int64_t deadline_ns = clock_now_ns() + 20 * SECOND_NS;
    while (!is_told(station, node, words)) {
        loopback_pause(deadline_ns, words);
    }
}
