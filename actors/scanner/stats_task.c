/* Computes this scanner's part of the answer to a stats query: first the term statistics, then the
 * lookups, and then the summary. A summary that grows large is sent in parts. */
#include "actors/scanner/task.h"
#include "core/search/aggregate/summary.h"
#include "core/search/boost/typed_rows.h"
#include "core/search/keyword/lookup.h"

typedef struct {
    source_run_t run;
    view_t *views; /* of the segments whose dictionaries this scanner reads */
    size_t view_count;
    size_t views_counted;
    term_progress_t progress;
    term_stats_t *term_stats;
    word_finder_t *finder;
    bool has_found;
    summary_t *summary;
    bool is_scanned; /* the run has offered all its rows */
    uint32_t parts_sent;
} stats_state_t;

/* Without a `min_score`, which rows match does not depend on the statistics of the words, so none
 * are looked up. */
static status_t weigh_without_stats(task_t *task, keyword_plan_t *plan, failure_t *err) {
    TRY(keyword_plan_check(plan, err));
    keyword_plan_weigh(plan, arena_array(&task->arena, term_stats_t, plan->terms_count));
    return STATUS_OK;
}

static status_t begin(task_t *task, failure_t *err) {
    stats_state_t *state = task->state;
    shard_stats_request_t *request = &task->request.shard_stats_request;
    stats_query_t *query = &request->stats_query;
    state->term_stats = arena_array(&task->arena, term_stats_t, query->terms_count);
    state->finder = word_finder_new(query->lookups, query->lookups_count);
    if (query->summarises) {
        TRY(summary_new(&state->summary, &query->summary, err));
    }
    if (query->source.kind == SOURCE_KEYWORDS && !query->source.has_min_score) {
        TRY(weigh_without_stats(task, &query->source.keywords, err));
    }
    TRY(task_start_run(task, &state->run, &query->source, request->pieces, request->pieces_count,
                       state->summary ? summary_collector(state->summary) : NULL, err));
    for (size_t i = 0; i < state->run.span_count; i++) {
        const span_t *span = &state->run.spans[i];
        if (span->first_row == 0) { /* a segment that is split is read by its first part */
            arena_push(&task->arena, state->views, state->view_count, span->view);
        }
    }
    return STATUS_OK;
}

static status_t send_part(task_t *task, outbox_t *outbox, failure_t *err) {
    stats_state_t *state = task->state;
    TRY(spans_check(state->run.spans, state->run.span_count, err));
    buffer_t summary = {0};
    summary_append(&summary, state->summary);
    summary_clear(state->summary);
    outbox_send(outbox, MESSAGE(shard_stats, task->request.from, task->request.id,
                                .receipt = task->receipt, .summary = buffer_slice(&summary),
                                .part = state->parts_sent++, .continues = true));
    task->credits_owed++;
    buffer_free(&summary);
    return STATUS_OK;
}

static status_t summarise(task_t *task, bool *done, outbox_t *outbox, failure_t *err) {
    stats_state_t *state = task->state;
    if (summary_held_bytes(state->summary) >
        task->request.shard_stats_request.stats_query.part_bytes) {
        TRY(send_part(task, outbox, err));
    }
    if (!summary_begin_slice(state->summary) && !state->is_scanned) {
        const span_t *span;
        TRY(source_run_step(&state->run, &span, err));
        state->is_scanned = !span;
    }
    *done = state->is_scanned && !summary_has_deferred(state->summary);
    return summary_check(state->summary, err);
}

static status_t step(task_t *task, bool *done, outbox_t *outbox, failure_t *err) {
    stats_state_t *state = task->state;
    const stats_query_t *query = &task->request.shard_stats_request.stats_query;
    if (!state->finder) {
        TRY(begin(task, err));
    }
    if (query->terms_count && state->views_counted < state->view_count) {
        const view_t *view = &state->views[state->views_counted];
        if (view_add_some_term_stats(view, query->terms, query->terms_count, state->term_stats,
                                     &state->progress)) {
            typed_value_add_stats(view, &task->collection->schema, query->terms, query->terms_count,
                                  state->term_stats);
            state->views_counted++;
        }
        return view_check(view, err);
    }
    if (!state->has_found) {
        state->has_found = word_finder_search(state->finder, state->views, state->view_count);
        *done = state->has_found && !state->summary;
        return state->has_found ? spans_check(state->run.spans, state->run.span_count, err)
                                : STATUS_OK;
    }
    return summarise(task, done, outbox, err);
}

static void finish(task_t *task, outbox_t *outbox) {
    const stats_state_t *state = task->state;
    const stats_query_t *query = &task->request.shard_stats_request.stats_query;
    failure_t *failure = &task->receipt.failure;
    message_t *reply = MESSAGE(shard_stats, task->request.from, task->request.id, .part = 0);
    buffer_t summary = {0};
    if (!failure->code && state->summary) {
        summary_append(&summary, state->summary); /* this reads dictionaries */
        failure->code = spans_check(state->run.spans, state->run.span_count, failure);
    }
    if (!failure->code) {
        reply->shard_stats =
            (shard_stats_t){.term_stats = state->term_stats,
                            .term_stats_count = query->terms_count,
                            .found = word_finder_found(state->finder, &task->arena),
                            .found_count = query->lookups_count,
                            .summary = buffer_slice(&summary),
                            .part = state->parts_sent};
    }
    reply->shard_stats.receipt = task->receipt;
    outbox_send(outbox, reply);
    buffer_free(&summary);
}

static void release(task_t *task) {
    stats_state_t *state = task->state;
    source_run_release(&state->run);
    word_finder_destroy(&state->finder);
    summary_destroy(&state->summary);
}

const task_kind_t stats_task = {sizeof(stats_state_t), step, finish, release};
