/* The upload manager alone, with the test as its builders, its ingestor and its clock. */
#include "actors/ingestor/upload_manager.h"
#include "core/base/limits.h"
#include "tests/support/support.h"

typedef struct {
    outbox_t outbox;
    arena_t arena;
    store_t *store;
    role_t *manager;
    message_t last; /* that the upload manager sent */
    int64_t wake_ns;
} harness_t;

static void keep(outbox_t *outbox, message_t *message) {
    harness_t *harness = (harness_t *)outbox;
    message_clone(&harness->last, message, &harness->arena);
}

static void harness_open(harness_t *harness) {
    *harness = (harness_t){.outbox.send = keep};
    assert_ok(store_open(&harness->store, test_folder(), true, &err));
    harness->manager = upload_manager_new(&(role_setup_t){.store = harness->store});
}

static void harness_close(harness_t *harness) {
    harness->manager->destroy(harness->manager);
    store_destroy(&harness->store);
    arena_free(&harness->arena);
}

static void wait_s(harness_t *harness, int64_t seconds) {
    harness->outbox.now_ns += seconds * SECOND_NS;
    harness->wake_ns = harness->manager->advance(harness->manager, &harness->outbox);
}

static message_t deliver(harness_t *harness, const message_t *message) {
    harness->last = (message_t){0};
    harness->manager->receive(harness->manager, message, &harness->outbox);
    wait_s(harness, 0);
    return harness->last;
}

static message_t ask(harness_t *harness, message_type_t type, value_t body) {
    return deliver(harness, &(message_t){.type = type,
                                         .id = 1,
                                         .question = {.collection = SLICE("books"), .body = body}});
}

/* Returns a body that names the upload, and has its one part. */
static value_t upload(harness_t *harness, size_t bytes) {
    value_t body = ask(harness, MESSAGE_upload_open, value_object()).answer.body;
    value_add(&body, "part", value_int(1), &harness->arena);
    value_add(&body, "data", value_bytes((slice_t){arena_alloc(&harness->arena, bytes, 1), bytes}),
              &harness->arena);
    assert_int_equal(ask(harness, MESSAGE_upload_part, body).answer.failure.code, STATUS_OK);
    return body;
}

static void an_idle_upload_expires(void **state) {
    (void)state;
    harness_t harness;
    harness_open(&harness);
    value_t body = upload(&harness, 1);
    wait_s(&harness, LIMIT_UPLOAD_IDLE_S - 1);
    assert_int_equal(ask(&harness, MESSAGE_upload_part, body).answer.failure.code, STATUS_OK);
    assert_int_equal(harness.wake_ns, harness.outbox.now_ns + LIMIT_UPLOAD_IDLE_S * SECOND_NS);
    wait_s(&harness, LIMIT_UPLOAD_IDLE_S);
    assert_int_equal(ask(&harness, MESSAGE_upload_part, body).answer.failure.code,
                     STATUS_NOT_FOUND);
    harness_close(&harness);
}

static void large_uploads_leave_a_builder_for_loads(void **state) {
    (void)state;
    harness_t harness;
    harness_open(&harness);
    message_t first =
        ask(&harness, MESSAGE_upload_commit, upload(&harness, LIMIT_DOCUMENT_BYTES + 1));
    assert_int_equal(address_index(first.to), UPLOAD_LARGE_BUILDER);
    assert_int_equal(
        ask(&harness, MESSAGE_upload_commit, upload(&harness, LIMIT_DOCUMENT_BYTES + 1)).type, 0);
    assert_int_equal(address_index(ask(&harness, MESSAGE_load, value_object()).to),
                     UPLOAD_SMALL_BUILDER);
    wait_s(&harness, LIMIT_UPLOAD_IDLE_S); /* one that waits its turn is not idle */
    message_t next =
        deliver(&harness, MESSAGE(built, 0, first.id, .failure = {.code = STATUS_INVALID}));
    assert_int_equal(next.type, MESSAGE_build);
    assert_int_equal(address_index(next.to), UPLOAD_LARGE_BUILDER);
    harness_close(&harness);
}

static void a_commit_in_doubt_is_not_made_again(void **state) {
    (void)state;
    harness_t harness;
    harness_open(&harness);
    value_t body = upload(&harness, 1);
    uint64_t id = ask(&harness, MESSAGE_upload_commit, body).id;
    assert_int_equal(deliver(&harness, MESSAGE(built, 0, id, .failure = {0})).type, MESSAGE_write);
    deliver(&harness, MESSAGE(answer, 0, id, .failure = {.code = STATUS_INCOMPLETE}));
    message_t again = ask(&harness, MESSAGE_upload_commit, body);
    assert_int_equal(again.type, MESSAGE_answer);
    assert_int_equal(again.answer.failure.code, STATUS_INCOMPLETE);
    harness_close(&harness);
}

static void a_new_collection_has_four_shards_for_each_serving_node(void **state) {
    (void)state;
    fleet_member_t members[] = {{.id = 1}, {.id = 2, .weight = 0.5}, {.id = 3, .weight = 8}};
    assert_int_equal(
        membership_default_shards(&(membership_t){.members = members, .members_count = 3}), 8);
    assert_int_equal(membership_default_shards(membership_standalone()), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_upload_expires),
        cmocka_unit_test(large_uploads_leave_a_builder_for_loads),
        cmocka_unit_test(a_commit_in_doubt_is_not_made_again),
        cmocka_unit_test(a_new_collection_has_four_shards_for_each_serving_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
