#include "actors/gateway/server/exchange.h"

#include <inttypes.h>

#include "actors/gateway/server/conditions.h"
#include "actors/gateway/server/connection.h"
#include "actors/gateway/server/metrics.h"
#include "actors/gateway/server/request_log.h"
#include "actors/gateway/server/workers.h"
#include "core/base/system.h"

enum {
    UNCOUNTED_ANSWER_BYTES = 16 << 10,
    KEPT_QUESTION_BYTES = 1 << 20, /* a question up to this size is kept for a retry */
    JSON_GROWTH = 6,               /* a byte of msgpack prints as at most this many */
};

/* What steps call. */

const char *exchange_header(exchange_t *exchange, const char *name) {
    return http_head_get(&exchange->head, name, &exchange->lifetime_arena);
}

slice_t exchange_bytes(const exchange_t *exchange) {
    return exchange->received.bytes.size ? buffer_slice(&exchange->received.bytes) : SLICE("");
}

status_t exchange_ask_message(exchange_t *exchange, message_t *request,
                              continuation_fn *continuation, failure_t *err) {
    (void)err;
    exchange->question.size = 0;
    client_encode(exchange->server->client, request, &exchange->question);
    exchange->question_id = request->id;
    exchange->continuation = continuation;
    exchange->decodes = exchange->keeps_request = continuation != exchange_relay;
    exchange->next = NEXT_ASK;
    return STATUS_OK;
}

status_t exchange_ask(exchange_t *exchange, message_type_t type, value_t body,
                      continuation_fn *continuation, failure_t *err) {
    message_t request = {.type = type, .question = {exchange->collection, .body = body}};
    exchange_add_sender(exchange, &request.question);
    return exchange_ask_message(exchange, &request, continuation, err);
}

status_t exchange_ask_packed(exchange_t *exchange, message_type_t type, value_t body,
                             continuation_fn *continuation, failure_t *err) {
    TRY(exchange_ask(exchange, type, body, continuation, err));
    exchange->decodes = false;
    return STATUS_OK;
}

status_t exchange_get_document(exchange_t *exchange, continuation_fn *continuation,
                               failure_t *err) {
    value_t body = value_with("ids", *value_get(&exchange->path, "id"), &exchange->arena);
    const value_t *version = value_get(&exchange->query, "at_version");
    if (version) {
        value_add(&body, "at_version", *version, &exchange->arena);
    }
    return exchange_ask_packed(exchange, MESSAGE_get, body, continuation, err);
}

slice_t packed_first_document(slice_t answer) {
    slice_t documents = pack_member(answer, "documents");
    pack_enter(&documents);
    slice_t document = pack_take(&documents);
    return slice_is(document, "\xc0") ? (slice_t){0} : document; /* msgpack's null */
}

status_t exchange_relay(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    TRY(answer_check(answer, err));
    exchange_add_line(exchange, exchange->packed);
    exchange_send_lines(exchange, "application/json", NULL);
    return STATUS_OK;
}

status_t exchange_await_body(exchange_t *exchange, size_t most, handler_fn *step) {
    exchange->next = NEXT_BODY;
    exchange->wanted_bytes = most;
    exchange->step = step;
    return STATUS_OK;
}

status_t exchange_await_memory(exchange_t *exchange, pool_kind_t pool, uint64_t bytes,
                               handler_fn *step) {
    exchange->next = NEXT_MEMORY;
    exchange->wanted_pool = pool;
    exchange->wanted_bytes = bytes;
    exchange->step = step;
    return STATUS_OK;
}

status_t exchange_offload(exchange_t *exchange, handler_fn *step) {
    exchange->next = NEXT_WORKER;
    exchange->step = step;
    return STATUS_OK;
}

status_t exchange_return_to_loop(exchange_t *exchange, handler_fn *step) {
    exchange->next = NEXT_LOOP;
    exchange->step = step;
    return STATUS_OK;
}

/* Running a step, on either kind of thread. */

static bool is_done_with_request(const exchange_t *exchange) {
    return exchange->failure.code || exchange->next == NEXT_SEND ||
           (exchange->next == NEXT_ASK && !exchange->keeps_request);
}

/* Freeing much memory takes milliseconds, so the thread that ran the step does it. */
static void free_unneeded(exchange_t *exchange) {
    if (is_done_with_request(exchange)) {
        arena_free(&exchange->arena);
        http_body_free(&exchange->received);
        exchange->body = exchange->kept = (value_t){0};
    }
    if (exchange->failure.code || !response_is_printing(&exchange->response)) {
        zmq_msg_close(&exchange->frame);
        zmq_msg_init(&exchange->frame);
    }
}

void exchange_run_step(void *item) {
    exchange_t *exchange = item;
    failure_t failure;
    exchange->next = NEXT_NOTHING;
    if (exchange->step(exchange, &failure)) {
        exchange->failure = failure;
    }
    free_unneeded(exchange);
}

static status_t take_answer(exchange_t *exchange, failure_t *err) {
    answer_t answer = {0};
    arena_t arena = {0};
    buffer_free(&exchange->question);
    bool failed = answer_split(&exchange->frame, &answer.failure, &exchange->packed, err) ||
                  (exchange->decodes && pack_parse(&answer.body, exchange->packed, &arena, err)) ||
                  exchange->continuation(exchange, &answer, err);
    arena_free(&arena);
    return failed ? failure_code(err) : STATUS_OK;
}

/* Carrying out what a step asked for, on the loop. */

static void act_on_step(exchange_t *exchange);

static void run(exchange_t *exchange, handler_fn *step) {
    exchange->step = step;
    exchange_run_step(exchange);
    act_on_step(exchange);
}

static void run_on_worker(exchange_t *exchange, handler_fn *step) {
    exchange->step = step;
    exchange->on_worker = true;
    workers_submit(exchange->server->workers, exchange);
}

static void release(exchange_t *exchange, pool_kind_t kind) {
    server_t *server = exchange->server;
    if (exchange->claims[kind].pool) {
        pool_release(&exchange->claims[kind]);
        if (server->pools[kind].waiting.count) {
            event_active(server->memory_freed, 0, 0);
        }
    }
}

static void charge(exchange_t *exchange, pool_kind_t kind, uint64_t bytes) {
    release(exchange, kind);
    pool_charge(&exchange->server->pools[kind], &exchange->claims[kind], bytes);
}

/* False if it must wait. */
static bool claim(exchange_t *exchange, pool_kind_t kind, uint64_t bytes) {
    release(exchange, kind);
    exchange->wanted_pool = kind;
    bool granted = pool_claim(&exchange->server->pools[kind], &exchange->claims[kind], bytes);
    exchange->waiting_ns = granted ? 0 : clock_now_ns();
    return granted;
}

static void send_question(exchange_t *exchange) {
    server_t *server = exchange->server;
    bool keeps = exchange->question.size <= KEPT_QUESTION_BYTES;
    failure_t failure;
    if (client_send_encoded(server->client, &exchange->question, keeps, &failure)) {
        exchange_interrupt(exchange, 0, &failure);
        return;
    }
    exchange->may_commit |= exchange->handling && exchange->operation->access > ACCESS_READ &&
                            !operation_is_get(exchange->operation);
    list_push(&server->awaiting, exchange);
}

/* The body's claim passes to the question, which now holds as much memory in the engine. */
static void ask(exchange_t *exchange) {
    release(exchange, POOL_ANSWERS);
    if (is_done_with_request(exchange)) {
        release(exchange, POOL_PARSING);
        if (exchange->claims[POOL_BODIES].granted) {
            charge(exchange, POOL_BODIES, exchange->question.size);
        }
    }
    send_question(exchange);
}

static void read_body(exchange_t *exchange) {
    if (exchange->head.expects_continue && !exchange->continued) {
        buffer_t line = {0};
        buffer_append_slice(&line, SLICE("HTTP/1.1 100 Continue\r\n\r\n"));
        connection_append(exchange->connection, &line);
        exchange->continued = true;
    }
    connection_read_body(exchange->connection, exchange->wanted_bytes);
}

static void respond(exchange_t *exchange) {
    release(exchange, POOL_BODIES);
    release(exchange, POOL_PARSING);
    if (!exchange->answered_ns) {
        exchange->answered_ns = clock_now_ns();
    }
    response_flush(exchange);
}

static void fail(exchange_t *exchange) {
    exchange->waiting_ns = 0;
    free_unneeded(exchange);
    release(exchange, POOL_ANSWERS);
    if (exchange->response.begun) {
        /* Too late for a status. The client sees the last chunk missing, or a reset. */
        exchange->response.status = http_status_of(exchange->failure.code);
        connection_cut(exchange->connection);
        return;
    }
    conditions_explain_failure(exchange);
    response_set_failure(exchange);
    respond(exchange);
}

static void act_on_step(exchange_t *exchange) {
    if (!exchange->failure.code && exchange->next == NEXT_SEND && !exchange->response.begun) {
        conditions_check_response(exchange);
    }
    if (exchange->failure.code) {
        fail(exchange);
        return;
    }
    switch (exchange->next) {
    case NEXT_BODY:
        read_body(exchange);
        break;
    case NEXT_MEMORY:
        if (claim(exchange, exchange->wanted_pool, exchange->wanted_bytes)) {
            run(exchange, exchange->step);
        }
        break;
    case NEXT_LOOP:
        release(exchange, POOL_ANSWERS);
        run(exchange, exchange->step);
        break;
    case NEXT_WORKER:
        run_on_worker(exchange, exchange->step);
        break;
    case NEXT_ASK:
        ask(exchange);
        break;
    case NEXT_SEND:
        respond(exchange);
        break;
    case NEXT_NOTHING:
        abort(); /* a step that succeeds says what comes next */
    }
}

/* Events from the loop. */

exchange_t *exchange_new(connection_t *connection) {
    exchange_t *exchange = zalloc(sizeof *exchange);
    exchange->server = connection->server;
    exchange->connection = connection;
    exchange->peer = connection->peer;
    exchange->started_ns = exchange->received_ns = clock_now_ns();
    for (size_t i = 0; i < POOLS; i++) {
        exchange->claims[i].context = exchange;
    }
    zmq_msg_init(&exchange->frame);
    exchange->server->exchange_count++;
    return exchange;
}

static void destroy(exchange_t *exchange) {
    server_t *server = exchange->server;
    int64_t now_ns = clock_now_ns();
    exchange->answered_ns = exchange->answered_ns ? exchange->answered_ns : now_ns;
    metrics_count(server->metrics, exchange->operation, exchange->response.status,
                  exchange->answered_ns - exchange->received_ns);
    if (server->log) {
        request_log_add(server->log, exchange, now_ns);
    }
    for (pool_kind_t kind = 0; kind < POOLS; kind++) {
        release(exchange, kind);
    }
    server->exchange_count--;
    arena_free(&exchange->arena);
    arena_free(&exchange->lifetime_arena);
    http_body_free(&exchange->received);
    buffer_free(&exchange->question);
    buffer_free(&exchange->export.cursor);
    zmq_msg_close(&exchange->frame);
    response_free(&exchange->response);
    free(exchange);
}

/* Removes and returns the exchange that awaits this answer, or NULL. */
static exchange_t *stop_awaiting(server_t *server, uint64_t id) {
    for (size_t i = 0; i < server->awaiting.count; i++) {
        exchange_t *exchange = server->awaiting.items[i];
        if (exchange->question_id == id) {
            server->awaiting.items[i] = server->awaiting.items[--server->awaiting.count];
            return exchange;
        }
    }
    return NULL;
}

static void cancel_question(exchange_t *exchange, const char *reason) {
    if (stop_awaiting(exchange->server, exchange->question_id)) {
        client_cancel(exchange->server->client, exchange->question_id, slice_of(reason));
    }
}

void exchange_begin(exchange_t *exchange, slice_t head) {
    failure_t failure;
    if (http_head_parse(&exchange->head, head, &exchange->lifetime_arena, &failure)) {
        exchange_interrupt(exchange, exchange->head.error_status, &failure);
        return;
    }
    exchange->received = http_body_of(&exchange->head);
    run(exchange, exchange->server->dispatch);
}

void exchange_received(exchange_t *exchange, const failure_t *failure) {
    exchange->received_ns = clock_now_ns();
    if (failure) {
        exchange->head.keep_alive = false;
        exchange_interrupt(exchange, 0, failure);
    } else {
        run(exchange, exchange->step);
    }
}

void exchange_sent(exchange_t *exchange) {
    const response_t *response = &exchange->response;
    if (response->ended) {
        if (response->streams && exchange->head.is_1_0) {
            connection_reset_on_close(exchange->connection, false);
        }
        connection_release(exchange->connection, response->keeps_alive);
        destroy(exchange);
    } else if (response_is_printing(response)) {
        run_on_worker(exchange, response_print);
    } else {
        run(exchange, response->more);
    }
}

void exchange_abandon(exchange_t *exchange) {
    exchange->connection = NULL;
    if (exchange->on_worker) {
        return;
    }
    cancel_question(exchange, "the client hung up");
    if (!exchange->failure.code) {
        exchange->response.status = HTTP_CLIENT_CLOSED;
    }
    destroy(exchange);
}

void exchange_interrupt(exchange_t *exchange, int error_status, const failure_t *failure) {
    assert(!exchange->on_worker);
    if (!exchange->failure.code) {
        cancel_question(exchange, failure->message);
        exchange->failure = *failure;
        exchange->error_status = error_status;
        fail(exchange);
    }
}

void exchange_step_done(void *item) {
    exchange_t *exchange = item;
    exchange->on_worker = false;
    if (!exchange->connection) {
        exchange_abandon(exchange);
        return;
    }
    if (exchange->revoked) {
        exchange->failure.code = token_refuse(&exchange->failure);
    }
    act_on_step(exchange);
}

static void refuse_for_memory(exchange_t *exchange) {
    const pool_claim_t *wanted = &exchange->claims[exchange->wanted_pool];
    failure_t failure;
    failure_format(&failure, STATUS_OVERLOADED,
                   "the request needs %" PRIu64 " bytes of the memory for %s, of which %" PRIu64
                   " are in use; the limit is %" PRIu64 ", and two thirds of that for one token",
                   wanted->bytes, wanted->pool->name, pool_used_bytes(wanted->pool),
                   wanted->pool->capacity_bytes);
    exchange_interrupt(exchange, 0, &failure);
}

/* An export that is under way waits for as long as its client does. */
void exchange_limit_waiting(exchange_t *exchange, int64_t now_ns) {
    if (exchange->waiting_ns && !exchange->response.begun &&
        now_ns - exchange->waiting_ns > LIMIT_MEMORY_WAIT_S * SECOND_NS) {
        refuse_for_memory(exchange);
    }
}

/* An answer's size is unknown until it arrives. If there is no memory for a read's answer, this
 * returns false: the answer is dropped, and the question is repeated once the memory is granted. */
static bool claim_for_answer(exchange_t *exchange, size_t size) {
    if (size <= UNCOUNTED_ANSWER_BYTES) {
        return true;
    }
    uint64_t bytes = size + MINIMUM(size * JSON_GROWTH, (size_t)RESPONSE_PIECE_BYTES);
    if (exchange->may_commit || exchange->claims[POOL_ANSWERS].granted) {
        charge(exchange, POOL_ANSWERS, bytes);
        return true;
    }
    if (claim(exchange, POOL_ANSWERS, bytes)) {
        return true;
    }
    if (!exchange->question.size) {
        refuse_for_memory(exchange);
    }
    return false;
}

void exchanges_resume(server_t *server, zmq_msg_t *frame, uint64_t id) {
    exchange_t *exchange = stop_awaiting(server, id);
    size_t size = zmq_msg_size(frame);
    if (exchange && claim_for_answer(exchange, size)) {
        zmq_msg_move(&exchange->frame, frame);
        bool is_large = size > SMALL_BYTES || exchange->claims[POOL_PARSING].granted;
        (is_large ? run_on_worker : run)(exchange, take_answer);
    }
}

void exchanges_grant_memory(server_t *server) {
    for (pool_kind_t kind = 0; kind < POOLS; kind++) {
        for (const pool_claim_t *granted; (granted = pool_grant_next(&server->pools[kind]));) {
            exchange_t *exchange = granted->context;
            exchange->waiting_ns = 0;
            if (kind == POOL_ANSWERS) {
                send_question(exchange);
            } else {
                run(exchange, exchange->step);
            }
        }
    }
}
