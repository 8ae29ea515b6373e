/* Reads documents by id, and sends them in batches. */
#include "actors/scanner/task.h"
#include "core/search/highlight.h"
#include "core/search/keyword_explain.h"

enum { STEP_DOCUMENTS = 16, BATCH_BYTES = 1 << 20 };

typedef struct {
    document_reader_t *reader;
    highlighter_t *highlighter;
    arena_t arena; /* of the batch in hand */
    found_t *documents;
    size_t count;
    uint32_t sent;
} fetch_state_t;

static status_t begin(task_t *task, failure_t *err) {
    fetch_state_t *state = task->state;
    projection_t *projection = &task->request.fetch.projection;
    state->reader = document_reader_new();
    if (projection->explain || projection->highlight_count) {
        TRY(keyword_plan_check(&projection->keywords, err));
    }
    if (projection->explain) {
        TRY(task_weigh(task, &projection->keywords, err));
    }
    if (projection->highlight_count) {
        TRY(highlighter_new(&state->highlighter, &projection->keywords, &task->collection->schema,
                            projection->highlight, projection->highlight_count, err));
    }
    return STATUS_OK;
}

static status_t read_row(task_t *task, const view_t *view, uint32_t row, found_t *found,
                         failure_t *err) {
    fetch_state_t *state = task->state;
    const projection_t *projection = &task->request.fetch.projection;
    arena_t *arena = &state->arena;
    if (state->highlighter) {
        value_t whole;
        TRY(segment_document(view->segment, row, false, state->reader, &whole, arena, err));
        found->highlights = highlighter_mark(state->highlighter, &whole, arena);
    }
    if (projection->explain) {
        found->explanation = keyword_explain(&projection->keywords, view, row, arena);
    }
    selection_t selection = {projection->vectors, projection->only, projection->names,
                             projection->names_count};
    TRY(segment_select(view->segment, row, selection, state->reader, &found->document, arena, err));
    return view_check(view, err);
}

static status_t find(task_t *task, slice_t id, found_t *found, failure_t *err) {
    const view_t *views = NULL;
    size_t count = 0;
    TRY(task_views(task, shard_of(id, task->collection->shards_count), &views, &count, err));
    for (size_t i = 0; i < count; i++) {
        uint32_t row;
        if (view_find(&views[i], id, &row)) {
            return read_row(task, &views[i], row, found, err);
        }
        TRY(view_check(&views[i], err));
    }
    return STATUS_OK;
}

static void send_batch(task_t *task, outbox_t *outbox) {
    fetch_state_t *state = task->state;
    outbox_send(outbox, MESSAGE(fetched, task->request.from, task->request.id,
                                .receipt = task->receipt, .first = state->sent,
                                .documents = state->documents, .documents_count = state->count));
    state->sent += (uint32_t)state->count;
    state->documents = NULL;
    state->count = 0;
    arena_reset(&state->arena);
}

static status_t step(task_t *task, bool *done, outbox_t *outbox, failure_t *err) {
    fetch_state_t *state = task->state;
    const fetch_t *fetch = &task->request.fetch;
    if (!state->reader) {
        TRY(begin(task, err));
    }
    if (state->arena.used_bytes >= BATCH_BYTES) {
        send_batch(task, outbox);
    }
    for (size_t i = 0; i < STEP_DOCUMENTS && state->sent + state->count < fetch->ids_count; i++) {
        found_t found = {0};
        TRY(find(task, fetch->ids[state->sent + state->count], &found, err));
        arena_push(&state->arena, state->documents, state->count, found);
    }
    *done = state->sent + state->count == fetch->ids_count;
    return STATUS_OK;
}

static void release(task_t *task) {
    fetch_state_t *state = task->state;
    document_reader_destroy(&state->reader);
    highlighter_destroy(&state->highlighter);
    arena_free(&state->arena);
}

const task_kind_t fetch_task = {sizeof(fetch_state_t), step, send_batch, release};
