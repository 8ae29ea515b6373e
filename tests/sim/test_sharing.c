/* Quotas and shared passes save work, and change no hit. */
#include "tests/sim/layout.h"
#include "tests/sim/response.h"

static value_t id_of(int number) {
    return value_text(arena_printf(test_arena(), "%05d", number));
}

typedef struct {
    uint32_t requests;
    uint32_t least_k;
} asked_t;

static void note_requests(void *context, message_t *message, fate_t *fate) {
    (void)fate;
    asked_t *asked = context;
    if (message->type == MESSAGE_rank) {
        asked->least_k =
            asked->requests++ ? MINIMUM(asked->least_k, message->rank.k) : message->rank.k;
    }
}

/* The hits must be the documents of `ids`, in that order. */
static asked_t search_for(layout_t *layout, value_t request, const value_t *ids, size_t count) {
    asked_t asked = {0};
    sim_set_hook(layout->sim, note_requests, &asked);
    value_t response;
    assert_ok(sim_search(layout->sim, request, &response, &err));
    sim_set_hook(layout->sim, NULL, NULL);
    const value_t *hits = value_get(&response, "hits");
    assert_int_equal(hits->count, count);
    for (size_t i = 0; i < count; i++) {
        assert_slice(value_get(&hits->items[i], "id")->text, ids[i].text.data);
    }
    return asked;
}

static void a_shard_with_more_than_its_quota_is_asked_again(void **state) {
    (void)state;
    enum { SHARDS = 4, DOCUMENTS = 1200, K = 200 };
    arena_t *arena = test_arena();
    value_t documents = value_array();
    value_t all = value_array();
    value_t hot = value_array();
    for (int i = 0; i < DOCUMENTS; i++) {
        bool is_hot = shard_of(id_of(i).text, SHARDS) == 2;
        value_append(&documents,
                     test_json("{'id':'%05d','t':'any %s'}", i, is_hot ? "hot" : "cold"), arena);
        value_append(&all, id_of(i), arena);
        if (is_hot) {
            value_append(&hot, id_of(i), arena);
        }
    }
    layout_t layout = layout_open(SHARDS, SHARDS, test_random(0).state);
    layout_ingest(&layout, NULL, documents);

    asked_t even = search_for(&layout, test_json("{'text':'any','k':%d}", K), all.items, K);
    assert_int_equal(even.requests, SHARDS);
    assert_true(even.least_k < K / 2);
    /* Once the other shards fill the page with worse hits, and once they have none. */
    assert_int_equal(
        search_for(&layout, test_json("{'text':'hot any','k':%d}", K), hot.items, K).requests,
        SHARDS + 1);
    assert_int_equal(
        search_for(&layout, test_json("{'text':'hot','k':%d}", K), hot.items, K).requests,
        SHARDS + 1);
    layout_close(&layout);
}

/* Each row is further from the query than the last, so a scan from the first row admits only as
 * many candidates as it needs, and one that begins elsewhere admits more. */
static void a_vector_scan_joins_one_that_is_under_way(void **state) {
    (void)state;
    enum { DIMENSIONS = 64, DOCUMENTS = 70000, K = 5 };
    arena_t *arena = test_arena();
    value_t documents = value_array();
    for (int i = 0; i < DOCUMENTS; i++) {
        float *vector = arena_array(arena, float, DIMENSIONS);
        vector[0] = (float)i;
        value_t document = value_object();
        value_add(&document, "id", id_of(i), arena);
        value_add(&document, "v",
                  value_bytes((slice_t){(const char *)vector, DIMENSIONS * sizeof *vector}), arena);
        value_append(&documents, document, arena);
    }
    value_t schema =
        test_json("{'fields':{'v':{'type':'vector','dimensions':%d,'metric':'l2'}}}", DIMENSIONS);
    layout_t layout = layout_open(1, 1, test_random(1).state);
    layout_ingest(&layout, &schema, documents);

    value_t request = test_json("{'vector':{'like':'00000'},'k':%d,'select':[]}", K);
    value_t response;
    assert_ok(sim_search(layout.sim, request, &response, &err));
    value_t alone = value_clone(&response, arena);
    uint64_t ids[12];
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        ids[i] = sim_send_search(layout.sim, request);
        sim_run_for(layout.sim, 700 * MICROSECOND_NS);
    }
    size_t joined = 0;
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        assert_ok(sim_await(layout.sim, ids[i], &response, &err));
        assert_string_equal(test_print(value_get(&response, "hits")),
                            test_print(value_get(&alone, "hits")));
        joined += response_stat(&response, "candidates") > response_stat(&alone, "candidates");
    }
    assert_true(joined > 0);
    layout_close(&layout);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shard_with_more_than_its_quota_is_asked_again),
        cmocka_unit_test(a_vector_scan_joins_one_that_is_under_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
