/* What the simulator leaves out: the shell, its threads and its sockets. */
#include "actors/node/fleet.h"

#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>

#include "actors/runtime/port.h"
#include "core/base/system.h"
#include "tests/fixture/database.h"

enum { DOCUMENTS = 40, WRITES = 20 };

/* "10", "11" and so on, each of them `word`. */
static test_database_t database_of(const char *word) {
    value_t documents = value_array();
    for (int i = 0; i < DOCUMENTS; i++) {
        value_append(&documents, test_json("{'id':'%d','t':'%s'}", 10 + i, word), test_arena());
    }
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, documents, (test_ingest_t){.shards = 3});
    return database;
}

static fleet_t *start(const test_database_t *database, uint32_t scanners) {
    fleet_t *fleet;
    assert_ok(fleet_start(
        &fleet, &(fleet_options_t){.node = {.store = database->store, .scanners = scanners}},
        &err));
    return fleet;
}

static message_t search_for(const char *word) {
    return *MESSAGE(search, 0, 0, .collection = SLICE("default"),
                    .body = test_json("{'text':'%s','k':100}", word));
}

static value_t search(fleet_t *fleet, const char *word) {
    message_t request = search_for(word);
    value_t response;
    assert_ok(client_call(fleet_client(fleet), &request, &response, &err));
    return response;
}

static size_t hit_count(value_t response) {
    return value_get(&response, "hits")->count;
}

static size_t open_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    require(folder, "cannot list the open descriptors");
    size_t count = 0;
    while (readdir(folder)) {
        count++;
    }
    closedir(folder);
    return count;
}

static void a_fleet_starts_and_stops_cleanly_even_when_busy(void **state) {
    (void)state;
    enum { STARTS = 40 };
    test_database_t database = database_of("red");
    size_t descriptors = open_descriptors();
    for (uint32_t i = 0; i < STARTS; i++) {
        fleet_t *fleet = start(&database, 1 + i % 4);
        if (i % 3) {
            assert_int_equal(hit_count(search(fleet, "red")), DOCUMENTS);
        }
        for (uint32_t unanswered = 0; unanswered < i % 5; unanswered++) {
            message_t request = search_for("red");
            assert_ok(client_send(fleet_client(fleet), &request, &err));
        }
        fleet_destroy(&fleet);
        assert_null(fleet);
    }
    /* libzmq keeps a few for itself, and closes those of sockets on a thread of its own. */
    int64_t deadline_ns = clock_now_ns() + 30 * SECOND_NS;
    while (open_descriptors() >= descriptors + STARTS) {
        require(clock_now_ns() < deadline_ns, "each fleet leaves a descriptor open");
    }
    test_database_close(&database);
}

static void two_fleets_in_one_process_keep_apart(void **state) {
    (void)state;
    static const char *const words[] = {"red", "blue"};
    test_database_t databases[] = {database_of(words[0]), database_of(words[1])};
    fleet_t *fleets[] = {start(&databases[0], 2), start(&databases[1], 3)};
    for (size_t i = 0; i < 20; i++) {
        assert_int_equal(hit_count(search(fleets[i % 2], words[i % 2])), DOCUMENTS);
        assert_int_equal(hit_count(search(fleets[i % 2], words[1 - i % 2])), 0);
    }
    fleet_destroy(&fleets[0]);
    assert_int_equal(hit_count(search(fleets[1], words[1])), DOCUMENTS);
    fleet_destroy(&fleets[1]);
    test_database_close(&databases[0]);
    test_database_close(&databases[1]);
}

static void each_request_in_flight_gets_its_own_answer(void **state) {
    (void)state;
    enum { REQUESTS = 200 };
    test_database_t database = database_of("red");
    fleet_t *fleet = start(&database, 3);
    uint64_t first_id = 0;
    for (size_t i = 0; i < REQUESTS; i++) {
        message_t request = search_for(i % 2 ? "red" : "blue");
        assert_ok(client_send(fleet_client(fleet), &request, &err));
        first_id = i ? first_id : request.id;
    }
    bool answered[REQUESTS] = {0};
    for (size_t i = 0; i < REQUESTS; i++) {
        const message_t *reply = client_receive(fleet_client(fleet), BODY_DECODED, -1);
        uint64_t number = reply->id - first_id;
        require(number < REQUESTS && !answered[number], "an answer came that was not due");
        answered[number] = true;
        assert_int_equal(reply->answer.failure.code, STATUS_OK);
        assert_int_equal(hit_count(reply->answer.body), number % 2 ? DOCUMENTS : 0);
    }
    fleet_destroy(&fleet);
    test_database_close(&database);
}

/* cmocka's assertions belong to the main thread, so a writer only records what befell it. */
typedef struct {
    fleet_t *fleet;
    atomic_int acknowledged;
    atomic_bool finished;
    int64_t versions[WRITES];
    failure_t failure;
} writer_t;

/* Each write's version lacks one more document. Merges make versions in between. */
static void *delete_one_by_one(void *argument) {
    writer_t *writer = argument;
    arena_t arena = {0};
    for (int i = 0; i < WRITES; i++) {
        slice_t id = arena_printf(&arena, "%d", 10 + i);
        message_t *request = MESSAGE(write, 0, 0, .collection = SLICE("default"), .delete_ids = &id,
                                     .delete_ids_count = 1);
        value_t outcome;
        if (client_call(fleet_client(writer->fleet), request, &outcome, &writer->failure)) {
            break;
        }
        writer->versions[i] = value_get(&outcome, "version")->integer;
        writer->acknowledged++;
    }
    arena_free(&arena);
    writer->finished = true;
    return NULL;
}

static void searches_see_whole_versions_and_every_acknowledged_write(void **state) {
    (void)state;
    test_database_t database = database_of("red");
    test_database_t other = test_database_open(database.path);
    fleet_t *fleet = start(&other, 3);
    static writer_t writer; /* outlives a failed assertion */
    writer.fleet = start(&database, 1);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, delete_one_by_one, &writer), 0);
    struct peer_status {
        int64_t version;
        int64_t deleted;
    } *peer_statuses = NULL;
    size_t count = 0;
    for (bool last = false; !last;) {
        last = writer.finished;
        int acknowledged = writer.acknowledged;
        value_t response = search(fleet, "red");
        int64_t deleted = DOCUMENTS - (int64_t)hit_count(response);
        assert_true(deleted >= acknowledged);
        arena_push(test_arena(), peer_statuses, count,
                   (struct peer_status){value_get(&response, "version")->integer, deleted});
        slice_t first = value_get(&value_get(&response, "hits")->items[0], "id")->text;
        assert_slice(first, arena_printf(test_arena(), "%d", 10 + (int)deleted).data);
    }
    pthread_join(thread, NULL);
    require(writer.acknowledged == WRITES, "a write failed: %s", writer.failure.message);
    for (size_t i = 0; i < count; i++) {
        int64_t due = 0;
        while (due < WRITES && writer.versions[due] <= peer_statuses[i].version) {
            due++;
        }
        assert_int_equal(peer_statuses[i].deleted, due);
    }
    fleet_destroy(&writer.fleet);
    fleet_destroy(&fleet);
    test_database_close(&other);
    test_database_close(&database);
}

static void *upsert_one_by_one(void *argument) {
    writer_t *writer = argument;
    arena_t arena = {0};
    for (int i = 0; i < WRITES; i++) {
        value_t document = value_object();
        value_add(&document, "id", value_text(arena_printf(&arena, "%p-%d", argument, i)), &arena);
        value_add(&document, "t", value_text(SLICE("red")), &arena);
        message_t *request = MESSAGE(write, 0, 0, .collection = SLICE("default"),
                                     .upserts = &document, .upserts_count = 1);
        value_t outcome;
        if (client_call(fleet_client(writer->fleet), request, &outcome, &writer->failure)) {
            break;
        }
        writer->acknowledged += (int)value_get(&outcome, "added")->integer;
    }
    arena_free(&arena);
    fleet_destroy(&writer->fleet);
    return NULL;
}

/* Each stops as soon as it is done, whoever's changes it is committing. */
static void fleets_that_write_at_once_lose_nothing(void **state) {
    (void)state;
    const char *locations[] = {test_folder(), "memory://fleets"};
    for (size_t kind = 0; kind < COUNT_OF(locations); kind++) {
        static writer_t writers[3];
        store_t *stores[COUNT_OF(writers)];
        pthread_t threads[COUNT_OF(writers)];
        for (size_t i = 0; i < COUNT_OF(writers); i++) {
            writers[i].acknowledged = 0;
            assert_ok(store_open(&stores[i], locations[kind], true, &err));
            assert_ok(fleet_start(&writers[i].fleet,
                                  &(fleet_options_t){.node = {.store = stores[i], .scanners = 1}},
                                  &err));
            assert_int_equal(pthread_create(&threads[i], NULL, upsert_one_by_one, &writers[i]), 0);
        }
        for (size_t i = 0; i < COUNT_OF(writers); i++) {
            pthread_join(threads[i], NULL);
            require(writers[i].acknowledged == WRITES, "%s", writers[i].failure.message);
        }
        fleet_t *fleet;
        assert_ok(fleet_start(
            &fleet, &(fleet_options_t){.node = {.store = stores[0], .scanners = 1}}, &err));
        assert_int_equal(hit_count(search(fleet, "red")), COUNT_OF(writers) * WRITES);
        fleet_destroy(&fleet);
        for (size_t i = 0; i < COUNT_OF(writers); i++) {
            store_destroy(&stores[i]);
        }
    }
}

static const message_t *receive_within(port_t *port, int64_t timeout_ns) {
    port_wait(port, timeout_ns);
    return port_receive(port);
}

static void a_broadcast_reaches_the_scanners_of_its_fleet(void **state) {
    (void)state;
    address_t from = address_of(0, ACTOR_COORDINATOR, 0);
    port_t *scanners[2];
    port_t *coordinator;
    port_t *stranger;
    /* A scanner may start before its coordinator, or after. */
    assert_ok(port_open(&scanners[0], 1, address_of(0, ACTOR_SCANNER, 0), &err));
    assert_ok(port_open(&stranger, 2, address_of(0, ACTOR_SCANNER, 0), &err));
    assert_ok(port_open(&coordinator, 1, from, &err));
    assert_ok(port_open(&scanners[1], 1, address_of(0, ACTOR_SCANNER, 1), &err));

    /* A subscription takes effect a moment after it is made, and until then broadcasts are lost. */
    message_t *cutoff =
        MESSAGE(cutoff, address_sibling(from, ACTOR_BROADCAST), 9, .key = SLICE("key"));
    for (size_t i = 0; i < COUNT_OF(scanners); i++) {
        const message_t *heard = NULL;
        for (int tries = 0; !heard; tries++) {
            require(tries < 1000, "scanner %zu hears no broadcast", i);
            assert_ok(port_send(coordinator, cutoff, &err));
            heard = receive_within(scanners[i], 10 * MILLISECOND_NS);
        }
        assert_true(heard->type == MESSAGE_cutoff && heard->from == from && heard->id == 9);
        assert_slice(heard->cutoff.key, "key");
        port_destroy(&scanners[i]);
    }
    assert_null(receive_within(stranger, 0));
    port_destroy(&stranger);
    port_destroy(&coordinator);
}

static void an_address_is_taken_only_once(void **state) {
    (void)state;
    address_t address = address_of(0, ACTOR_REPLICA, 0);
    port_t *port;
    port_t *twin;
    assert_ok(port_open(&port, 3, address, &err));
    assert_fails(port_open(&twin, 3, address, &err), STATUS_IO, "open a socket");
    port_destroy(&port);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fleet_starts_and_stops_cleanly_even_when_busy),
        cmocka_unit_test(two_fleets_in_one_process_keep_apart),
        cmocka_unit_test(each_request_in_flight_gets_its_own_answer),
        cmocka_unit_test(searches_see_whole_versions_and_every_acknowledged_write),
        cmocka_unit_test(fleets_that_write_at_once_lose_nothing),
        cmocka_unit_test(a_broadcast_reaches_the_scanners_of_its_fleet),
        cmocka_unit_test(an_address_is_taken_only_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
