/* One request, from its head to the last byte of its response.
 *
 * It goes in steps. Each step fails, or ends with one call that says what comes next: a response, a
 * question to the coordinator, or a wait. A step with a large body or answer runs on a worker, so a
 * step does nothing but fill in its exchange. The loop then carries out what it asked for. */
#pragma once

#include "actors/gateway/http/body.h"
#include "actors/gateway/server/response.h"

/* The answer, failed or not, is lent for the call. */
typedef status_t continuation_fn(exchange_t *exchange, const answer_t *answer, failure_t *err);

struct exchange {
    server_t *server;

    /* These belong to the loop. */
    connection_t *connection; /* NULL if it closed during a worker's step */
    pool_claim_t claims[POOLS];
    peer_name_t peer;
    int64_t started_ns;
    int64_t received_ns; /* when its last byte came */
    int64_t answered_ns; /* when the response began; 0 until then */
    int64_t checked_ns;  /* when its stored token was last looked up; 0 if it has none */
    int64_t waiting_ns;  /* since when a claim has waited; 0 if none does */
    bool continued;      /* "100 Continue" has been sent */
    bool on_worker;
    bool revoked;    /* its token, during a worker's step */
    bool may_commit; /* a question of its is out, or was, that may change the database */

    /* The rest belongs to whichever thread runs a step. */
    bool admitted;           /* its token is good */
    bool was_delayed;        /* its body came after its token was checked */
    bool must_match;         /* a `conflict` means that its If-Match has failed */
    bool version_is_derived; /* its `if_version` comes from an HTTP precondition */
    bool handling;           /* it has reached its route's handler */
    arena_t lasting;
    http_head_t head;
    const operation_t *operation; /* NULL until it is known */
    slice_t collection;           /* empty if the route has none */
    value_t path;                 /* its parameters, by name */
    value_t query;                /* the same, with an Idempotency-Key as "idempotency_key" */
    slice_t excerpt;              /* of the body, for the slow-query log */
    slice_t unmet; /* why its precondition fails, unless it repeats an earlier write */
    slice_t bearer;
    token_hash_t presented;
    uint64_t owner; /* stands for that token in the queues for memory */
    content_coding_t coding;
    grant_t grant;

    /* These are freed once it responds, or asks without `keeps_request`. */
    arena_t arena;
    http_body_t received;
    value_t body; /* if the route takes JSON */
    value_t kept; /* from one step of a route for the next */

    enum { NEXT_NOTHING, NEXT_BODY, NEXT_ROOM, NEXT_LOOP, NEXT_WORKER, NEXT_ASK, NEXT_SEND } next;
    pool_kind_t wanted_pool;
    uint64_t wanted_bytes; /* of that pool, or of the body */
    handler_fn *step;
    handler_fn *after_conditions;

    buffer_t question; /* encoded */
    uint64_t question_id;
    zmq_msg_t frame; /* the answer */
    slice_t packed;  /* its body, in the frame */
    continuation_fn *continuation;
    bool decodes;       /* whether the continuation wants that body as a value */
    bool keeps_request; /* whether it may read `body` or `kept` */

    failure_t failure; /* that it ended with */
    int refusal;       /* the status of that failure, if it is not its code's */
    response_t response;

    struct {
        buffer_t cursor;
        int64_t page_documents;
    } export;
};

int http_status_of(status_t code);

/* These are for steps. */

/* The `owner` of its questions, as in message.h. */
static inline uint64_t exchange_question_owner(const exchange_t *exchange) {
    return exchange->grant.id.size ? exchange->owner : 0;
}

/* NULL if the request has none. */
const char *exchange_header(exchange_t *exchange, const char *name);
slice_t exchange_bytes(const exchange_t *exchange);

MUST_CHECK status_t exchange_ask(exchange_t *exchange, message_t *request,
                                 continuation_fn *continuation, failure_t *err);
/* A question about the route's collection. */
MUST_CHECK status_t exchange_inquire(exchange_t *exchange, message_type_t type, value_t body,
                                     continuation_fn *continuation, failure_t *err);
/* The same for an answer that may be large. The continuation finds its body only in `packed`. */
MUST_CHECK status_t exchange_inquire_packed(exchange_t *exchange, message_type_t type, value_t body,
                                            continuation_fn *continuation, failure_t *err);
/* Asks for the document that the path names. The continuation finds it with packed_first_document,
 * which is empty if there is none. */
MUST_CHECK status_t exchange_get_document(exchange_t *exchange, continuation_fn *continuation,
                                          failure_t *err);
slice_t packed_first_document(slice_t answer);
/* Responds with the answer as it is. */
continuation_fn exchange_relay;

/* Each names the next step, and returns STATUS_OK. */

/* Once the body has ended, or is known to exceed `most` bytes. */
status_t exchange_await_body(exchange_t *exchange, size_t most, handler_fn *step);
status_t exchange_await_room(exchange_t *exchange, pool_kind_t pool, uint64_t bytes,
                             handler_fn *step);
status_t exchange_offload(exchange_t *exchange, handler_fn *step);
/* For a step that uses what belongs to the loop, after one that may be on a worker. */
status_t exchange_return_to_loop(exchange_t *exchange, handler_fn *step);

/* The rest is for the loop. */

exchange_t *exchange_new(connection_t *connection);
void exchange_begin(exchange_t *exchange, slice_t head);
/* The awaited body has come, or has this fault. */
void exchange_received(exchange_t *exchange, const failure_t *failure);
/* Its output has left. This may destroy it. */
void exchange_sent(exchange_t *exchange);
/* Its connection is closing: cancels its question, and destroys it. */
void exchange_abandon(exchange_t *exchange);
/* Ends it with a failure, whatever it waits for. It must not be on a worker. */
void exchange_interrupt(exchange_t *exchange, int refusal, const failure_t *failure);
/* Refuses it if it has waited too long for room. */
void exchange_limit_waiting(exchange_t *exchange, int64_t now_ns);

/* Takes the frame, if an exchange still awaits that answer. */
void exchanges_resume(server_t *server, zmq_msg_t *frame, uint64_t id);
/* Goes on with those for which there now is room. */
void exchanges_grant_room(server_t *server);
/* The two functions of the server's workers. */
void exchange_work(void *item);
void exchange_worked(void *item);
