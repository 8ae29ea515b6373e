/* Computes this scanner's part of the answer to a stats query: first the dictionary lookups, one
 * segment per step, and then the summary. A summary that grows large is sent in parts. */
#include "actors/scanner/task.h"
#include "core/search/aggregate/summary.h"
#include "core/search/keyword/expansion.h"

typedef struct {
    source_run_t run;
    size_t spans_read;
    term_stats_t *term_stats;
    expansion_t *expansion;
    summary_t *summary;
    bool is_scanned; /* the run has offered all its rows */
    uint32_t parts_sent;
} stats_state_t;

/* Which rows match does not depend on the statistics of the words, so none are looked up. */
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
    state->expansion = expansion_new(query->prefixes, query->prefixes_count);
    expansion_set_bound(state->expansion, query->most_words);
    if (query->summarises) {
        TRY(summary_new(&state->summary, &query->summary, err));
    }
    if (query->source.kind == SOURCE_KEYWORDS) {
        TRY(weigh_without_stats(task, &query->source.keywords, err));
    }
    return task_start_run(task, &state->run, &query->source, request->pieces, request->pieces_count,
                          state->summary ? summary_collector(state->summary) : NULL, err);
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
    if (!state->expansion) {
        TRY(begin(task, err));
    }
    if (state->spans_read < state->run.span_count) {
        const span_t *span = &state->run.spans[state->spans_read++];
        if (span->first_row == 0) { /* a segment that is split is read by its first part */
            view_add_term_stats(&span->view, query->terms, query->terms_count, state->term_stats);
            expansion_add_view(state->expansion, &span->view);
        }
        *done = state->spans_read == state->run.span_count && !state->summary;
        TRY(view_check(&span->view, err));
        return expansion_check_bound(state->expansion, err);
    }
    *done = !state->summary;
    return state->summary ? summarise(task, done, outbox, err) : STATUS_OK;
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
                            .expansions = expansion_lists(state->expansion, &task->arena),
                            .expansions_count = query->prefixes_count,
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
    expansion_destroy(&state->expansion);
    summary_destroy(&state->summary);
}

const task_kind_t stats_task = {sizeof(stats_state_t), step, finish, release};
