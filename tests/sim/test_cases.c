/* Faults of ranking that users report of search engines, each with its right result. */
#include "core/base/limits.h"
#include "tests/sim/reference.h"
#include "tests/sim/response.h"
#include "tests/sim/scenario.h"

static void scores_do_not_depend_on_the_shard(void **state) {
    (void)state;
    value_t documents =
        test_json("[{'id':'a1','t':'red'},{'id':'a2','t':'red'},{'id':'a3','t':'red'},"
                  "{'id':'b1','t':'red'},{'id':'b2','t':'blue'},{'id':'b3','t':'blue'}]");
    for (scenario_t run = {.documents = documents}; scenario_next(&run);) {
        assert_scores(&run, test_json("{'text':'red','ranking':'bm25'}"),
                      "a1 0.441833, a2 0.441833, a3 0.441833, b1 0.441833");
    }
}

/* A document whose id starts with `name`, and is on that one of two shards. */
static value_t document_on(uint32_t shard, const char *name, const char *text) {
    slice_t id = slice_of(name);
    while (shard_of(id, 2) != shard) {
        id = arena_printf(test_arena(), "%s+", id.data);
    }
    return test_json("{'id':'%s','t':'%s'}", id.data, text);
}

static double best_score(const value_t *response) {
    return value_get(&value_get(response, "hits")->items[0], "score")->real;
}

static void the_statistics_of_each_shard_would_give_another_answer(void **state) {
    (void)state;
    value_t schema = test_json("{'fields':{'t':{'type':'text'}}}");
    value_t request = test_json("{'text':'red'}");
    value_t documents[] = {document_on(0, "a1", "red"),  document_on(0, "a2", "red"),
                           document_on(0, "a3", "red"),  document_on(1, "b1", "red"),
                           document_on(1, "b2", "blue"), document_on(1, "b3", "blue")};
    value_t all = {.kind = VALUE_ARRAY, .items = documents, .count = 6};
    value_t first = {.kind = VALUE_ARRAY, .items = documents, .count = 3};
    value_t second = {.kind = VALUE_ARRAY, .items = documents + 3, .count = 3};
    arena_t *arena = test_arena();

    value_t alone = reference_search(reference_new(&schema, first, arena), &request, arena);
    assert_float_equal(best_score(&alone), 0.133531, 1e-6);
    alone = reference_search(reference_new(&schema, second, arena), &request, arena);
    assert_float_equal(best_score(&alone), 0.980829, 1e-6); /* which would put b1 first */

    layout_t layout = layout_open(2, 2, test_random(0).state);
    layout_ingest(&layout, &schema, all);
    for (size_t shard = 0; shard < 2; shard++) {
        assert_int_equal(test_database_collection(&layout.database)->shards[shard].segments[0].rows,
                         3);
    }
    value_t response;
    assert_ok(sim_search(layout.sim, request, &response, &err));
    value_t expected = reference_search(reference_new(&schema, all, arena), &request, arena);
    assert_null(response_difference(&expected, &response));
    assert_float_equal(best_score(&response), 0.441833, 1e-6);
    assert_true(slice_starts_with(slice_of(response_summary(&response)), SLICE("a1")));
    layout_close(&layout);
}

/* The value of the first node whose description starts with the word `name`, or -1. */
static double figure_named(const value_t *node, const char *name) {
    const char *description = arena_copy(test_arena(), value_get(node, "description")->text).data;
    if (slice_is((slice_t){description, strcspn(description, " ,:")}, name)) {
        return value_number(value_get(node, "value"));
    }
    const value_t *children = value_get(node, "children");
    double figure = -1;
    for (size_t i = 0; children && i < children->count && figure < 0; i++) {
        figure = figure_named(&children->items[i], name);
    }
    return figure;
}

static void deleted_documents_do_not_count(void **state) {
    (void)state;
    value_t documents =
        test_json("[{'id':'a','t':'red'},{'id':'b','t':'blue'},{'id':'c','t':'red'},"
                  "{'id':'d','t':'red'},{'id':'e','t':'red'}]");
    for (scenario_t run = {.documents = documents}; scenario_next(&run);) {
        layout_delete(&run.layout, test_json("['c','d','e']"));
        assert_scores(&run, test_json("{'text':'red blue'}"), "a 0.693147, b 0.693147");
        value_t response =
            scenario_search(&run, test_json("{'query':'red OR blue','explain':true}"));
        assert_string_equal(response_summary(&response), "a 0.693147, b 0.693147");
        const value_t *explanation = value_get(value_get(&response, "hits")->items, "explain");
        assert_true(value_get(explanation, "value")->real == best_score(&response));
        assert_true(figure_named(explanation, "N") == 2);
        assert_true(figure_named(explanation, "df") == 1);
    }
}

static void delay_scanner(void *context, message_t *message, fate_t *fate) {
    fate->delay_ns = message->from == *(const address_t *)context ? 50 * MILLISECOND_NS : 0;
}

static void fusion_is_by_ranks_in_the_whole_collection(void **state) {
    (void)state;
    static const char *const collections[] = {
        "[{'id':'a','t':'x x x','v':[1,0]},{'id':'b','t':'x x y','v':[0.8,0.6]},"
        "{'id':'c','t':'x y y','v':[0,1]}]",
        "[{'id':'c','t':'x','v':[1,0]},{'id':'b','t':'x','v':[1,0]},{'id':'a','t':'x','v':[1,0]}]"};
    for (size_t i = 0; i < COUNT_OF(collections); i++) {
        scenario_t run = {.schema = PLANE_SCHEMA, .documents = test_json("%s", collections[i])};
        while (scenario_next(&run)) {
            for (uint32_t scanner = 0; scanner < run.layout.scanners; scanner++) {
                address_t late = address_of(0, ACTOR_SCANNER, scanner);
                sim_set_hook(run.layout.sim, delay_scanner, &late);
                assert_scores(
                    &run,
                    test_json("{'text':'x','vector':{'values':[1,0]},'fusion':{'method':'rrf'}}"),
                    "a 0.032787, b 0.032258, c 0.031746"); /* 2/61, 2/62 and 2/63 */
                sim_set_hook(run.layout.sim, NULL, NULL);
            }
        }
    }
}

/* "green mazurka", and so many other words that start with "ma". */
static value_t mazurka_among(int others) {
    value_t documents = test_json("[{'id':'t','t':'green mazurka'}]");
    for (int i = 0; i < others; i++) {
        value_append(&documents, test_json("{'id':'%d','t':'ma%03d'}", i, i), test_arena());
    }
    return documents;
}

static void a_prefix_has_no_limit_on_its_words(void **state) {
    (void)state;
    value_t request = test_json("{'query':'green AND ma*'}");
    for (scenario_t run = {.documents = mazurka_among(1500)}; scenario_next(&run);) {
        assert_ids(&run, request, "t");
    }
}

static void a_filter_does_not_starve_a_vector_search(void **state) {
    (void)state;
    value_t documents = test_json("[{'id':'p','tenant':'B','v':[0,1]},"
                                  "{'id':'q','tenant':'B','v':[-0.6,0.8]},"
                                  "{'id':'r','tenant':'B','v':[-1,0],'t':'x'}]");
    for (int i = 0; i < 1000; i++) {
        value_append(&documents, test_json("{'id':'%d','tenant':'A','v':[1,%de-5],'t':'x'}", i, i),
                     test_arena());
    }
    value_t nearest = test_json("{'vector':{'values':[1,0]},'k':5}");
    for (scenario_t run = {.schema = PLANE_SCHEMA, .documents = documents}; scenario_next(&run);) {
        value_t request = with_text(nearest, "filter", "tenant = 'B'");
        assert_scores(&run, request, "p 0.000000, q -0.600000, r -1.000000");
        request = with_text(request, "text", "x");
        assert_scores(&run, request, "r 0.600000, p 0.400000, q 0.160000");
        value_add(&request, "fusion", test_json("{'method':'rrf'}"), test_arena());
        assert_scores(&run, request,
                      "r 0.032266, p 0.016393, q 0.016129"); /* 1/61 + 1/63, 1/61 and 1/62 */
    }
}

static void a_plain_question_is_not_syntax(void **state) {
    (void)state;
    value_t documents = test_json("[{'id':'a','t':'retry policy'}]");
    for (scenario_t run = {.documents = documents}; scenario_next(&run);) {
        assert_scores(&run, asking("text", "What's the \"retry policy: (v2) -AND {x}?"),
                      "a 0.575364");
        assert_ids(&run, asking("text", "?\?\?"), "");
    }
}

/* A scanner that falls silent at one message, or reports there that it has failed. */
typedef struct {
    address_t scanner;
    message_type_t from_type;
    bool reports;
    bool stopped;
} outage_t;

static void stop_scanner(void *context, message_t *message, fate_t *fate) {
    outage_t *outage = context;
    if (message->from != outage->scanner && fate->recipient != outage->scanner) {
        return;
    }
    if (outage->reports && message->type == outage->from_type) {
        failure_format(&receipt_of(message)->failure, STATUS_IO, "the disk is gone");
    }
    outage->stopped |= !outage->reports && message->type == outage->from_type;
    fate->copies = !outage->stopped;
}

static void lose_a_shard_in_each_phase(scenario_t *run) {
    layout_t *layout = &run->layout;
    static const struct {
        message_type_t type;
        bool reports;
        const char *cause;
    } phases[] = {
        {MESSAGE_shard_stats_request, false,
         "its statistics did not come within the timeout of 30000 ms"},
        {MESSAGE_shard_stats, false, "its statistics did not come within the timeout of 30000 ms"},
        {MESSAGE_rank, false, "its completion frame is missing"},
        {MESSAGE_candidates, false, "its completion frame is missing"},
        {MESSAGE_completion, false, "its completion frame is missing"},
        {MESSAGE_fetch, false, "documents are missing"},
        {MESSAGE_fetched, false, "documents are missing"},
        {MESSAGE_shard_stats, true, "the disk is gone"},
        {MESSAGE_completion, true, "the disk is gone"},
        {MESSAGE_fetched, true, "the disk is gone"},
    };
    uint32_t shard = shard_of(SLICE("b"), layout->shards);
    slice_t words = SLICE("bob"); /* and too many more for the scanners to count by themselves */
    for (int i = 0; i < 300; i++) {
        words = arena_printf(test_arena(), "%s %d", words.data, i);
    }
    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        layout_restart(layout, layout->shards, test_random(i).state);
        /* Shards are dealt to the scanners in order, and a fetch deals only those of its hits. */
        bool fetches = phases[i].type == MESSAGE_fetch || phases[i].type == MESSAGE_fetched;
        outage_t outage = {address_of(0, ACTOR_SCANNER, fetches ? 0 : shard), phases[i].type,
                           phases[i].reports, false};
        sim_set_hook(layout->sim, stop_scanner, &outage);
        assert_refused(run, test_json("{'query':'%s'}", words.data),
                       phases[i].reports ? STATUS_IO : STATUS_INCOMPLETE,
                       arena_printf(test_arena(), "shard %u: %s", shard, phases[i].cause).data);
        sim_set_hook(layout->sim, NULL, NULL);
        assert_scores(run, test_json("{'text':'bob','ranking':'bm25'}"), "b 0.693147");
    }
}

static void a_lost_shard_is_an_error_and_not_an_empty_page(void **state) {
    (void)state;
    value_t documents = test_json("[{'id':'a','t':'alice'},{'id':'b','t':'bob'}]");
    for (scenario_t run = {.documents = documents}; scenario_next(&run);) {
        lose_a_shard_in_each_phase(&run);
    }
}

/* The outage waits for the statistics, and so befalls the summary alone. */
static void stop_summary(void *context, message_t *message, fate_t *fate) {
    if ((message->type == MESSAGE_shard_stats_request &&
         message->shard_stats_request.stats_query.summarises) ||
        (message->type == MESSAGE_shard_stats && message->shard_stats.summary.size)) {
        stop_scanner(context, message, fate);
    }
}

static void lose_a_summary(scenario_t *run, value_t request) {
    uint32_t shard = shard_of(SLICE("b"), run->layout.shards);
    address_t scanner = address_of(0, ACTOR_SCANNER, shard);
    outage_t outages[] = {{scanner, MESSAGE_shard_stats_request, false, false},
                          {scanner, MESSAGE_shard_stats, false, false},
                          {scanner, MESSAGE_shard_stats, true, false}};
    for (size_t i = 0; i < COUNT_OF(outages); i++) {
        sim_set_hook(run->layout.sim, stop_summary, &outages[i]);
        assert_refused(run, request, outages[i].reports ? STATUS_IO : STATUS_INCOMPLETE,
                       arena_printf(test_arena(), "shard %u: ", shard).data);
        sim_set_hook(run->layout.sim, NULL, NULL);
    }
}

static void a_lost_shard_is_an_error_and_not_a_smaller_count(void **state) {
    (void)state;
    value_t documents = test_json("[{'id':'a','t':'alice'},{'id':'b','t':'bob'}]");
    value_t count = test_json("{'text':'bob','count':true}");
    value_t facet = test_json("{'k':0,'aggregations':{'t':{'op':'terms','field':'t'}}}");
    for (scenario_t run = {.documents = documents}; scenario_next(&run);) {
        lose_a_summary(&run, count);
        assert_member(&run, count, "total", "1");
        lose_a_summary(&run, facet);
        assert_buckets(&run, facet, "'alice' 1, 'bob' 1");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_do_not_depend_on_the_shard),
        cmocka_unit_test(the_statistics_of_each_shard_would_give_another_answer),
        cmocka_unit_test(deleted_documents_do_not_count),
        cmocka_unit_test(fusion_is_by_ranks_in_the_whole_collection),
        cmocka_unit_test(a_prefix_has_no_limit_on_its_words),
        cmocka_unit_test(a_filter_does_not_starve_a_vector_search),
        cmocka_unit_test(a_plain_question_is_not_syntax),
        cmocka_unit_test(a_lost_shard_is_an_error_and_not_an_empty_page),
        cmocka_unit_test(a_lost_shard_is_an_error_and_not_a_smaller_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
