/* Whole nodes in one process, joined by CurveZMQ on the loopback. */
#include "actors/node/fleet.h"
#include "tests/fixture/database.h"
#include "tests/unit/actors/loopback.h"

enum { DOCUMENTS = 300 };

/* Node 1 has the store. `alone` is the fleet in one process, on the same store. */
typedef struct {
    loopback_t loopback;
    test_database_t database;
    fleet_t *alone;
    store_t *stores[LOOPBACK_NODES];
    fleet_t *nodes[LOOPBACK_NODES];
} scene_t;

static membership_t *membership_of(const scene_t *scene, size_t count) {
    membership_t *membership = arena_array(test_arena(), membership_t, 1);
    membership->copies = 2;
    for (uint32_t i = 0; i < count; i++) {
        arena_push(test_arena(), membership->members, membership->members_count,
                   (fleet_member_t){i + 1, slice_of(scene->loopback.members[i].name), 1,
                                    .has_store = i == 0, .ingests = i == 0});
    }
    return membership;
}

static status_t start_node(scene_t *scene, fleet_t **out, network_t network, failure_t *err) {
    fleet_options_t options = {
        .node = {.store = scene->stores[network.node - 1],
                 .scanners = 2,
                 .membership = membership_of(scene, network.member_count),
                 .journal = arena_printf(test_arena(), "%s/journal", test_folder()).data},
        .network = &network};
    return fleet_start(out, &options, err);
}

static void start_member(scene_t *scene, uint32_t node, size_t count) {
    assert_ok(start_node(scene, &scene->nodes[node - 1],
                         loopback_network(&scene->loopback, node, count), &err));
}

static status_t reconfigure(scene_t *scene, uint32_t node, size_t count, failure_t *err) {
    network_t network = loopback_network(&scene->loopback, node, count);
    return fleet_reconfigure(scene->nodes[node - 1], membership_of(scene, count), &network, err);
}

static value_t call(fleet_t *fleet, message_t *request) {
    value_t answer;
    assert_ok(client_call(fleet_client(fleet), request, &answer, &err));
    return value_clone(&answer, test_arena());
}

static value_t nodes_seen(const scene_t *scene, size_t index) {
    value_t answer = call(scene->nodes[index], MESSAGE(nodes, 0, 0, .body = {0}));
    return *value_get(&answer, "nodes");
}

static bool all_are_ready(const scene_t *scene, size_t count) {
    for (size_t i = 0; i < count; i++) {
        value_t nodes = nodes_seen(scene, i);
        for (size_t seen = 0; seen < count; seen++) {
            if (nodes.count != count ||
                !slice_is(value_get(&nodes.items[seen], "state")->text, "ready")) {
                return false;
            }
        }
    }
    return true;
}

static const char *search(fleet_t *fleet, const char *json) {
    value_t answer = call(fleet, MESSAGE(search, 0, 0, .collection = SLICE("default"),
                                         .body = test_json("%s", json)));
    assert_true(value_get(&answer, "hits")->count > 0);
    return test_print(value_get(&answer, "hits"));
}

static void assert_answers_as_one(const scene_t *scene, size_t count) {
    static const char *const requests[] = {"{'text':'w1 w2 w30','k':25}", "{'text':'w1*','k':400}",
                                           "{'text':'w3','filter':'n > 100'}"};
    for (size_t request = 0; request < COUNT_OF(requests); request++) {
        for (size_t i = 0; i < count; i++) {
            assert_string_equal(search(scene->nodes[i], requests[request]),
                                search(scene->alone, requests[request]));
        }
    }
}

static int start_scene(void **state) {
    scene_t *scene = *state = arena_array(test_arena(), scene_t, 1);
    scene->loopback = loopback_new();
    value_t documents = value_array();
    for (int i = 0; i < DOCUMENTS; i++) {
        value_append(&documents,
                     test_json("{'id':'%d','t':'w%d w%d w%d','n':%d}", i, i % 3, i % 7, i % 41, i),
                     test_arena());
    }
    scene->database = test_database_open(NULL);
    test_database_ingest(&scene->database, documents, (test_ingest_t){.shards = 6});
    fleet_options_t alone = {.node = {.store = scene->database.store, .scanners = 1}};
    assert_ok(fleet_start(&scene->alone, &alone, &err));
    for (size_t i = 0; i < LOOPBACK_NODES; i++) {
        assert_ok(
            store_open(&scene->stores[i], i ? test_folder() : scene->database.path, true, &err));
    }
    for (uint32_t node = 1; node <= 3; node++) {
        start_member(scene, node, 3);
    }
    UNTIL(all_are_ready(scene, 3)) {}
    return 0;
}

static int stop_scene(void **state) {
    scene_t *scene = *state;
    for (size_t i = 0; i < LOOPBACK_NODES; i++) {
        fleet_destroy(&scene->nodes[i]);
        store_destroy(&scene->stores[i]);
    }
    fleet_destroy(&scene->alone);
    test_database_close(&scene->database);
    return 0;
}

static void three_nodes_answer_as_one_does(void **state) {
    scene_t *scene = *state;
    assert_answers_as_one(scene, 3);
    for (int i = 0; i < 6; i++) {
        value_t document = test_json("{'id':'new%d','t':'w1 w1 w3','n':%d}", i, 500 + i);
        call(scene->nodes[i % 3], MESSAGE(write, 0, 0, .collection = SLICE("default"),
                                          .upserts = &document, .upserts_count = 1));
        assert_answers_as_one(scene, 3);
    }
    fleet_destroy(&scene->nodes[2]);
    assert_answers_as_one(scene, 2);
}

static void members_come_and_go_while_it_runs(void **state) {
    scene_t *scene = *state;
    start_member(scene, 4, 4);
    for (uint32_t node = 1; node <= 3; node++) {
        assert_ok(reconfigure(scene, node, 4, &err));
    }
    UNTIL(all_are_ready(scene, 4)) {}
    assert_answers_as_one(scene, 4);
    for (uint32_t node = 1; node <= 3; node++) {
        assert_ok(reconfigure(scene, node, 3, &err));
    }
    UNTIL(all_are_ready(scene, 3)) {}
    assert_answers_as_one(scene, 3);
}

static bool sees_cause(const scene_t *scene, size_t index, const char *words) {
    value_t nodes = nodes_seen(scene, index);
    return strstr(test_print(&nodes), words);
}

static void keys_change_while_it_runs(void **state) {
    scene_t *scene = *state;
    loopback_rekey(&scene->loopback, 1);
    assert_ok(reconfigure(scene, 1, 3, &err));
    UNTIL(sees_cause(scene, 0, "key refused") && sees_cause(scene, 1, "server key")) {}
    assert_ok(reconfigure(scene, 2, 3, &err));
    assert_ok(reconfigure(scene, 3, 3, &err));
    UNTIL(all_are_ready(scene, 3)) {}
    value_t document = test_json("{'id':'new','t':'w1 w1 w3','n':500}");
    call(scene->nodes[1], MESSAGE(write, 0, 0, .collection = SLICE("default"), .upserts = &document,
                                  .upserts_count = 1));
    assert_answers_as_one(scene, 3);
}

static void a_bad_network_is_a_clear_error(void **state) {
    scene_t *scene = *state;
    fleet_t *fleet;
    network_t network = loopback_network(&scene->loopback, 2, 3);
    assert_fails(start_node(scene, &fleet, network, &err), STATUS_IO, "Address already in use");
    network.secret_keys.broadcast = network.secret_keys.stream;
    assert_fails(start_node(scene, &fleet, network, &err), STATUS_INVALID, "secret broadcast key");
    loopback_member(&network, 3)->public_keys.stream.text[5] = ' ';
    assert_fails(start_node(scene, &fleet, network, &err), STATUS_INVALID, "node c: its keys");
    loopback_member(&network, 3)->public_keys = loopback_member(&network, 1)->public_keys;
    assert_fails(start_node(scene, &fleet, network, &err), STATUS_INVALID, "same key as node a");
    membership_t *membership = membership_of(scene, 3);
    membership->members[1].has_store = true;
    network = loopback_network(&scene->loopback, 2, 3);
    assert_fails(fleet_reconfigure(scene->nodes[1], membership, &network, &err), STATUS_INVALID,
                 "how it reaches the store");
    scene->loopback.members[0].port = scene->loopback.members[3].port;
    assert_fails(reconfigure(scene, 1, 3, &err), STATUS_INVALID, "must be restarted");
    assert_answers_as_one(scene, 3);
}

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, start_scene, stop_scene)

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(three_nodes_answer_as_one_does),
        SCENE_TEST(members_come_and_go_while_it_runs),
        SCENE_TEST(keys_change_while_it_runs),
        SCENE_TEST(a_bad_network_is_a_clear_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
