/* Heavy reads wait for each other, and small ones for none of them. */
#include "actors/runtime/heavy_lane.h"
#include "tests/sim/layout.h"
#include "tests/sim/scene.h"

enum { ROWS = 600, ID_BYTES = 500, VALUES = 300 };

static const char LARGE[] = "{'k':100000}";
static const char MEDIUM[] = "{'k':3000}";

static layout_t layout;

/* The ids are long, so that a list of all takes large batches. The first row has many values. */
static int open_layout(void **state) {
    (void)state;
    layout = layout_open(1, 1, test_random(0).state);
    value_t many = value_array();
    for (int i = 0; i < VALUES; i++) {
        value_append(&many, value_int(i), test_arena());
    }
    value_t documents = value_array();
    for (int i = 0; i < ROWS; i++) {
        value_t document = test_json("{'id':'%0*d','n':%d}", ID_BYTES, i, i);
        if (i < 2) {
            value_add(&document, "many", many, test_arena());
        }
        value_append(&documents, document, test_arena());
    }
    value_t schema = test_json("{'fields':{'many':{'type':'int'}}}");
    layout_ingest(&layout, &schema, documents);
    return 0;
}

static int close_layout(void **state) {
    (void)state;
    layout_close(&layout);
    return 0;
}

static uint64_t send(const char *request) {
    return sim_send_search(layout.sim, test_json("%s", request));
}

static void assert_hits(uint64_t id, size_t count) {
    value_t response;
    assert_ok(sim_await(layout.sim, id, &response, &err));
    assert_int_equal(value_get(&response, "hits")->count, count);
}

static void assert_ends(uint64_t id, status_t code, const char *words) {
    value_t response;
    assert_fails(sim_await(layout.sim, id, &response, &err), code, words);
}

/* Heavy reads then stop at their fetch, with their memory. */
static void stall_heavy_scanner(void) {
    sim_stall(layout.sim, address_of(0, ACTOR_SCANNER, SCANNER_HEAVY), 10 * SECOND_NS);
}

static void count_heavy_ranks(void *count, const message_t *message) {
    *(unsigned *)count +=
        message->type == MESSAGE_rank && address_index(message->from) == LANE_HEAVY;
}

static void heavy_reads_take_turns_while_small_ones_pass(void **state) {
    (void)state;
    const struct {
        const char *request;
        unsigned at_once;
    } classes[] = {{LARGE, 1}, {MEDIUM, 4}};
    for (size_t class = 0; class < COUNT_OF(classes); class ++) {
        unsigned begun = 0;
        sim_set_watcher(layout.sim, count_heavy_ranks, &begun);
        stall_heavy_scanner();
        uint64_t ids[6];
        for (size_t i = 0; i < COUNT_OF(ids); i++) {
            ids[i] = send(classes[class].request);
        }
        sim_run_for(layout.sim, SECOND_NS);
        assert_hits(send("{'k':7}"), 7);
        assert_int_equal(begun, classes[class].at_once);
        assert_false(sim_is_answered(layout.sim, ids[0]));
        for (size_t i = 0; i < COUNT_OF(ids); i++) {
            assert_hits(ids[i], ROWS);
        }
        sim_set_watcher(layout.sim, NULL, NULL);
    }
}

/* A search whose body has at least so many bytes. */
static uint64_t send_padded(size_t bytes, int timeout_ms) {
    char *blank = memset(arena_alloc(test_arena(), bytes, 1), ' ', bytes);
    value_t request = value_with("filter", value_text((slice_t){blank, bytes}), test_arena());
    value_add(&request, "timeout_ms", value_int(timeout_ms), test_arena());
    return sim_send_search(layout.sim, request);
}

static void a_read_that_cannot_wait_is_overloaded(void **state) {
    (void)state;
    stall_heavy_scanner();
    uint64_t running = send(LARGE);
    assert_ends(send("{'k':3000,'timeout_ms':50}"), STATUS_OVERLOADED, "timeout of 50 ms");
    assert_ends(send_padded(100000, 70), STATUS_OVERLOADED, "timeout of 70 ms");
    uint64_t waiting = send_padded(LIMIT_WAITING_BYTES / 2, 1000);
    assert_ends(send_padded(LIMIT_WAITING_BYTES / 2, 1000), STATUS_OVERLOADED, "limit is 67108864");
    assert_false(sim_is_answered(layout.sim, waiting));
    assert_ends(waiting, STATUS_OVERLOADED, "timeout of 1000 ms");
    assert_hits(running, ROWS);
}

static void a_read_that_ends_early_gives_its_memory_to_the_next(void **state) {
    (void)state;
    stall_heavy_scanner();
    uint64_t running = send(LARGE);
    uint64_t waiting = send(LARGE);
    uint64_t late = send("{'k':100000,'timeout_ms':2000}");
    uint64_t last = send("{'k':100000,'select':[]}");
    sim_run_for(layout.sim, SECOND_NS);
    sim_send(layout.sim, MESSAGE(cancel, 0, waiting, .reason = SLICE("no longer")));
    assert_ends(waiting, STATUS_INCOMPLETE, "cancelled: no longer");
    sim_send(layout.sim, MESSAGE(cancel, 0, running, .reason = SLICE("enough")));
    assert_ends(running, STATUS_INCOMPLETE, "cancelled: enough");
    assert_false(sim_is_answered(layout.sim, last));
    assert_ends(late, STATUS_INCOMPLETE, "documents are missing");
    sim_run_for(layout.sim, SECOND_NS);
    assert_true(sim_is_answered(layout.sim, last));
    assert_hits(last, ROWS);
    sim_settle(layout.sim);
}

static void readiness_and_token_look_ups_get_into_a_full_node(void **state) {
    (void)state;
    sim_stall(layout.sim, address_of(0, ACTOR_SCANNER, 0), SECOND_NS);
    uint64_t first = send("{'k':1}");
    for (size_t i = 1; i < LIMIT_JOBS; i++) {
        send("{'k':1}");
    }
    assert_ends(send("{'k':1}"), STATUS_OVERLOADED, "1024 requests");
    value_t response;
    assert_ok(sim_await(layout.sim, sim_send(layout.sim, MESSAGE(nodes, 0, 0, .body = {0})),
                        &response, &err));
    assert_ends(sim_send(layout.sim, MESSAGE(get_tokens, 0, 0, .body = test_json("{'ids':'a'}"))),
                STATUS_NOT_FOUND, "no tokens");
    for (size_t i = 0; i < LIMIT_JOBS; i++) {
        assert_hits(first + i, 1);
    }
}

/* On an object store, each request waits for the replica. */
static void a_flood_of_token_look_ups_refuses_no_search(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){1, 1, .shares_store = true});
    sim_stall(cluster->sim, address_of(1, ACTOR_REPLICA, 0), SECOND_NS / 10);
    uint64_t ids[LIMIT_JOBS];
    for (size_t i = 0; i < LIMIT_JOBS; i++) {
        ids[i] = sim_send(cluster->sim, MESSAGE(get_tokens, address_of(1, ACTOR_COORDINATOR, 0), 0,
                                                .body = test_json("{'ids':'a'}")));
    }
    assert_answers(cluster, 1, DOCUMENTS);
    for (size_t i = 0; i < LIMIT_JOBS; i++) {
        value_t response;
        assert_fails(sim_await(cluster->sim, ids[i], &response, &err), STATUS_NOT_FOUND,
                     "no tokens");
    }
    cluster_destroy(&cluster);
}

typedef struct {
    unsigned parts;
    bool drops_credits;
    bool drops_first_part;
} flow_t;

static void watch_flow(void *context, message_t *message, fate_t *fate) {
    flow_t *flow = context;
    bool is_part = message->type == MESSAGE_shard_stats && message->shard_stats.continues;
    flow->parts += is_part;
    if (message->type == MESSAGE_shard_stats_request) {
        message->shard_stats_request.stats_query.part_bytes = 1;
    }
    if ((message->type == MESSAGE_credit && flow->drops_credits) ||
        (is_part && message->shard_stats.part == 0 && flow->drops_first_part)) {
        fate->copies = 0;
    }
}

/* Each row takes several slices, and its summary is sent and cleared after each. */
static void a_summary_is_sent_in_parts_no_faster_than_they_are_taken(void **state) {
    (void)state;
    const char *request = "{'k':0,'aggregations':{'a':{'op':'terms','field':'many','size':1000,"
                          "'aggregations':{'s':{'op':'sum','field':'many'},"
                          "'t':{'op':'terms','field':'many','size':1}}}}}";
    flow_t flow = {0};
    sim_set_hook(layout.sim, watch_flow, &flow);
    value_t response;
    assert_ok(sim_await(layout.sim, send(request), &response, &err));
    assert_true(flow.parts > 2 * MOST_CREDITS_OWED);
    const value_t *buckets =
        value_get(value_get(value_get(&response, "aggregations"), "a"), "buckets");
    assert_int_equal(buckets->count, VALUES);
    for (int i = 0; i < VALUES; i++) {
        value_t expected = test_json("{'key':%d,'count':2,'s':{'value':%d},"
                                     "'t':{'buckets':[{'key':0,'count':2}],'other':%d}}",
                                     i, VALUES * (VALUES - 1), 2 * (VALUES - 1));
        assert_string_equal(test_print(&buckets->items[i]), test_print(&expected));
    }
    flow = (flow_t){.drops_credits = true};
    assert_ends(send(request), STATUS_INCOMPLETE, "timeout");
    assert_int_equal(flow.parts, MOST_CREDITS_OWED);
    flow = (flow_t){.drops_first_part = true};
    assert_ends(send(request), STATUS_INCOMPLETE, "part 1 came when 0 was due");
    sim_set_hook(layout.sim, NULL, NULL);
}

static void count_large_batches(void *context, message_t *message, fate_t *fate) {
    flow_t *flow = context;
    flow->parts += message->type == MESSAGE_candidates;
    fate->copies = !(message->type == MESSAGE_credit && flow->drops_credits);
}

/* Each row beats all before it, so all are sent. */
static void candidates_are_sent_no_faster_than_they_are_taken(void **state) {
    (void)state;
    const char *request = "{'k':400,'sort':['-n','id','id','id','id','id','id','id','id']}";
    flow_t flow = {0};
    sim_set_hook(layout.sim, count_large_batches, &flow);
    value_t response;
    assert_ok(sim_await(layout.sim, send(request), &response, &err));
    assert_true(flow.parts > MOST_CREDITS_OWED);
    const value_t *hits = value_get(&response, "hits");
    assert_int_equal(hits->count, 400);
    for (size_t i = 0; i < hits->count; i++) {
        assert_int_equal(value_get(value_get(&hits->items[i], "document"), "n")->integer,
                         ROWS - 1 - i);
    }
    flow = (flow_t){.drops_credits = true};
    assert_ends(send(request), STATUS_INCOMPLETE, "timeout");
    assert_int_equal(flow.parts, MOST_CREDITS_OWED);
    sim_set_hook(layout.sim, NULL, NULL);
}

typedef struct {
    int open_stats_requests; /* that n1 has put to other nodes */
    unsigned parts;
} remote_flow_t;

static void withhold_credits(void *context, message_t *message, fate_t *fate) {
    remote_flow_t *flow = context;
    if (address_node(message->from) == address_node(message->to)) {
        return;
    }
    if (message->type == MESSAGE_shard_stats_request) {
        message->shard_stats_request.stats_query.part_bytes = 0;
        flow->open_stats_requests++;
    } else if (message->type == MESSAGE_shard_stats) {
        flow->parts += message->shard_stats.continues;
        flow->open_stats_requests -= !message->shard_stats.continues;
    } else if (message->type == MESSAGE_credit) {
        fate->copies = 0;
    }
}

/* A node that has died sends neither credits nor a cancellation. */
static void a_task_ends_when_its_asker_is_gone(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 1, .seed = 0});
    remote_flow_t flow = {0};
    sim_set_hook(cluster->sim, withhold_credits, &flow);
    value_t body = test_json("{'k':0,'aggregations':{'a':{'op':'distinct','field':'n'}}}");
    sim_send(cluster->sim, MESSAGE(search, address_of(1, ACTOR_COORDINATOR, 0), 0,
                                   .collection = SLICE("default"), .body = body));
    cluster_run_for(cluster, SECOND_NS);
    assert_true(flow.open_stats_requests > 0 && flow.parts >= MOST_CREDITS_OWED);
    cluster_kill(cluster, 1);
    cluster_run_for(cluster, LIMIT_CREDIT_WAIT_S * SECOND_NS);
    assert_int_equal(flow.open_stats_requests, 0);
    sim_set_hook(cluster->sim, NULL, NULL);
    cluster_destroy(&cluster);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heavy_reads_take_turns_while_small_ones_pass),
        cmocka_unit_test(a_read_that_cannot_wait_is_overloaded),
        cmocka_unit_test(a_read_that_ends_early_gives_its_memory_to_the_next),
        cmocka_unit_test(readiness_and_token_look_ups_get_into_a_full_node),
        cmocka_unit_test(a_flood_of_token_look_ups_refuses_no_search),
        cmocka_unit_test(a_summary_is_sent_in_parts_no_faster_than_they_are_taken),
        cmocka_unit_test(candidates_are_sent_no_faster_than_they_are_taken),
        cmocka_unit_test(a_task_ends_when_its_asker_is_gone),
    };
    return cmocka_run_group_tests(tests, open_layout, close_layout);
}
