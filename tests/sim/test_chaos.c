/* Whatever happens to the messages, a search gives the right hits or an error that says why not. */
#include <float.h>

#include "core/base/limits.h"
#include "core/search/plan/fusion.h"
#include "tests/sim/generator.h"
#include "tests/sim/layout.h"
#include "tests/sim/reference.h"
#include "tests/sim/response.h"

/* A scanner takes a turn or more for each segment, so these leave cutoffs time to matter. */
enum { SHARDS = 4, BATCHES = 6 };

static world_t world;
static layout_t layout;
static const reference_t *reference;
static value_t nearest; /* a request whose page is full */

static void read_world(void) {
    reference = reference_new(&world.schema, world_live_documents(&world), &world.arena);
}

/* Background merges would leave fewer segments, and make versions of their own. */
static void prevent_merges(void *context, message_t *message, fate_t *fate) {
    (void)context;
    fate->copies = message->type != MESSAGE_merge_due;
}

static int set_up(void **state) {
    (void)state;
    world = world_new((world_shape_t){.ids = 600, .dimensions = 4, .metric = "l2", .columns = true},
                      test_random(0));
    layout = layout_open(SHARDS, 1, test_random(1).state);
    sim_set_hook(layout.sim, prevent_merges, NULL);
    for (int i = 0; i < BATCHES; i++) {
        layout_ingest(&layout, &world.schema, world_write(&world, 0.25));
    }
    read_world();
    nearest = test_json("{'vector':{'values':[1,0,0.5,0]},'k':5}");
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    layout_close(&layout);
    world_free(&world);
    return 0;
}

static void restart(uint32_t scanners, sim_hook_fn *hook, void *context) {
    layout_restart(&layout, scanners, random_next(&world.random));
    sim_set_hook(layout.sim, hook, context);
}

static void assert_same(const value_t *expected, const value_t *response) {
    const char *difference = response_difference(expected, response);
    require(!difference, "%s", difference);
}

/* Returns how many candidates the scanners admitted. */
static uint64_t assert_right(value_t request) {
    value_t response;
    assert_ok(sim_search(layout.sim, world_spell(&world, &request), &response, &err));
    value_t expected = reference_search(reference, &request, &world.arena);
    assert_same(&expected, &response);
    return response_stat(&response, "candidates");
}

static void assert_refused(value_t request, status_t code, const char *words) {
    value_t response;
    assert_fails(sim_search(layout.sim, request, &response, &err), code, words);
}

enum { BROADCAST = 1, STREAM = 2, BOTH = 3 };

typedef struct {
    unsigned channels;
    double loss;
    bool disorder; /* delays and repeats what it does not lose */
    uint64_t sent[BOTH];
} weather_t;

static void disturb_cutoffs(void *context, message_t *message, fate_t *fate) {
    weather_t *weather = context;
    unsigned channel = address_kind(message->to) == ACTOR_BROADCAST ? BROADCAST : STREAM;
    if (message->type != MESSAGE_cutoff) {
        return;
    }
    weather->sent[channel]++;
    if (!(channel & weather->channels)) {
        return;
    }
    if (random_unit(&world.random) < weather->loss) {
        fate->copies = 0;
    } else if (weather->disorder) {
        fate->copies = 1 + random_below(&world.random, 3);
        fate->delay_ns = random_below(&world.random, 3000) * MICROSECOND_NS;
    }
}

static uint64_t candidates_in(weather_t weather, const value_t *requests, size_t count) {
    restart(3, disturb_cutoffs, &weather);
    uint64_t candidates = 0;
    for (size_t i = 0; i < count; i++) {
        candidates += assert_right(requests[i]);
    }
    sim_set_hook(layout.sim, NULL, NULL);
    assert_true(weather.sent[BROADCAST] > 0 && weather.sent[STREAM] > 0);
    return candidates;
}

static void lost_late_and_repeated_cutoffs_cost_only_work(void **state) {
    (void)state;
    value_t requests[8] = {nearest, test_json("{'sort':['-fee','tag']}"),
                           test_json("{'text':'the','collapse':'court.name','k':3}")};
    size_t count = COUNT_OF(requests);
    for (size_t i = 3; i < count; i++) {
        requests[i] = world_request(&world, (ask_t)(i % ASK_KINDS));
    }
    uint64_t unaided = candidates_in((weather_t){.channels = BOTH, .loss = 1}, requests, count);
    for (unsigned channels = BROADCAST; channels <= BOTH; channels++) {
        for (int percent = 0; percent <= 100; percent += 50) {
            weather_t weather = {.channels = channels, .loss = percent / 100.0};
            uint64_t candidates = candidates_in(weather, requests, count);
            /* Either channel alone is enough to save work. */
            assert_true(candidates < unaided || (channels == BOTH && percent == 100));
            weather.disorder = true;
            candidates_in(weather, requests, count);
        }
    }
}

/* Sends each scanner a cutoff that no row can reach, all through its scan. */
typedef struct {
    address_t from;
    uint32_t id_offset;
    uint32_t list_offset;
    unsigned spared; /* a bit for each list that is left alone */
    bool only_first; /* of the scanners */
} forger_t;

static void forge_cutoffs(void *context, message_t *message, fate_t *fate) {
    const forger_t *forger = context;
    if (message->type != MESSAGE_rank || forger->spared >> message->rank.list & 1 ||
        (forger->only_first && fate->recipient != address_of(0, ACTOR_SCANNER, 0))) {
        return;
    }
    buffer_t key = {0};
    if (order_is_by_score(&message->rank.order)) {
        key_append_score(&key, FLT_MAX);
    } else {
        buffer_append_byte(&key, 0);
    }
    message_t *cutoff =
        MESSAGE(cutoff, fate->recipient, message->id + forger->id_offset,
                .list = message->rank.list + forger->list_offset, .key = buffer_slice(&key));
    cutoff->from = forger->from;
    for (int64_t i = 0; i < 20; i++) {
        sim_inject(layout.sim, cutoff, i * 100 * MICROSECOND_NS);
    }
    buffer_free(&key);
}

static void a_cutoff_forged_too_high_is_caught(void **state) {
    (void)state;
    forger_t forger = {.from = address_of(0, ACTOR_COORDINATOR, 0), .only_first = true};
    restart(3, forge_cutoffs, &forger);
    assert_refused(nearest, STATUS_INCOMPLETE,
                   "withheld a hit: it applied a cutoff above the last");
    /* A lone scanner sends nothing before its end, so the cutoff empties the page. */
    restart(1, forge_cutoffs, &forger);
    assert_refused(nearest, STATUS_INCOMPLETE, "although the page is not full");
}

static void a_forged_cutoff_is_caught_in_any_order_and_on_either_side(void **state) {
    (void)state;
    static const struct {
        const char *request;
        unsigned spared;
    } cases[] = {
        {"{'sort':['-fee']}", 0},
        {"{'text':'the','sort':['tag','-_score']}", 0},
        {"{'text':'the','collapse':'tag','k':3}", 0},
        {"{'sort':['filed'],'collapse':'court.name'}", 0},
        {"{'text':'the','vector':{'values':[1,0,0,0]},'depth':5}", 1U << SIDE_WORDS},
        {"{'text':'the','vector':{'values':[1,0,0,0]},'depth':5}", 1U << SIDE_VECTOR},
        {"{'vector':{'values':[1,0,0,0]},'depth':5,'k':0,'count':true}", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (uint32_t scanners = 1; scanners <= 3; scanners += 2) {
            forger_t forger = {.from = address_of(0, ACTOR_COORDINATOR, 0),
                               .spared = cases[i].spared};
            restart(scanners, forge_cutoffs, &forger);
            assert_refused(test_json("%s", cases[i].request), STATUS_INCOMPLETE,
                           "may have withheld a hit");
            sim_set_hook(layout.sim, NULL, NULL);
            assert_right(test_json("%s", cases[i].request));
        }
    }
}

static void only_the_coordinator_can_raise_a_cutoff_and_only_its_own(void **state) {
    (void)state;
    address_t coordinator = address_of(0, ACTOR_COORDINATOR, 0);
    forger_t forgers[] = {{.from = address_of(0, ACTOR_CLIENT, 0)},
                          {.from = address_of(0, ACTOR_SCANNER, 1)},
                          {.from = address_of(1, ACTOR_COORDINATOR, 0)},
                          {.from = coordinator, .id_offset = 1},
                          {.from = coordinator, .list_offset = 1}};
    for (size_t i = 0; i < COUNT_OF(forgers); i++) {
        restart(3, forge_cutoffs, &forgers[i]);
        assert_right(nearest);
    }
}

/* Befalls the `victim`-th message of a type that scanners send. */
typedef struct {
    message_type_t type;
    unsigned victim;
    unsigned copies;
    void (*alter)(message_t *message);
    unsigned seen;
} mishap_t;

static void cause_mishap(void *context, message_t *message, fate_t *fate) {
    mishap_t *mishap = context;
    if (message->type == mishap->type && address_kind(message->from) == ACTOR_SCANNER &&
        mishap->seen++ == mishap->victim) {
        fate->copies = mishap->copies;
        if (mishap->alter) {
            mishap->alter(message);
        }
    }
}

/* Every such message is the victim in turn, under one schedule, until the search has no more. */
static void assert_each_is_noticed(mishap_t mishap, status_t code, const char *words) {
    uint64_t seed = random_next(&world.random);
    value_t request = test_json("{'text':'the run','k':20}");
    for (;; mishap.victim++) {
        mishap.seen = 0;
        layout_restart(&layout, 3, seed);
        sim_set_hook(layout.sim, cause_mishap, &mishap);
        value_t response;
        failure_t err;
        status_t status = sim_search(layout.sim, request, &response, &err);
        sim_set_hook(layout.sim, NULL, NULL);
        if (mishap.seen <= mishap.victim) {
            assert_int_equal(status, STATUS_OK);
            break;
        }
        require(status == code && strstr(err.message, words) && strstr(err.message, "shard"),
                "message %u: expected \"%s\", got %s: %s", mishap.victim, words,
                status_name(status), err.message);
    }
    assert_true(mishap.victim > 1);
}

static void cut_batch_short(message_t *message) {
    message->candidates.packed.size--;
}

static void a_lost_repeated_or_broken_batch_is_caught(void **state) {
    (void)state;
    assert_each_is_noticed((mishap_t){.type = MESSAGE_candidates, .copies = 0}, STATUS_INCOMPLETE,
                           "a batch of candidates was lost or repeated");
    assert_each_is_noticed((mishap_t){.type = MESSAGE_candidates, .copies = 2}, STATUS_INCOMPLETE,
                           "a batch of candidates was lost or repeated");
    assert_each_is_noticed(
        (mishap_t){.type = MESSAGE_candidates, .copies = 1, .alter = cut_batch_short},
        STATUS_CORRUPT, "of its candidates is broken");
}

static void a_missing_completion_frame_is_caught(void **state) {
    (void)state;
    assert_each_is_noticed((mishap_t){.type = MESSAGE_completion, .copies = 0}, STATUS_INCOMPLETE,
                           "its completion frame is missing");
}

static void change_fingerprint(message_t *message) {
    receipt_of(message)->fingerprint ^= 1;
}

static void change_version(message_t *message) {
    receipt_of(message)->version--;
}

static void another_fingerprint_or_version_is_caught_in_every_phase(void **state) {
    (void)state;
    static const message_type_t replies[] = {MESSAGE_shard_stats, MESSAGE_completion,
                                             MESSAGE_fetched};
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        mishap_t mishap = {.type = replies[i], .copies = 1, .alter = change_fingerprint};
        assert_each_is_noticed(mishap, STATUS_MISMATCH, "its scoring fingerprint is");
        mishap.alter = change_version;
        assert_each_is_noticed(mishap, STATUS_MISMATCH, "it read version 5, not version 6");
    }
}

typedef struct {
    unsigned ranks;
    unsigned completions;
    unsigned reopenings;
    int64_t rank_delay_ns;
} watch_t;

static void watch_scanners(void *context, message_t *message, fate_t *fate) {
    watch_t *watch = context;
    watch->completions += message->type == MESSAGE_completion;
    watch->reopenings +=
        message->type == MESSAGE_version_request && address_kind(message->from) == ACTOR_SCANNER;
    if (message->type == MESSAGE_rank) {
        watch->ranks++;
        fate->delay_ns = watch->rank_delay_ns;
    }
}

static void a_cancel_or_a_timeout_stops_the_scanners(void **state) {
    (void)state;
    watch_t watch = {0};
    restart(1, watch_scanners, &watch);
    assert_right(nearest);
    assert_true(watch.ranks == 1 && watch.completions == 1);

    uint64_t id = sim_send_search(layout.sim, nearest);
    sim_run_for(layout.sim, MILLISECOND_NS);
    sim_send(layout.sim, MESSAGE(cancel, 0, id, .reason = SLICE("the client hung up")));
    value_t response;
    assert_fails(sim_await(layout.sim, id, &response, &err), STATUS_INCOMPLETE,
                 "cancelled: the client hung up");
    sim_settle(layout.sim);
    assert_true(watch.ranks == 2 && watch.completions == 1);

    assert_refused(test_json("{'vector':{'values':[1,0,0,0]},'timeout_ms':1}"), STATUS_INCOMPLETE,
                   "within the timeout of 1 ms");
    sim_settle(layout.sim);
    assert_true(watch.ranks == 3 && watch.completions == 1);
    assert_right(nearest);
}

/* What becomes of a search once its ranking or its summary has begun. */
typedef struct {
    bool started;
    bool cancelled;
    uint64_t slices_at_cancel;
    unsigned finished;
} stopwatch_t;

static void watch_tasks(void *context, message_t *message, fate_t *fate) {
    stopwatch_t *watch = context;
    watch->started |=
        message->type == MESSAGE_rank || (message->type == MESSAGE_shard_stats_request &&
                                          message->shard_stats_request.stats_query.summarises);
    watch->finished += watch->started && (message->type == MESSAGE_completion ||
                                          message->type == MESSAGE_shard_stats);
    if (message->type == MESSAGE_cancel && address_kind(fate->recipient) == ACTOR_SCANNER) {
        watch->cancelled = true;
        watch->slices_at_cancel = sim_slices(layout.sim);
    }
}

/* Sends a search to a lone scanner, and runs until its long task has had a few slices. */
static uint64_t start_long_task(stopwatch_t *watch, value_t request) {
    *watch = (stopwatch_t){0};
    layout_restart(&layout, 1, test_random(2).state);
    sim_set_hook(layout.sim, watch_tasks, watch);
    uint64_t id = sim_send_search(layout.sim, request);
    while (!watch->started) {
        sim_run_for(layout.sim, 100 * MICROSECOND_NS);
    }
    sim_run_for(layout.sim, MILLISECOND_NS);
    return id;
}

static void assert_stopped(const stopwatch_t *watch, uint64_t id, const char *words) {
    value_t response;
    assert_fails(sim_await(layout.sim, id, &response, &err), STATUS_INCOMPLETE, words);
    sim_settle(layout.sim);
    sim_set_hook(layout.sim, NULL, NULL);
    assert_true(watch->cancelled && watch->finished == 0);
    /* Two may begin while the cancel is on its way, and one turn finds nothing left. */
    assert_in_range(sim_slices(layout.sim) - watch->slices_at_cancel, 1, 3);
}

static void filters_sorts_and_summaries_stop_within_a_slice(void **state) {
    (void)state;
    static const char *const requests[] = {
        "'k':0,'count':true",
        "'k':0,'filter':'fee > 0','aggregations':{'a':{'op':'terms','field':'tag'}}",
        "'filter':'NOT open = true OR year < 2000'",
        "'sort':['-fee'],'collapse':'tag'",
        "'filter':'fee > 0','vector':{'values':[1,0,0,0]}",
    };
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        stopwatch_t watch;
        uint64_t id = start_long_task(&watch, test_json("{%s}", requests[i]));
        sim_send(layout.sim, MESSAGE(cancel, 0, id, .reason = SLICE("enough")));
        assert_stopped(&watch, id, "cancelled: enough");
        id = start_long_task(&watch, test_json("{%s,'timeout_ms':3}", requests[i]));
        assert_stopped(&watch, id, "within the timeout");
    }
}

static void searches_in_flight_together_keep_apart(void **state) {
    (void)state;
    enum { SEARCHES = 30 };
    value_t requests[SEARCHES];
    uint64_t ids[SEARCHES];
    restart(3, NULL, NULL);
    for (size_t i = 0; i < SEARCHES; i++) {
        requests[i] = world_search(&world, (ask_t)(i % ASK_KINDS));
        ids[i] = sim_send_search(layout.sim, world_spell(&world, &requests[i]));
    }
    for (size_t i = 0; i < SEARCHES; i++) {
        value_t response;
        failure_t err;
        status_t status = sim_await(layout.sim, ids[i], &response, &err);
        value_t expected = reference_search(reference, &requests[i], &world.arena);
        const char *fault = answer_difference(&expected, status, &response, &err);
        require(!fault, "%s\nfor %s", fault, test_print(&requests[i]));
    }
}

static void one_job_too_many_is_refused(void **state) {
    (void)state;
    watch_t watch = {.rank_delay_ns = SECOND_NS};
    restart(1, watch_scanners, &watch);
    value_t request = test_json("{'k':1,'select':[]}");
    uint64_t ids[LIMIT_JOBS];
    for (size_t i = 0; i < LIMIT_JOBS; i++) {
        ids[i] = sim_send_search(layout.sim, request);
    }
    assert_refused(request, STATUS_OVERLOADED, "1024 requests are in flight");
    for (size_t i = 0; i < LIMIT_JOBS; i++) {
        value_t response;
        sim_send(layout.sim, MESSAGE(cancel, 0, ids[i], .reason = SLICE("enough")));
        assert_fails(sim_await(layout.sim, ids[i], &response, &err), STATUS_INCOMPLETE, "enough");
    }
    assert_right(request);
}

/* It changes the collection, so it runs last. */
static void a_version_that_has_left_the_cache_is_opened_again(void **state) {
    (void)state;
    watch_t watch = {.rank_delay_ns = 20 * SECOND_NS};
    restart(2, watch_scanners, &watch);
    value_t before = reference_search(reference, &nearest, &world.arena);
    uint64_t held = sim_send_search(layout.sim, nearest);
    sim_run_for(layout.sim, SECOND_NS);

    layout_delete(&layout, world_delete(&world, 1));
    layout_compact(&layout);
    read_world();
    assert_right(test_json("{'k':0}")); /* moves the replica on, and needs no scanner */

    value_t response;
    assert_ok(sim_await(layout.sim, held, &response, &err));
    assert_same(&before, &response);
    assert_int_equal(value_get(&response, "version")->integer, BATCHES);
    assert_true(watch.reopenings > 0);
    assert_right(nearest);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lost_late_and_repeated_cutoffs_cost_only_work),
        cmocka_unit_test(a_cutoff_forged_too_high_is_caught),
        cmocka_unit_test(a_forged_cutoff_is_caught_in_any_order_and_on_either_side),
        cmocka_unit_test(only_the_coordinator_can_raise_a_cutoff_and_only_its_own),
        cmocka_unit_test(a_lost_repeated_or_broken_batch_is_caught),
        cmocka_unit_test(a_missing_completion_frame_is_caught),
        cmocka_unit_test(another_fingerprint_or_version_is_caught_in_every_phase),
        cmocka_unit_test(a_cancel_or_a_timeout_stops_the_scanners),
        cmocka_unit_test(filters_sorts_and_summaries_stop_within_a_slice),
        cmocka_unit_test(searches_in_flight_together_keep_apart),
        cmocka_unit_test(one_job_too_many_is_refused),
        cmocka_unit_test(a_version_that_has_left_the_cache_is_opened_again),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
