/* One client's heavy writes and uploads, beside the others'. */
#include "core/base/limits.h"
#include "tests/faults/writing_node.h"

/* It weighs as a large write does, and so goes through the spool and the heavy preparer. */
static message_t heavy(const char *json) {
    message_t request = write_of(json);
    request.write.packed.weight = LIMIT_DOCUMENT_BYTES;
    return request;
}

static message_t in_order(message_t request) {
    request.write.concurrent = false;
    return request;
}

static int64_t count_of(const reply_t *reply, const char *key) {
    require(reply->answered && !reply->answer.failure.code, "no success: %s",
            reply->answer.failure.message);
    return value_get(&reply->answer.body, key)->integer;
}

static void a_write_that_is_being_prepared_holds_up_only_those_in_its_order(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    node->holds_preparers = true;
    const reply_t *large = send_request(node, in_order(heavy("{'upsert':[{'id':1},{'id':2}]}")));
    const reply_t *after = send_request(node, in_order(write_of("{'delete':[1]}")));
    ask_ok(node, write_of("{'upsert':[{'id':2}]}"));
    ask_ok(node, token_change("t", false));
    assert_false(large->answered || after->answered);

    node->holds_preparers = false;
    settle(node);
    assert_int_equal(count_of(large, "added"), 1);
    assert_int_equal(count_of(large, "replaced"), 1);
    assert_int_equal(count_of(after, "deleted"), 1);
    writing_node_stop(node);
}

static void the_followers_of_a_deferred_write_wait_for_it(void **state) {
    (void)state;
    enum { TEXT_BYTES = 9 << 20 };
    writing_node_t *node = writing_node_start();
    char *blanks = memset(arena_alloc(test_arena(), TEXT_BYTES + 1, 1), ' ', TEXT_BYTES);
    ask_ok(node,
           write_of(arena_printf(test_arena(), "{'upsert':[{'id':1,'t':'x%s'}]}", blanks).data));
    const reply_t *patch = send_request(node, in_order(write_of("{'patch':[{'id':1,'n':1}]}")));
    const reply_t *other = send_request(node, write_of("{'upsert':[{'id':2}]}"));
    const reply_t *after = send_request(node, in_order(write_of("{'delete_where':'n = 1'}")));
    settle(node);
    assert_int_equal(count_of(patch, "replaced"), 1);
    assert_int_equal(count_of(after, "deleted"), 1);
    assert_true(count_of(other, "version") < count_of(patch, "version"));
    writing_node_stop(node);
}

static void a_patch_that_others_keep_outdating_gets_through_and_loses_nothing(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    ask_ok(node, write_of("{'upsert':[{'id':1,'n':0}]}"));
    const reply_t *large = send_request(node, heavy("{'patch':[{'id':1,'m':1}]}"));
    int last = 0;
    while (!large->answered) {
        require(last < 100, "it starves");
        send_request(
            node, write_of(arena_printf(test_arena(), "{'patch':[{'id':1,'n':%d}]}", ++last).data));
        take_turns(node);
    }
    settle(node);
    assert_int_equal(count_of(large, "replaced"), 1);
    const char *both = arena_printf(test_arena(), "{'delete_where':'m = 1 AND n = %d'}", last).data;
    assert_int_equal(value_get(ask_ok(node, write_of(both)), "deleted")->integer, 1);
    writing_node_stop(node);
}

/* NULL is the admin. */
static value_t body_from(const char *token) {
    return token ? test_json("{'token':'%s','limited':true}", token) : value_object();
}

static const answer_t *try_open(writing_node_t *node, const char *token) {
    return ask(node, question_of(MESSAGE_upload_open, body_from(token)));
}

static slice_t open_upload(writing_node_t *node, const char *token) {
    return value_get_text(ask_ok(node, question_of(MESSAGE_upload_open, body_from(token))),
                          "upload");
}

static message_t about(message_type_t type, const char *token, slice_t upload) {
    value_t body = body_from(token);
    value_add(&body, "upload", value_text(upload), test_arena());
    return question_of(type, body);
}

static message_t part_of(const char *token, slice_t upload, int number, size_t bytes) {
    message_t request = about(MESSAGE_upload_part, token, upload);
    char *data = memset(arena_alloc(test_arena(), bytes, 1), '\n', bytes);
    slice_t row = SLICE("{\"id\":1}");
    memcpy(data, row.data, row.size);
    value_add(&request.question.body, "part", value_int(number), test_arena());
    value_add(&request.question.body, "data", value_bytes((slice_t){data, bytes}), test_arena());
    return request;
}

static void tokens_leave_uploads_for_the_admin(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    for (int i = 0; i < (LIMIT_UPLOADS - LIMIT_ADMIN_UPLOADS) / LIMIT_TOKEN_UPLOADS; i++) {
        const char *token = arena_printf(test_arena(), "t%d", i).data;
        ask_ok(node, token_change(token, false));
        for (int j = 0; j < LIMIT_TOKEN_UPLOADS; j++) {
            open_upload(node, token);
        }
        assert_refused(try_open(node, token), STATUS_OVERLOADED, "this token has 32");
    }
    ask_ok(node, token_change("late", false));
    assert_refused(try_open(node, "late"), STATUS_OVERLOADED, "192");
    ask_ok(node, question_of(MESSAGE_load, test_json("{'data':'id\\n1\\n'}")));
    ask_ok(node, token_change("t0", true));
    open_upload(node, "late");
    writing_node_stop(node);
}

static void a_token_has_its_share_of_the_disk_and_its_own_uploads(void **state) {
    (void)state;
    enum { PART_BYTES = 1 << 20, HEADROOM_BYTES = DISK_BYTES / 8 };
    writing_node_t *node = writing_node_start();
    ask_ok(node, token_change("a", false));
    ask_ok(node, token_change("b", false));
    slice_t first = open_upload(node, "a");
    slice_t second = open_upload(node, "a");
    slice_t others = open_upload(node, "b");
    node->free_bytes = HEADROOM_BYTES + 4 * PART_BYTES;
    ask_ok(node, part_of("a", first, 1, PART_BYTES));
    node->free_bytes -= PART_BYTES;
    assert_refused(ask(node, part_of("a", first, 2, PART_BYTES)), STATUS_LIMIT, "a third");
    assert_refused(ask(node, part_of("a", second, 1, PART_BYTES)), STATUS_OVERLOADED, "a third");
    assert_refused(ask(node, part_of("b", others, 1, PART_BYTES + PART_BYTES / 4)),
                   STATUS_OVERLOADED, "half");
    ask_ok(node, part_of(NULL, open_upload(node, NULL), 1, (size_t)2 * PART_BYTES));

    assert_refused(ask(node, part_of("b", first, 1, 10)), STATUS_NOT_FOUND, "no upload");
    assert_refused(ask(node, about(MESSAGE_upload_commit, "b", first)), STATUS_NOT_FOUND,
                   "no upload");
    assert_refused(ask(node, about(MESSAGE_upload_abort, "b", first)), STATUS_NOT_FOUND,
                   "no upload");
    ask_ok(node, about(MESSAGE_upload_abort, NULL, others));
    ask_ok(node, about(MESSAGE_upload_commit, "a", first));
    writing_node_stop(node);
}

static void nothing_of_a_revoked_token_is_stored(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    ask_ok(node, token_change("t", false));
    node->holds_builders = node->holds_preparers = true;
    const reply_t *replies[5];
    for (size_t i = 0; i < 3; i++) { /* two have builders, and one waits */
        slice_t upload = open_upload(node, "t");
        ask_ok(node, part_of("t", upload, 1, 10));
        replies[i] = send_request(node, about(MESSAGE_upload_commit, "t", upload));
    }
    message_t writes[] = {heavy("{'upsert':[{'id':1}]}"), write_of("{'upsert':[{'id':2}]}")};
    writes[0].write.token = writes[1].write.token = SLICE("t");
    replies[3] = send_request(node, writes[0]);
    settle(node);
    send_request(node, token_change("t", true));
    replies[4] = send_request(node, writes[1]);
    settle(node);
    assert_true(replies[0]->answered); /* before its builder has */
    node->holds_builders = node->holds_preparers = false;
    settle(node);
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        assert_refused(&replies[i]->answer, STATUS_UNAUTHORIZED, "revoked");
    }
    assert_int_equal(count_stored(node, MANIFEST_FILES), 1); /* the token's */
    writing_node_stop(node);
}

static void a_load_or_a_commit_whose_client_has_gone_is_dropped(void **state) {
    (void)state;
    writing_node_t *node = writing_node_start();
    slice_t aborted = open_upload(node, NULL);
    slice_t queued = open_upload(node, NULL);
    ask_ok(node, part_of(NULL, aborted, 1, 10));
    ask_ok(node, part_of(NULL, queued, 1, 10));
    node->holds_builders = true;
    const reply_t *load =
        send_request(node, question_of(MESSAGE_load, test_json("{'data':'id\\n1\\n'}")));
    const reply_t *building = send_request(node, about(MESSAGE_upload_commit, NULL, aborted));
    const reply_t *waiting = send_request(node, about(MESSAGE_upload_commit, NULL, queued));
    settle(node);
    send_cancel(node, load, ACTOR_UPLOAD);
    send_cancel(node, waiting, ACTOR_UPLOAD);
    ask_ok(node, about(MESSAGE_upload_abort, NULL, aborted));
    assert_refused(&building->answer, STATUS_CONFLICT, "given up");
    node->holds_builders = false;
    settle(node);
    assert_int_equal(count_stored(node, STORE_VERSIONS) + count_stored(node, MANIFEST_FILES), 0);
    ask_ok(node, about(MESSAGE_upload_commit, NULL, queued));
    writing_node_stop(node);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_that_is_being_prepared_holds_up_only_those_in_its_order),
        cmocka_unit_test(the_followers_of_a_deferred_write_wait_for_it),
        cmocka_unit_test(a_patch_that_others_keep_outdating_gets_through_and_loses_nothing),
        cmocka_unit_test(tokens_leave_uploads_for_the_admin),
        cmocka_unit_test(a_token_has_its_share_of_the_disk_and_its_own_uploads),
        cmocka_unit_test(nothing_of_a_revoked_token_is_stored),
        cmocka_unit_test(a_load_or_a_commit_whose_client_has_gone_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
