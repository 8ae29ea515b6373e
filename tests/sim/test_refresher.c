/* What a lone node spares a query while another process writes to its folder. */
#include "tests/sim/layout.h"

typedef struct {
    unsigned wants;
    unsigned stats_requests;
    unsigned ranks;
} sent_t;

static void count_messages(void *context, const message_t *message) {
    sent_t *sent = context;
    sent->wants += message->type == MESSAGE_version_request;
    sent->stats_requests += message->type == MESSAGE_stats_request;
    sent->ranks += message->type == MESSAGE_rank;
}

static void write_beside(layout_t *layout, int number) {
    test_database_ingest(&layout->database, test_json("[{'id':'%d','t':'word'}]", number),
                         (test_ingest_t){0});
}

static sent_t search(layout_t *layout, size_t hits) {
    sent_t sent = {0};
    value_t response;
    sim_set_watcher(layout->sim, count_messages, &sent);
    assert_ok(sim_search(layout->sim, test_json("{'text':'word','typos':false,'k':99}"), &response,
                         &err));
    sim_set_watcher(layout->sim, NULL, NULL);
    assert_int_equal(value_get(&response, "hits")->count, hits);
    return sent;
}

static void versions_are_opened_between_queries_while_both_keep_coming(void **state) {
    (void)state;
    layout_t layout = layout_open(1, 1, test_random(0).state);
    for (int written = 1; written <= 5; written++) {
        write_beside(&layout, written);
        sim_run_for(layout.sim, 100 * MILLISECOND_NS);
        assert_int_equal(search(&layout, (size_t)written).wants, written <= 2);
    }
    write_beside(&layout, 6);
    search(&layout, 6); /* which the refresher has had no time to see */

    sim_run_for(layout.sim, 2 * SECOND_NS);
    write_beside(&layout, 7);
    sim_run_for(layout.sim, 100 * MILLISECOND_NS);
    assert_int_equal(search(&layout, 7).wants, 1);
    layout_close(&layout);
}

static void the_aggregator_counts_words_only_in_many_segments_and_only_once(void **state) {
    (void)state;
    layout_t layout = layout_open(1, 1, test_random(1).state);
    for (int segments = 1; segments <= 18; segments++) {
        write_beside(&layout, segments);
        assert_int_equal(search(&layout, (size_t)segments).stats_requests, segments > 16);
        assert_int_equal(search(&layout, (size_t)segments).stats_requests, 0);
    }
    layout_close(&layout);
}

static sent_t suggest(layout_t *layout, const char *prefix, size_t count) {
    sent_t sent = {0};
    value_t response;
    message_t *request = MESSAGE(suggest, 0, 0, .collection = SLICE("default"),
                                 .body = test_json("{'prefix':'%s'}", prefix));
    sim_set_watcher(layout->sim, count_messages, &sent);
    assert_ok(sim_await(layout->sim, sim_send(layout->sim, request), &response, &err));
    sim_set_watcher(layout->sim, NULL, NULL);
    assert_int_equal(value_get(&response, "suggestions")->count, count);
    return sent;
}

static void short_prefixes_are_remembered_and_warmed_on_a_new_version(void **state) {
    (void)state;
    layout_t layout = layout_open(1, 1, test_random(2).state);
    value_t schema = test_json("{'suggest':{'field':'t'}}");
    layout_ingest(&layout, &schema, test_json("[{'id':'0','t':'word'}]"));
    suggest(&layout, "w", 1);
    write_beside(&layout, 1);
    for (unsigned asked = 0; asked < 2; asked++) {
        assert_int_equal(suggest(&layout, "wor", 2).ranks, asked == 0);
        assert_int_equal(suggest(&layout, "word", 2).ranks, 1);
    }
    write_beside(&layout, 2);
    sim_run_for(layout.sim, 100 * MILLISECOND_NS);
    assert_int_equal(suggest(&layout, "wor", 3).ranks, 0);
    write_beside(&layout, 3);
    suggest(&layout, "wor", 4);
    layout_close(&layout);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(versions_are_opened_between_queries_while_both_keep_coming),
        cmocka_unit_test(short_prefixes_are_remembered_and_warmed_on_a_new_version),
        cmocka_unit_test(the_aggregator_counts_words_only_in_many_segments_and_only_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
