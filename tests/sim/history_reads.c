/* Each answer to a search or a suggestion is compared with the reference's, at its version. */
#include "tests/sim/history_call.h"
#include "tests/sim/reference.h"
#include "tests/sim/response.h"

static void ask_page(history_t *history, call_t *call, const value_t *after) {
    world_t *world = &history->world;
    call->k = 1 + below(world, 8);
    call_send(history, call,
              MESSAGE(search, 0, 0, .collection = SLICE("default"),
                      .body = page_request(call->spelled, call->k, after, &world->arena)));
}

void history_search(history_t *history, uint32_t node) {
    world_t *world = &history->world;
    call_t *call = call_new(history, MESSAGE_search, node);
    call->ask = below(world, ASK_KINDS);
    call->meant = world_search(world, call->ask);
    call->spelled = world_spell(world, &call->meant);
    call->least_version = history->acknowledged;
    call->is_promised = history->is_promised[node];
    ask_page(history, call, NULL);
}

void history_suggest(history_t *history, uint32_t node) {
    arena_t *arena = &history->world.arena;
    call_t *call = call_new(history, MESSAGE_suggest, node);
    value_t body = value_with("prefix", value_text(SLICE(OWN_TITLE)), arena);
    value_add(&body, "k", value_int(100), arena);
    call->least_version = history->acknowledged;
    call->is_promised = history->is_promised[node];
    call_send(history, call,
              &(message_t){.question = {.collection = SLICE("default"), .body = body}});
}

/* The reference takes only valid requests, and the document that one is like may not be there. */
static value_t code_query_error(const value_t *request, const value_t *documents, arena_t *arena) {
    const value_t *like = value_get(value_get(request, "vector"), "like");
    const char *code = like ? "not_found" : NULL;
    for (size_t i = 0; like && i < documents->count; i++) {
        if (slice_equal(value_get_text(&documents->items[i], "id"), like->text)) {
            code = value_get(&documents->items[i], "v") ? NULL : "invalid";
        }
    }
    value_t error = value_object();
    if (code) {
        value_add(&error, "error", value_text(slice_of(code)), arena);
    }
    return error;
}

static const char *difference_at(const history_t *history, const call_t *call, uint64_t version,
                                 const answer_t *answer) {
    arena_t arena = {0};
    value_t documents = documents_at(history, version, &arena);
    value_t whole = code_query_error(&call->meant, &documents, &arena);
    if (!whole.count) {
        whole = reference_search_all(reference_new(&history->world.schema, documents, &arena),
                                     &call->meant, &arena);
    }
    value_t page = page_of(&whole, call->passed, call->k, &arena);
    const char *difference =
        answer_difference(&page, answer->failure.code, &answer->body, &answer->failure);
    arena_free(&arena);
    return difference;
}

static bool is_cleaned_up(const history_t *history, uint64_t version) {
    bool exists = false;
    if (!history->has_lost_store) {
        assert_ok(
            store_exists(history->observer.store, manifest_name(version).text, &exists, &err));
    }
    return !exists;
}

/* A failure has no version, so it may be the right answer at any that the search could have had. */
static void judge_refusal(history_t *history, const call_t *call, const answer_t *answer) {
    status_t code = answer->failure.code;
    bool is_right = false;
    if ((!call->is_promised && history_explains(history, &answer->failure)) ||
        (code == STATUS_EXPIRED && is_cleaned_up(history, call->least_version))) {
        history->chronicle->refusals++;
        history->chronicle->refusals_of_store += call->is_doomed;
        return;
    }
    for (size_t i = 0; call->type == MESSAGE_search && !is_right && i < history->versions.count;
         i++) {
        uint64_t version = history->versions.items[i];
        is_right = version >= call->least_version && !difference_at(history, call, version, answer);
    }
    check(history, is_right, "n%u fails a search, after %zu hits, with %s: %s", call->node,
          call->passed, status_name(code), answer->failure.message);
}

static uint64_t judge_version(const history_t *history, const call_t *call,
                              const answer_t *answer) {
    uint64_t version = (uint64_t)value_get(&answer->body, "version")->integer;
    check(history, call->passed ? version == call->least_version : version >= call->least_version,
          "n%u answers at version %" PRIu64 ", where %" PRIu64 " was due", call->node, version,
          call->least_version);
    return version;
}

/* The writes' own documents have one title, so they tie, and come in the order of their ids. */
static void judge_suggestions(history_t *history, const call_t *call, const answer_t *answer) {
    arena_t *arena = &history->world.arena;
    value_t documents = documents_at(history, judge_version(history, call, answer), arena);
    slice_t *ids = NULL;
    size_t count = 0;
    for (size_t i = 0; i < documents.count; i++) {
        if (slice_is(value_get_text(&documents.items[i], "title"), OWN_TITLE)) {
            arena_push(arena, ids, count, value_get_text(&documents.items[i], "id"));
        }
    }
    sort_array(ids, count, sizeof *ids, slice_compare_indirect);
    const value_t *suggestions = value_get(&answer->body, "suggestions");
    bool is_right = suggestions->count == count;
    for (size_t i = 0; is_right && i < count; i++) {
        is_right = slice_equal(ids[i], value_get_text(&suggestions->items[i], "id"));
    }
    check(history, is_right, "n%u suggests %s, where there are %zu titles", call->node,
          test_print(&answer->body), count);
    history->chronicle->suggestions++;
}

static void judge_page(history_t *history, call_t *call, const answer_t *answer) {
    uint64_t version = judge_version(history, call, answer);
    const char *difference = difference_at(history, call, version, answer);
    check(history, !difference, "n%u, at version %" PRIu64 ": %s\nfor %s", call->node, version,
          difference, test_print(&call->spelled));

    chronicle_t *chronicle = history->chronicle;
    chronicle->answers[call->ask]++;
    chronicle->aggregated += value_get(&answer->body, "aggregations") != NULL;
    chronicle->earlier_pages += call->passed && version < history->acknowledged;
    for (phase_t phase = 0; phase < PHASES; phase++) {
        chronicle->failovers[phase] += call->failed_over[phase];
        call->failed_over[phase] = false;
    }
    const value_t *next = value_get(&answer->body, "next");
    if (next && sim_is_running(history->cluster->sim, call->node) && chance(&history->world, 0.3)) {
        call->passed += call->k;
        call->least_version = version;
        ask_page(history, call, next);
    }
}

void judge_read(history_t *history, call_t *call, const answer_t *answer) {
    if (answer->failure.code) {
        judge_refusal(history, call, answer);
    } else if (call->type == MESSAGE_search) {
        judge_page(history, call, answer);
    } else {
        judge_suggestions(history, call, answer);
    }
}
