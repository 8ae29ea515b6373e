/* A disk that fills, background work that fails, and requests for maintenance that pile up. */
#include <errno.h>

#include "core/base/limits.h"
#include "tests/faults/writing_node.h"

static message_t upsert_of(int id) {
    return write_of(arena_printf(test_arena(), "{'upsert':[{'id':%d}]}", id).data);
}

static message_t drop(void) {
    message_t request = write_of("{'delete':[]}");
    request.write.drop = true;
    return request;
}

static message_t load(void) {
    return question_of(MESSAGE_load, test_json("{'data':'id\\n77\\n'}"));
}

static void a_short_disk_refuses_what_adds_and_takes_the_rest(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    assert_true(node->has_reserve);
    ask_ok(node, token_change("t", false));
    ask_ok(node, write_of("{'upsert':[{'id':1},{'id':2},{'id':3},{'id':4},{'id':5}]}"));

    node->free_bytes = DISK_BYTES / 10;
    pass_seconds(node, 1);
    assert_true(failure_is_disk_full(&find_alert(node, "disk")->failure));
    assert_int_equal(count_stored(node, STORE_VERSIONS), 1);
    assert_refused(ask(node, upsert_of(6)), STATUS_IO, "too full to add data");
    assert_refused(ask(node, write_of("{'patch':[{'id':1,'n':1}]}")), STATUS_IO, "No space");
    assert_refused(ask(node, load()), STATUS_IO, "too full to add data");
    ask_ok(node, write_of("{'delete':[1],'idempotency_key':'k'}"));
    assert_true(node->has_reserve);

    node->free_bytes = 0;
    ask_ok(node, token_change("t", true));
    assert_false(node->has_reserve);
    ask_ok(node, write_of("{'delete_where':'id = 2'}"));
    assert_true(failure_is_disk_full(&find_alert(node, "merge")->failure));
    ask_ok(node, question_of(MESSAGE_cleanup, value_object()));
    ask_ok(node, drop());
    assert_null(find_alert(node, "merge"));

    node->free_bytes = DISK_BYTES;
    pass_seconds(node, 1);
    assert_null(find_alert(node, "disk"));
    assert_true(node->has_reserve);
    ask_ok(node, upsert_of(6));
    writing_node_stop(node);
}

static void a_quota_that_the_disk_does_not_show_is_found(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    ask_ok(node, write_of("{'upsert':[{'id':1},{'id':2},{'id':3},{'id':4},{'id':5}]}"));
    node->is_over_quota = true;
    assert_refused(ask(node, upsert_of(6)), STATUS_IO, "quota");
    pass_seconds(node, 5);
    assert_non_null(strstr(find_alert(node, "disk")->failure.message, "quota"));
    assert_true(node->has_reserve);

    /* They share a batch, and the reserve is for the delete alone. */
    const reply_t *upsert = send_request(node, upsert_of(6));
    assert_int_equal(value_get(ask_ok(node, write_of("{'delete':[1]}")), "deleted")->integer, 1);
    assert_refused(&upsert->answer, STATUS_IO, "quota");
    pass_seconds(node, 1);
    assert_null(find_alert(node, "disk"));
    writing_node_stop(node);
}

static void an_upload_that_finds_no_room_can_be_committed_again(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    value_t body = *ask_ok(node, question_of(MESSAGE_upload_open, value_object()));
    body = test_json("{'upload':'%.*s','part':1,'data':'id\\n77\\n'}",
                     SLICE_ARGS(value_get_text(&body, "upload")));
    ask_ok(node, question_of(MESSAGE_upload_part, body));
    const reply_t *commit = send_request(node, question_of(MESSAGE_upload_commit, body));
    while (!count_stored(node, MANIFEST_FILES)) {
        take_turns(node);
    }
    node->free_bytes = 0;
    settle(node);
    assert_refused(&commit->answer, STATUS_IO, "too full");
    assert_int_equal(count_stored(node, MANIFEST_FILES), 0);
    node->free_bytes = DISK_BYTES;
    ask_ok(node, question_of(MESSAGE_upload_commit, body));
    writing_node_stop(node);
}

static void a_failed_merge_is_shown_and_tried_again_without_a_write(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    node->merge_errno = EIO;
    for (int i = 0; i < 8; i++) {
        assert_null(find_alert(node, "merge"));
        ask_ok(node, upsert_of(i));
    }
    pass_seconds(node, 60);
    assert_slice(find_alert(node, "merge")->collection, "books");
    assert_int_equal(find_alert(node, "merge")->failure.code, STATUS_IO);
    assert_int_equal(count_stored(node, STORE_VERSIONS), 8);

    node->merge_errno = 0;
    pass_seconds(node, 60);
    assert_null(find_alert(node, "merge"));
    assert_int_equal(count_stored(node, STORE_VERSIONS), 9);
    writing_node_stop(node);
}

static void a_merge_that_finds_no_room_ends_no_cursor(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    node->merge_errno = ENOSPC;
    for (int i = 0; i < 8; i++) {
        ask_ok(node, upsert_of(i));
    }
    assert_refused(ask(node, question_of(MESSAGE_compact, value_object())), STATUS_IO, "No space");
    pass_seconds(node, 60);
    assert_true(failure_is_disk_full(&find_alert(node, "merge")->failure));
    assert_int_equal(count_stored(node, STORE_VERSIONS), 8);
    writing_node_stop(node);
}

/* Its text does not compress, so a few hundred make a segment of the large lane. */
static value_t bulky_document(int id, random_t *random) {
    enum { BYTES = 16 << 10 };
    char *text = arena_array(test_arena(), char, BYTES + 1);
    for (size_t i = 0; i < BYTES; i++) {
        text[i] = (char)(i % 16 == 15 ? ' ' : 'a' + random_below(random, 26));
    }
    return test_json("{'id':%d,'n':%d,'t':'%s'}", id, id, text);
}

static void a_merge_that_is_put_off_is_shown_until_there_is_room(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    random_t random = test_random(0);
    message_t bulk = write_of("{'upsert':[]}");
    for (int id = 0; id < 100; id++) {
        arena_push(test_arena(), bulk.write.upserts, bulk.write.upserts_count,
                   bulky_document(id, &random));
    }
    ask_ok(node, bulk);
    node->free_bytes = 0;
    ask_ok(node, write_of("{'delete_where':'n < 30'}"));
    pass_seconds(node, 60);
    assert_true(failure_is_disk_full(&find_alert(node, "merge")->failure));
    assert_non_null(strstr(find_alert(node, "merge")->failure.message, "put off"));
    size_t versions = count_stored(node, STORE_VERSIONS);

    node->free_bytes = DISK_BYTES;
    pass_seconds(node, 60);
    assert_null(find_alert(node, "merge"));
    assert_int_equal(count_stored(node, STORE_VERSIONS), versions + 1);
    writing_node_stop(node);
}

static message_t delete_of(size_t bytes) {
    static char id[LIMIT_ID_BYTES];
    message_t request = write_of("{'delete':[]}");
    change_t *change = &request.write;
    change->delete_ids = arena_array(test_arena(), text_t, bytes / sizeof id);
    while (change->delete_ids_count < bytes / sizeof id) {
        change->delete_ids[change->delete_ids_count++] =
            (text_t){memset(id, 'x', sizeof id), sizeof id};
    }
    return request;
}

static void a_full_disk_fails_no_delete_while_others_fill_the_memory(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    ask_ok(node, write_of("{'upsert':[{'id':1},{'id':2}]}"));
    node->free_bytes = 0;
    node->holds_preparers = true;
    const reply_t *large = send_request(node, delete_of(LIMIT_WAITING_WRITE_BYTES));
    assert_int_equal(value_get(ask_ok(node, write_of("{'delete':[1]}")), "deleted")->integer, 1);
    assert_refused(ask(node, delete_of(1 << 20)), STATUS_OVERLOADED, "wait in memory");
    node->holds_preparers = false;
    settle(node);
    assert_true(large->answered && !large->answer.failure.code);
    ask_ok(node, delete_of(1 << 20));
    writing_node_stop(node);
}

static void a_failed_cleanup_is_shown_and_tried_again_without_a_write(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    ask_ok(node, upsert_of(1));
    ask_ok(node, upsert_of(2));
    node->failing_folder = STORE_VERSIONS;
    node->free_bytes = 0;
    pass_seconds(node, 1);
    assert_non_null(strstr(find_alert(node, "cleanup")->failure.message, "Permission denied"));

    node->failing_folder = NULL;
    pass_seconds(node, 60);
    assert_null(find_alert(node, "cleanup"));
    assert_int_equal(count_stored(node, STORE_VERSIONS), 1);
    writing_node_stop(node);
}

static message_t cleanup_of(int versions, const char *token) {
    value_t body = test_json("{'keep_versions':%d}", versions);
    if (token) {
        value_add(&body, "token", value_text(slice_of(token)), test_arena());
    }
    return question_of(MESSAGE_cleanup, body);
}

static void the_queue_of_maintenance_is_bounded(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    ask_ok(node, token_change("t", false));
    const reply_t *last = NULL;
    for (int i = 0; i <= LIMIT_TOKEN_MAINTENANCE_REQUESTS; i++) {
        last = send_request(node, cleanup_of(10 + i, "t"));
    }
    const reply_t *past_token = last;
    for (int i = LIMIT_TOKEN_MAINTENANCE_REQUESTS; i <= LIMIT_MAINTENANCE_REQUESTS; i++) {
        last = send_request(node, cleanup_of(10 + i, NULL));
    }
    const reply_t *past_all = last;
    for (int i = 1; i <= LIMIT_SHARING_REQUESTS; i++) {
        last = send_request(node, cleanup_of(10, "t"));
    }
    settle(node);
    const reply_t *refused[] = {past_token, past_all, last};
    const char *words[] = {"this token has 4", "limits are 16", "64 equal requests"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_refused(&refused[i]->answer, STATUS_OVERLOADED, words[i]);
        assert_true(refused[i][-1].answered && !refused[i][-1].answer.failure.code);
    }
    writing_node_stop(node);
}

static void equal_verifies_share_a_run_and_a_cancelled_one_stops(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    for (int i = 0; i < 3; i++) {
        ask_ok(node, upsert_of(i));
    }
    message_t verify = question_of(MESSAGE_verify, value_object());
    node->files_opened = 0;
    ask_ok(node, verify);
    size_t one_run = node->files_opened;

    node->files_opened = 0;
    const reply_t *first = send_request(node, verify);
    const reply_t *cancelled = send_request(node, verify);
    send_cancel(node, cancelled, ACTOR_MAINTENANCE);
    assert_int_equal(value_get(ask_ok(node, verify), "documents")->integer, 3);
    assert_true(first->answered && !cancelled->answered);
    assert_int_equal(node->files_opened, one_run);

    node->files_opened = 0;
    const reply_t *running = send_request(node, verify);
    const reply_t *waiting = send_request(node, question_of(MESSAGE_compact, value_object()));
    while (!node->files_opened) {
        take_turns(node);
    }
    send_cancel(node, waiting, ACTOR_MAINTENANCE);
    send_cancel(node, running, ACTOR_MAINTENANCE);
    settle(node);
    assert_in_range(node->files_opened, 1, one_run - 1);
    assert_false(running->answered || waiting->answered);
    assert_int_equal(count_stored(node, STORE_VERSIONS), 3);
    writing_node_stop(node);
}

static void the_maintenance_of_a_revoked_token_does_not_run(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    ask_ok(node, token_change("t", false));
    ask_ok(node, upsert_of(1));
    node->holds_maintenance_workers = true;
    const reply_t *reshard =
        send_request(node, question_of(MESSAGE_reshard, test_json("{'shards':2,'token':'t'}")));
    ask_ok(node, token_change("t", true));
    node->holds_maintenance_workers = false;
    settle(node);
    assert_refused(&reshard->answer, STATUS_UNAUTHORIZED, "revoked");
    writing_node_stop(node);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_disk_refuses_what_adds_and_takes_the_rest),
        cmocka_unit_test(a_quota_that_the_disk_does_not_show_is_found),
        cmocka_unit_test(an_upload_that_finds_no_room_can_be_committed_again),
        cmocka_unit_test(a_failed_merge_is_shown_and_tried_again_without_a_write),
        cmocka_unit_test(a_merge_that_finds_no_room_ends_no_cursor),
        cmocka_unit_test(a_merge_that_is_put_off_is_shown_until_there_is_room),
        cmocka_unit_test(a_full_disk_fails_no_delete_while_others_fill_the_memory),
        cmocka_unit_test(a_failed_cleanup_is_shown_and_tried_again_without_a_write),
        cmocka_unit_test(the_queue_of_maintenance_is_bounded),
        cmocka_unit_test(equal_verifies_share_a_run_and_a_cancelled_one_stops),
        cmocka_unit_test(the_maintenance_of_a_revoked_token_does_not_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
