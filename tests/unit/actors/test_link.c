/* Messages between two links arrive in order, or both ends hear that they may not have. */
#include "actors/transport/sender.h"
#include "core/base/limits.h"
#include "tests/unit/actors/station.h"

#define COORDINATOR_1 address_of(1, ACTOR_COORDINATOR, 0)
#define COORDINATOR_2 address_of(2, ACTOR_COORDINATOR, 0)

/* Node 1 reaches node 2 through the relay. */
typedef struct {
    loopback_t loopback;
    relay_t *relay;
    station_t *a;
    station_t *b;
} pair_t;

static int start_pair(void **state) {
    pair_t *pair = *state = arena_array(test_arena(), pair_t, 1);
    pair->loopback = loopback_new();
    network_t network = loopback_network(&pair->loopback, 1, 2);
    pair->relay = relay_start(loopback_member(&network, 2));
    pair->b = station_start(loopback_network(&pair->loopback, 2, 2), STATION_FINGERPRINT);
    pair->a = station_start(network, STATION_FINGERPRINT);
    station_await_contact(pair->a, pair->b);
    return 0;
}

static int stop_pair(void **state) {
    pair_t *pair = *state;
    station_destroy(&pair->a);
    station_destroy(&pair->b);
    relay_destroy(&pair->relay);
    return 0;
}

static slice_t noise(size_t size) {
    char *bytes = arena_array(test_arena(), char, size);
    for (size_t i = 0; i < size; i += 61) {
        bytes[i] = (char)(i % 251);
    }
    return (slice_t){bytes, size};
}

static void send_batch(pair_t *pair, uint64_t id, slice_t bytes) {
    station_send(pair->a, ACTOR_SCANNER, MESSAGE(candidates, COORDINATOR_2, id, .packed = bytes));
}

static void send_write(pair_t *pair, uint64_t id) {
    station_send(pair->a, ACTOR_COORDINATOR,
                 MESSAGE(write, address_of(2, ACTOR_INGESTOR, 0), id, .drop = true));
}

static void messages_of_any_size_arrive_whole_and_in_order(void **state) {
    pair_t *pair = *state;
    enum { MESSAGE_COUNT = 600 };
    slice_t bytes = noise(3 * WIRE_FRAME_BYTES);
    size_t sizes[MESSAGE_COUNT];
    for (size_t i = 0; i < MESSAGE_COUNT; i++) {
        sizes[i] = i % 200 == 7 ? bytes.size : i < 64 ? FRAGMENT_BYTES - i : i;
        send_batch(pair, i, (slice_t){bytes.data, sizes[i]});
    }
    for (size_t i = 0; i < MESSAGE_COUNT; i++) {
        const message_t *message = station_await(pair->b, ACTOR_COORDINATOR);
        assert_int_equal(message->id, i);
        assert_int_equal(message->from, address_of(1, ACTOR_SCANNER, 0));
        assert_true(slice_equal(message->candidates.packed, (slice_t){bytes.data, sizes[i]}));
    }
}

/* The connection is cut before the reply is through, so the heartbeat can only have overtaken it.
 */
static void a_heartbeat_overtakes_a_huge_reply(void **state) {
    pair_t *pair = *state;
    enum { REPLY_BYTES = 32 << 20, HEARTBEAT = 1 << 30 };
    slice_t reply = noise(REPLY_BYTES);
    relay_hold(pair->relay, CHANNEL_STREAM, true);
    relay_cut_after(pair->relay, CHANNEL_STREAM, REPLY_BYTES / 4 * 3);
    send_batch(pair, 1, reply);
    station_send(
        pair->a, ACTOR_REPLICA,
        MESSAGE(heartbeat, address_of(2, ACTOR_REPLICA, 0), HEARTBEAT, .confirm_request = 0));
    relay_hold(pair->relay, CHANNEL_STREAM, false);
    UNTIL(station_await(pair->b, ACTOR_REPLICA)->id == HEARTBEAT) {}
    assert_null(station_receive(pair->b, ACTOR_COORDINATOR));
}

static void writes_hold_up_no_query_and_a_dead_connection_is_noticed(void **state) {
    pair_t *pair = *state;
    relay_hold(pair->relay, CHANNEL_BULK, true);
    send_write(pair, 1);
    send_batch(pair, 2, SLICE("hits"));
    assert_int_equal(station_await(pair->b, ACTOR_COORDINATOR)->id, 2);
    assert_null(station_receive(pair->b, ACTOR_INGESTOR));
    station_await_link_failure(pair->a, 2, "did not answer");
    station_await_link_failure(pair->b, 1, "did not answer");
}

static void a_cut_is_noticed_at_both_ends_and_mended(void **state) {
    pair_t *pair = *state;
    relay_cut_after(pair->relay, CHANNEL_STREAM, 300000);
    send_batch(pair, 1, noise(1000000));
    station_await_link_failure(pair->a, 2, "the connection was cut");
    station_await_link_failure(pair->b, 1, "the connection was cut");
    station_await_contact(pair->a, pair->b);
    send_batch(pair, 2, SLICE("hits"));
    send_write(pair, 3);
    assert_int_equal(station_await(pair->b, ACTOR_COORDINATOR)->id, 2);
    assert_int_equal(station_await(pair->b, ACTOR_INGESTOR)->id, 3);
}

static void a_restart_is_noticed_and_mended(void **state) {
    pair_t *pair = *state;
    station_destroy(&pair->a);
    station_await_link_failure(pair->b, 1, "connection refused");
    pair->a = station_start(loopback_network(&pair->loopback, 1, 2), STATION_FINGERPRINT);
    station_await_contact(pair->a, pair->b);
}

static void a_cutoff_is_broadcast_to_other_nodes(void **state) {
    pair_t *pair = *state;
    const message_t *heard;
    UNTIL((heard = station_receive(pair->b, ACTOR_SCANNER))) {
        station_send(pair->a, ACTOR_COORDINATOR,
                     MESSAGE(cutoff, address_of(1, ACTOR_BROADCAST, 0), 9, .key = SLICE("key")));
    }
    assert_true(heard->type == MESSAGE_cutoff && heard->from == COORDINATOR_1 && heard->id == 9);
    assert_slice(heard->cutoff.key, "key");
}

static void another_fingerprint_is_turned_away_on_both_sides(void **state) {
    (void)state;
    loopback_t loopback = loopback_new();
    station_t *a = station_start(loopback_network(&loopback, 1, 2), 0xaa);
    send_batch(&(pair_t){.a = a}, 1, SLICE("hits"));
    station_t *b = station_start(loopback_network(&loopback, 2, 2), 0xbb);
    for (int round = 0; round < 3; round++) {
        send_batch(&(pair_t){.a = a}, 1, SLICE("hits"));
        station_await_link_failure(
            a, 2, "fingerprint 00000000000000bb, and this node has 00000000000000aa");
        station_await_link_failure(
            b, 1, "fingerprint 00000000000000aa, and this node has 00000000000000bb");
    }
    assert_null(station_receive(b, ACTOR_COORDINATOR));
    station_destroy(&a);
    station_destroy(&b);
    hello_t ours = {1, 5};
    assert_fails(hello_check(&ours, hello_bytes(&(hello_t){2, 5}), &err), STATUS_MISMATCH,
                 "it speaks protocol 2");
}

/* The bad name is malformed, so no name server is asked. */
static void a_host_that_does_not_resolve_holds_up_no_other(void **state) {
    (void)state;
    loopback_t loopback = loopback_new();
    loopback.members[1].host = "localhost";
    loopback.members[2].host = "no..such";
    station_t *a = station_start(loopback_network(&loopback, 1, 3), STATION_FINGERPRINT);
    station_t *b = station_start(loopback_network(&loopback, 2, 3), STATION_FINGERPRINT);
    station_await_link_failure(a, 3, "look up the host \"no..such\"");
    station_await_contact(a, b);
    station_destroy(&a);
    station_destroy(&b);
}

/* The messages only claim their sizes: nothing reads them. */
static status_t queue_sized(sender_t *sender, size_t size, failure_t *err) {
    static char byte;
    zmq_msg_t message;
    zmq_msg_init_data(&message, &byte, size, NULL, NULL);
    status_t status = sender_queue(sender, 1, &message, err);
    zmq_msg_close(&message);
    return status;
}

static void messages_and_queues_are_bounded(void **state) {
    (void)state;
    sender_t sender = {0};
    assert_fails(queue_sized(&sender, LIMIT_MESSAGE_BYTES + 1, &err), STATUS_LIMIT, "a message");
    for (int i = 0; i < LIMIT_BACKLOG_BYTES / LIMIT_MESSAGE_BYTES; i++) {
        assert_ok(queue_sized(&sender, LIMIT_MESSAGE_BYTES, &err));
    }
    assert_fails(queue_sized(&sender, 1, &err), STATUS_OVERLOADED, "wait for it");
    sender_close(&sender);
}

#define PAIR_TEST(test) cmocka_unit_test_setup_teardown(test, start_pair, stop_pair)

int main(void) {
    const struct CMUnitTest tests[] = {
        PAIR_TEST(messages_of_any_size_arrive_whole_and_in_order),
        PAIR_TEST(a_heartbeat_overtakes_a_huge_reply),
        PAIR_TEST(writes_hold_up_no_query_and_a_dead_connection_is_noticed),
        PAIR_TEST(a_cut_is_noticed_at_both_ends_and_mended),
        PAIR_TEST(a_restart_is_noticed_and_mended),
        PAIR_TEST(a_cutoff_is_broadcast_to_other_nodes),
        cmocka_unit_test(another_fingerprint_is_turned_away_on_both_sides),
        cmocka_unit_test(a_host_that_does_not_resolve_holds_up_no_other),
        cmocka_unit_test(messages_and_queues_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
