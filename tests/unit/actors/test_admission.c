/* Which keys a link lets in, and what it takes from those that it does. */
#include "actors/transport/authenticator.h"
#include "actors/transport/dial.h"
#include "actors/transport/frame.h"
#include "core/base/limits.h"
#include "tests/unit/actors/station.h"

/* Node 1 runs, and the test plays its other members, 2 and 3, by hand. */
typedef struct {
    loopback_t loopback;
    station_t *station;
    void *context;
    dial_t dial;
    uint64_t sent;
} scene_t;

static int start_scene(void **state) {
    scene_t *scene = *state = arena_array(test_arena(), scene_t, 1);
    scene->loopback = loopback_new();
    scene->station = station_start(loopback_network(&scene->loopback, 1, 3), STATION_FINGERPRINT);
    assert_ok(wire_context_new(&scene->context, &err));
    return 0;
}

static int stop_scene(void **state) {
    scene_t *scene = *state;
    dial_close(&scene->dial);
    wire_context_destroy(&scene->context);
    station_destroy(&scene->station);
    return 0;
}

static void dial(scene_t *scene, network_t network, channel_t channel) {
    dial_close(&scene->dial);
    dial_begin(&scene->dial, scene->context, &network, loopback_member(&network, 1), channel);
    assert_ok(dial_advance(&scene->dial, &err));
}

static failure_t await_failure(scene_t *scene) {
    failure_t failure;
    UNTIL(dial_advance(&scene->dial, &failure)) {}
    return failure;
}

static void assert_dial_fails(scene_t *scene, const char *words) {
    failure_t failure = await_failure(scene);
    require(strstr(failure.message, words), "\"%s\" lacks \"%s\"", failure.message, words);
}

/* Returns the failure in it, if it has one. */
static failure_t await_frame(scene_t *scene, frame_kind_t kind) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    frame_header_t header = {.kind = FRAME_HELLO};
    slice_t payload = {0};
    UNTIL(header.kind == kind) {
        if (wire_receive(scene->dial.socket, NULL, &frame)) {
            assert_ok(frame_parse(frame_bytes(&frame), &header, &payload, &err));
        }
    }
    failure_t failure = {0};
    if (kind == FRAME_REFUSAL) {
        frame_parse_failure(payload, &failure);
    }
    zmq_msg_close(&frame);
    return failure;
}

static void assert_refused(scene_t *scene, const char *words) {
    failure_t failure = await_frame(scene, FRAME_REFUSAL);
    require(strstr(failure.message, words), "\"%s\" lacks \"%s\"", failure.message, words);
    for (actor_kind_t kind = ACTOR_CLIENT; kind < ACTOR_LINK; kind++) {
        if (scene->station->ports[kind] && kind != ACTOR_REPLICA) {
            assert_null(station_receive(scene->station, kind));
        }
    }
}

static void send_frame(scene_t *scene, frame_header_t header, slice_t payload) {
    header.number = scene->sent++;
    assert_true(frame_send(scene->dial.socket, NULL, header, payload));
}

static void greet_as(scene_t *scene, uint32_t node) {
    dial(scene, loopback_network(&scene->loopback, node, 3), CHANNEL_STREAM);
    scene->sent = 0;
    send_frame(scene, (frame_header_t){.kind = FRAME_HELLO},
               hello_bytes(&(hello_t){PROTOCOL_VERSION, STATION_FINGERPRINT}));
    await_frame(scene, FRAME_WELCOME);
}

static slice_t encode(message_type_t type, address_t from, address_t to, uint64_t id) {
    buffer_t buffer = {0};
    message_t *message = arena_array(test_arena(), message_t, 1);
    message->type = type;
    message->from = from;
    message->to = to;
    message->id = id;
    message_encode(&buffer, message);
    slice_t bytes = arena_copy(test_arena(), buffer_slice(&buffer));
    buffer_free(&buffer);
    return bytes;
}

static void send_whole(scene_t *scene, slice_t bytes) {
    send_frame(scene, (frame_header_t){FRAME_FRAGMENT, .message_bytes = (uint32_t)bytes.size},
               bytes);
}

static void send_cutoff_from(scene_t *scene, uint32_t node) {
    send_whole(scene, encode(MESSAGE_cutoff, address_of(node, ACTOR_COORDINATOR, 0),
                             address_of(1, ACTOR_SCANNER, 0), 1));
}

static void a_strangers_key_is_refused_on_every_channel(void **state) {
    scene_t *scene = *state;
    for (channel_t channel = CHANNEL_STREAM; channel <= CHANNEL_LAST; channel++) {
        dial(scene, loopback_network(&scene->loopback, 4, 4), channel);
        assert_dial_fails(scene, "key refused");
    }
}

static void a_key_opens_only_its_own_channels(void **state) {
    scene_t *scene = *state;
    network_t network = loopback_network(&scene->loopback, 2, 3);
    node_keys_t *keys[] = {&network.secret_keys, &loopback_member(&network, 2)->public_keys};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        *keys[i] = (node_keys_t){.stream = keys[i]->broadcast, .broadcast = keys[i]->stream};
    }
    for (channel_t channel = CHANNEL_STREAM; channel <= CHANNEL_LAST; channel++) {
        dial(scene, network, channel);
        assert_dial_fails(scene, "key refused");
    }
}

static void a_wrong_server_key_is_named(void **state) {
    scene_t *scene = *state;
    loopback_rekey(&scene->loopback, 1);
    dial(scene, loopback_network(&scene->loopback, 2, 3), CHANNEL_STREAM);
    assert_dial_fails(scene, "server key");
}

static void without_the_handler_nobody_gets_in(void **state) {
    scene_t *scene = *state;
    scene->loopback = loopback_new();
    network_t network = loopback_network(&scene->loopback, 1, 3);
    authenticator_t authenticator = {.context = scene->context};
    channel_listener_t listener;
    assert_ok(listener_open(&listener, &authenticator, &network, CHANNEL_STREAM, &err));
    dial(scene, loopback_network(&scene->loopback, 2, 3), CHANNEL_STREAM);
    assert_dial_fails(scene, "during the handshake");
    wire_close(&listener.socket);
}

static void a_member_speaks_only_for_itself(void **state) {
    scene_t *scene = *state;
    greet_as(scene, 2);
    send_cutoff_from(scene, 2);
    assert_int_equal(station_await(scene->station, ACTOR_SCANNER)->type, MESSAGE_cutoff);
    send_cutoff_from(scene, 3);
    assert_refused(scene, "claims to be from number 3");
    station_await_link_failure(scene->station, 2, "claims to be from number 3");
    send_cutoff_from(scene, 2);
    assert_refused(scene, "no longer");
}

static void a_member_reaches_only_what_it_has_business_with(void **state) {
    scene_t *scene = *state;
    static const struct {
        message_type_t type;
        actor_kind_t from;
        actor_kind_t to;
    } cases[] = {
        {MESSAGE_answer, ACTOR_COORDINATOR, ACTOR_CLIENT},
        {MESSAGE_search, ACTOR_CLIENT, ACTOR_COORDINATOR},
        {MESSAGE_link_failure, ACTOR_LINK, ACTOR_REPLICA},
        {MESSAGE_set_membership, ACTOR_REPLICA, ACTOR_REPLICA},
        {MESSAGE_cluster_view, ACTOR_REPLICA, ACTOR_COORDINATOR},
        {MESSAGE_alert, ACTOR_MAINTENANCE, ACTOR_REPLICA},
        {MESSAGE_published, ACTOR_REPLICA, ACTOR_SCANNER},
        {MESSAGE_commit, ACTOR_COORDINATOR, ACTOR_COMMITTER},
        {MESSAGE_committed, ACTOR_COMMITTER, ACTOR_INGESTOR},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        greet_as(scene, 2);
        send_whole(scene, encode(cases[i].type, address_of(2, cases[i].from, 0),
                                 address_of(1, cases[i].to, 0), 1));
        assert_refused(scene, "may not pass");
    }
    greet_as(scene, 2);
    send_whole(scene, encode(MESSAGE_rank, address_of(2, ACTOR_COORDINATOR, 0),
                             address_of(1, ACTOR_SCANNER, 99), 1));
    assert_refused(scene, "there is none");
}

static void a_gap_or_a_malformed_frame_ends_the_connection(void **state) {
    scene_t *scene = *state;
    greet_as(scene, 2);
    scene->sent++;
    send_cutoff_from(scene, 2);
    assert_refused(scene, "frame 2 came where frame 1 was due");
    station_await_link_failure(scene->station, 2, "frame 2 came");
    static const struct {
        frame_header_t header;
        const char *words;
    } cases[] = {
        {{FRAME_FRAGMENT, .substream = SUBSTREAMS, .message_bytes = 4}, "no part of a message"},
        {{FRAME_FRAGMENT, .message_bytes = 3}, "no part of a message"},
        {{FRAME_NOTICE, .message_bytes = 4}, "no part of a message"},
        {{FRAME_FRAGMENT, .message_bytes = LIMIT_MESSAGE_BYTES + 1}, "no room"},
        {{FRAME_FRAGMENT, .message_bytes = 4}, "no envelope"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        greet_as(scene, 2);
        send_frame(scene, cases[i].header, SLICE("junk"));
        assert_refused(scene, cases[i].words);
    }
}

static void broadcast(station_t *station, message_type_t type, address_t from, uint64_t id) {
    address_t to = address_of(station->id, ACTOR_BROADCAST, BROADCAST_OWN);
    slice_t bytes = encode(type, from, to, id);
    zmq_msg_t frame;
    zmq_msg_init_data(&frame, (void *)bytes.data, bytes.size, NULL, NULL);
    assert_ok(port_forward(station->ports[ACTOR_COORDINATOR], to, &frame, &err));
}

static void a_broadcast_carries_only_its_own_coordinators_cutoffs(void **state) {
    scene_t *scene = *state;
    enum { SOUND = 1, UNSOUND, LAST };
    station_t *other = station_start(loopback_network(&scene->loopback, 2, 3), STATION_FINGERPRINT);
    address_t coordinator = address_of(2, ACTOR_COORDINATOR, 0);
    UNTIL(station_receive(scene->station, ACTOR_SCANNER)) {
        broadcast(other, MESSAGE_cutoff, coordinator, SOUND);
    }
    broadcast(other, MESSAGE_cutoff, address_of(1, ACTOR_COORDINATOR, 0), UNSOUND);
    broadcast(other, MESSAGE_cutoff, address_of(3, ACTOR_COORDINATOR, 0), UNSOUND);
    broadcast(other, MESSAGE_cutoff, address_of(2, ACTOR_AGGREGATOR, 0), UNSOUND);
    broadcast(other, MESSAGE_cancel, coordinator, UNSOUND);
    broadcast(other, MESSAGE_cutoff, coordinator, LAST);
    uint64_t id;
    while ((id = station_await(scene->station, ACTOR_SCANNER)->id) != LAST) {
        assert_int_equal(id, SOUND);
    }
    station_destroy(&other);
}

static void remove_third(scene_t *scene) {
    network_t network = loopback_network(&scene->loopback, 1, 2);
    assert_ok(link_reconfigure(scene->station->link, &network, &err));
}

static void a_removed_member_is_refused_on_the_connection_that_it_has(void **state) {
    scene_t *scene = *state;
    greet_as(scene, 3);
    remove_third(scene);
    send_cutoff_from(scene, 3);
    assert_refused(scene, "key refused");
}

static void a_removed_member_loses_its_subscription(void **state) {
    scene_t *scene = *state;
    dial(scene, loopback_network(&scene->loopback, 3, 3), CHANNEL_BROADCAST);
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    UNTIL(wire_receive(scene->dial.socket, NULL, &frame)) {
        broadcast(scene->station, MESSAGE_cutoff, address_of(1, ACTOR_COORDINATOR, 0), 1);
    }
    zmq_msg_close(&frame);
    remove_third(scene);
    assert_dial_fails(scene, "the connection was cut");
    failure_t failure = {0};
    UNTIL(strstr(failure.message, "key refused")) {
        dial(scene, loopback_network(&scene->loopback, 3, 3), CHANNEL_BROADCAST);
        failure = await_failure(scene);
    }
}

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, start_scene, stop_scene)

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_strangers_key_is_refused_on_every_channel),
        SCENE_TEST(a_key_opens_only_its_own_channels),
        SCENE_TEST(a_wrong_server_key_is_named),
        SCENE_TEST(without_the_handler_nobody_gets_in),
        SCENE_TEST(a_member_speaks_only_for_itself),
        SCENE_TEST(a_member_reaches_only_what_it_has_business_with),
        SCENE_TEST(a_gap_or_a_malformed_frame_ends_the_connection),
        SCENE_TEST(a_broadcast_carries_only_its_own_coordinators_cutoffs),
        SCENE_TEST(a_removed_member_is_refused_on_the_connection_that_it_has),
        SCENE_TEST(a_removed_member_loses_its_subscription),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
