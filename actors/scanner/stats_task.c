/* Finds this scanner's part of the answer to an inquiry: first what the dictionaries say, a segment
 * a step, and then the summary. A summary that grows large is sent in parts. */
#include "actors/scanner/task.h"

typedef struct {
    source_run_t run;
    size_t spans_read;
    tally_t *tallies;
    expansion_t *expansion;
    summary_t *summary;
    bool is_scanned; /* the run has offered all its rows */
    uint32_t parts_sent;
} survey_state_t;

static status_t begin(task_t *task, failure_t *err) {
    survey_state_t *state = task->state;
    survey_t *survey = &task->request.survey;
    inquiry_t *inquiry = &survey->inquiry;
    state->tallies = arena_array(&task->arena, tally_t, inquiry->terms_count);
    state->expansion = expansion_new(inquiry->prefixes, inquiry->prefixes_count);
    expansion_set_bound(state->expansion, inquiry->most_words);
    if (inquiry->summarises) {
        TRY(summary_new(&state->summary, &inquiry->summary, err));
    }
    return task_start_run(task, &state->run, &inquiry->source, survey->pieces, survey->pieces_count,
                          state->summary ? summary_collector(state->summary) : NULL, err);
}

static status_t send_part(task_t *task, outbox_t *outbox, failure_t *err) {
    survey_state_t *state = task->state;
    TRY(spans_check(state->run.spans, state->run.span_count, err));
    buffer_t summary = {0};
    summary_append(&summary, state->summary);
    summary_clear(state->summary);
    outbox_send(outbox, MESSAGE(findings, task->request.from, task->request.id,
                                .receipt = task->receipt, .summary = buffer_slice(&summary),
                                .part = state->parts_sent++, .continues = true));
    task->credits_owed++;
    buffer_free(&summary);
    return STATUS_OK;
}

static status_t summarise(task_t *task, bool *done, outbox_t *outbox, failure_t *err) {
    survey_state_t *state = task->state;
    if (summary_held_bytes(state->summary) > task->request.survey.inquiry.part_bytes) {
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
    survey_state_t *state = task->state;
    const inquiry_t *inquiry = &task->request.survey.inquiry;
    if (!state->expansion) {
        TRY(begin(task, err));
    }
    if (state->spans_read < state->run.span_count) {
        const span_t *span = &state->run.spans[state->spans_read++];
        if (span->first_row == 0) { /* a segment that is split is read by its first part */
            view_tally(&span->view, inquiry->terms, inquiry->terms_count, state->tallies);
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
    const survey_state_t *state = task->state;
    const inquiry_t *inquiry = &task->request.survey.inquiry;
    failure_t *failure = &task->receipt.failure;
    findings_t findings = {0};
    buffer_t summary = {0};
    if (!failure->code && state->summary) {
        summary_append(&summary, state->summary); /* which reads dictionaries */
        failure->code = spans_check(state->run.spans, state->run.span_count, failure);
    }
    if (!failure->code) {
        findings = (findings_t){.tallies = state->tallies,
                                .tallies_count = inquiry->terms_count,
                                .expansions = expansion_lists(state->expansion, &task->arena),
                                .expansions_count = inquiry->prefixes_count,
                                .summary = buffer_slice(&summary),
                                .part = state->parts_sent};
    }
    findings.receipt = task->receipt;
    outbox_send(outbox, &(message_t){.type = MESSAGE_findings,
                                     .to = task->request.from,
                                     .id = task->request.id,
                                     .findings = findings});
    buffer_free(&summary);
}

static void release(task_t *task) {
    survey_state_t *state = task->state;
    source_run_release(&state->run);
    expansion_destroy(&state->expansion);
    summary_destroy(&state->summary);
}

const task_kind_t survey_task = {sizeof(survey_state_t), step, finish, release};
