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
} desk_t;

static void keep(outbox_t *outbox, message_t *message) {
    desk_t *desk = (desk_t *)outbox;
    message_clone(&desk->last, message, &desk->arena);
}

static void desk_open(desk_t *desk) {
    *desk = (desk_t){.outbox.send = keep};
    assert_ok(store_open(&desk->store, test_folder(), true, &err));
    desk->manager = upload_manager_new(&(role_setup_t){.store = desk->store});
}

static void desk_close(desk_t *desk) {
    desk->manager->destroy(desk->manager);
    store_destroy(&desk->store);
    arena_free(&desk->arena);
}

static void wait_s(desk_t *desk, int64_t seconds) {
    desk->outbox.now_ns += seconds * SECOND_NS;
    desk->wake_ns = desk->manager->advance(desk->manager, &desk->outbox);
}

static message_t deliver(desk_t *desk, const message_t *message) {
    desk->last = (message_t){0};
    desk->manager->receive(desk->manager, message, &desk->outbox);
    wait_s(desk, 0);
    return desk->last;
}

static message_t ask(desk_t *desk, message_type_t type, value_t body) {
    return deliver(desk, &(message_t){.type = type,
                                      .id = 1,
                                      .question = {.collection = SLICE("books"), .body = body}});
}

/* Returns a body that names the upload, and has its one part. */
static value_t upload(desk_t *desk, size_t bytes) {
    value_t body = ask(desk, MESSAGE_upload_open, value_object()).answer.body;
    value_add(&body, "part", value_int(1), &desk->arena);
    value_add(&body, "data", value_bytes((slice_t){arena_alloc(&desk->arena, bytes, 1), bytes}),
              &desk->arena);
    assert_int_equal(ask(desk, MESSAGE_upload_part, body).answer.failure.code, STATUS_OK);
    return body;
}

static void an_idle_upload_expires(void **state) {
    (void)state;
    desk_t desk;
    desk_open(&desk);
    value_t body = upload(&desk, 1);
    wait_s(&desk, LIMIT_UPLOAD_IDLE_S - 1);
    assert_int_equal(ask(&desk, MESSAGE_upload_part, body).answer.failure.code, STATUS_OK);
    assert_int_equal(desk.wake_ns, desk.outbox.now_ns + LIMIT_UPLOAD_IDLE_S * SECOND_NS);
    wait_s(&desk, LIMIT_UPLOAD_IDLE_S);
    assert_int_equal(ask(&desk, MESSAGE_upload_part, body).answer.failure.code, STATUS_NOT_FOUND);
    desk_close(&desk);
}

static void large_uploads_leave_a_builder_for_loads(void **state) {
    (void)state;
    desk_t desk;
    desk_open(&desk);
    message_t first = ask(&desk, MESSAGE_upload_commit, upload(&desk, LIMIT_DOCUMENT_BYTES + 1));
    assert_int_equal(address_index(first.to), UPLOAD_LARGE_BUILDER);
    assert_int_equal(
        ask(&desk, MESSAGE_upload_commit, upload(&desk, LIMIT_DOCUMENT_BYTES + 1)).type, 0);
    assert_int_equal(address_index(ask(&desk, MESSAGE_load, value_object()).to),
                     UPLOAD_SMALL_BUILDER);
    wait_s(&desk, LIMIT_UPLOAD_IDLE_S); /* one that waits its turn is not idle */
    message_t next =
        deliver(&desk, MESSAGE(built, 0, first.id, .failure = {.code = STATUS_INVALID}));
    assert_int_equal(next.type, MESSAGE_build);
    assert_int_equal(address_index(next.to), UPLOAD_LARGE_BUILDER);
    desk_close(&desk);
}

static void a_commit_in_doubt_is_not_made_again(void **state) {
    (void)state;
    desk_t desk;
    desk_open(&desk);
    value_t body = upload(&desk, 1);
    uint64_t id = ask(&desk, MESSAGE_upload_commit, body).id;
    assert_int_equal(deliver(&desk, MESSAGE(built, 0, id, .failure = {0})).type, MESSAGE_write);
    deliver(&desk, MESSAGE(answer, 0, id, .failure = {.code = STATUS_INCOMPLETE}));
    message_t again = ask(&desk, MESSAGE_upload_commit, body);
    assert_int_equal(again.type, MESSAGE_answer);
    assert_int_equal(again.answer.failure.code, STATUS_INCOMPLETE);
    desk_close(&desk);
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
