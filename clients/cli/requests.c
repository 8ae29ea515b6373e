/* Lines that are read and not yet answered wait in a ring. While an answer is due, a wait for input
 * also ends at the answer, so the sender of the lines may await it before it sends more. */
#include "clients/cli/requests.h"

#include <inttypes.h>

#include "clients/cli/terminal.h"
#include "core/base/json.h"
#include "core/base/json_stream.h"
#include "core/base/limits.h"
#include "core/input/lines.h"

typedef struct {
    uint64_t line;
    uint64_t id;     /* of its request, if one was sent */
    buffer_t answer; /* as it will be printed; empty until it has come */
} slot_t;

typedef struct {
    call_t *call;
    operation_id_t operation;
    lines_t *lines;
    bool ended;
    failure_t input_failure; /* reported after the answers to the lines before it */
    arena_t arena;

    slot_t *slots;
    uint32_t width;
    uint64_t taken;
    uint64_t printed;

    uint64_t failures;
    uint64_t first_line;
    failure_t first;
} run_t;

static slot_t *slot_at(const run_t *run, uint64_t position) {
    return &run->slots[position % run->width];
}

static bool wants_input(const run_t *run) {
    return !run->ended && run->taken - run->printed < run->width;
}

static void fill(run_t *run, slot_t *slot, const answer_t *answer) {
    value_t body = answer->body;
    if (answer->failure.code) {
        body = error_response(&answer->failure, &run->arena);
        if (run->failures++ == 0 || slot->line < run->first_line) {
            run->first = answer->failure;
            run->first_line = slot->line;
        }
    }
    json_append_any(&slot->answer, &body);
    buffer_append_byte(&slot->answer, '\n');
}

static status_t send_line(run_t *run, slice_t line, slot_t *slot, failure_t *err) {
    backend_t *backend = run->call->backend;
    api_call_t request = {&API[run->operation], .collection = run->call->collection};
    TRY(json_parse(&request.body, line, &run->arena, err));
    TRY(call_add_version(run->call, &request, &run->arena, err));
    return backend->methods->send(backend, &request, &slot->id, err);
}

/* False if no whole line is there yet. */
static bool take_line(run_t *run) {
    slice_t line;
    bool found = false;
    answer_t refusal = {0};
    status_t status = lines_next(run->lines, &line, &found, &refusal.failure);
    if (status == STATUS_UNAVAILABLE) {
        return false;
    }
    if (status != STATUS_LIMIT && (status || !found)) {
        run->ended = true;
        run->input_failure = refusal.failure;
        return true;
    }
    slot_t *slot = slot_at(run, run->taken++);
    slot->line = lines_number(run->lines);
    slot->id = 0;
    if (status || send_line(run, line, slot, &refusal.failure)) {
        fill(run, slot, &refusal);
    }
    return true;
}

static void take_answer(run_t *run, const message_t *reply) {
    for (uint64_t i = run->printed; i < run->taken; i++) {
        if (slot_at(run, i)->id == reply->id) {
            fill(run, slot_at(run, i), &reply->answer);
            return;
        }
    }
}

static status_t print_ready(run_t *run, failure_t *err) {
    for (; run->printed < run->taken && slot_at(run, run->printed)->answer.size; run->printed++) {
        buffer_t *answer = &slot_at(run, run->printed)->answer;
        fwrite(answer->data, 1, answer->size, stdout);
        (run->width == 1 ? buffer_clear : buffer_free)(answer);
    }
    return terminal_flush(err);
}

static status_t answer_lines(run_t *run, failure_t *err) {
    backend_t *backend = run->call->backend;
    backend->may_pack = true;
    /* With one request at a time, no answer can come while a line is awaited. */
    int input = run->width > 1 ? lines_set_nonblocking(run->lines) : -1;
    while (!run->ended || run->printed < run->taken) {
        arena_reset(&run->arena);
        if (!wants_input(run) || !take_line(run)) {
            const message_t *reply =
                backend->methods->receive(backend, wants_input(run) ? input : -1);
            if (reply) {
                take_answer(run, reply);
            }
        }
        TRY(print_ready(run, err));
    }
    if (run->input_failure.code) {
        *err = run->input_failure;
        return failure_code(err);
    }
    if (run->failures) {
        *err = run->first;
        return failure_wrap(err, "%" PRIu64 " of the requests failed, the first on line %" PRIu64,
                            run->failures, run->first_line);
    }
    return STATUS_OK;
}

status_t requests_answer(call_t *call, operation_id_t operation, failure_t *err) {
    run_t run = {.call = call, .operation = operation, .width = 1};
    TRY(arguments_number(&call->arguments, FLAG_PARALLEL, 1, LIMIT_JOBS, &run.width, err));
    TRY(call_connect(call, operation == OPERATION_write, err));
    TRY(lines_open(&run.lines, arguments_text(&call->arguments, FLAG_REQUESTS), err));
    run.slots = zalloc_array(run.width, sizeof *run.slots);
    status_t status = answer_lines(&run, err);
    for (uint32_t i = 0; i < run.width; i++) {
        buffer_free(&run.slots[i].answer);
    }
    free(run.slots);
    lines_destroy(&run.lines);
    arena_free(&run.arena);
    return status;
}
