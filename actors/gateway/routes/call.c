/* The default handler: turns a request into its operation's message, and adds who sent it. */
#include "actors/gateway/routes/handlers.h"
#include "proto/api/write.h"

status_t exchange_check_repeats(const exchange_t *exchange, const value_t *body, failure_t *err) {
    for (size_t i = 0; i < exchange->query.count; i++) {
        slice_t key = exchange->query.members[i].key;
        if (value_member(body, key)) {
            return failure_set(err, STATUS_INVALID,
                               "\"%.*s\" is given both in the body and beside it", SLICE_ARGS(key));
        }
    }
    return STATUS_OK;
}

static status_t complete_change(change_t *change, const exchange_t *exchange, failure_t *err) {
    write_conditions_t conditions;
    TRY(write_conditions_parse(&conditions, &exchange->query, "the write", err));
    change_add_conditions(change, conditions);
    change->version_is_derived = exchange->version_is_derived;
    change->token = exchange->grant.id;
    change->concurrent = true;
    return STATUS_OK;
}

/* Maintenance may queue for long. Its body names the token, so that a revocation can drop it. */
static status_t add_token_id(value_t *body, exchange_t *exchange, failure_t *err) {
    if (value_get(body, "token")) {
        return failure_set(err, STATUS_INVALID, "the request has an unknown key \"token\"");
    }
    if (exchange->grant.id.size) {
        value_add(body, "token", value_text(exchange->grant.id), &exchange->arena);
    }
    return STATUS_OK;
}

status_t exchange_compose(message_t *out, exchange_t *exchange, const operation_t *operation,
                          value_t body, failure_t *err) {
    api_call_t call = {operation, exchange->collection, exchange->path, .body = body};
    TRY(exchange_check_repeats(exchange, &body, err));
    TRY(api_call_message(out, &call, &exchange->arena, err));
    exchange->kept = call.kept;
    if (message_worker(out->type) == ACTOR_INGESTOR) {
        return complete_change(&out->write, exchange, err);
    }
    exchange_add_sender(exchange, &out->question);
    return message_worker(out->type) == ACTOR_MAINTENANCE
               ? add_token_id(&out->question.body, exchange, err)
               : STATUS_OK;
}

static status_t send_converted(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    api_call_t call = {exchange->operation, exchange->collection, exchange->path,
                       .kept = exchange->kept};
    value_t response;
    TRY(api_call_response(&response, &call, answer, &exchange->arena, err));
    if (exchange->operation->is_secret) {
        exchange_set_header(exchange, "Cache-Control", "no-store");
    }
    exchange_send_json(exchange, HTTP_OK, &response);
    return STATUS_OK;
}

status_t handle_call(exchange_t *exchange, failure_t *err) {
    const operation_t *operation = exchange->operation;
    message_t request;
    TRY(exchange_compose(&request, exchange, operation, exchange->body, err));
    return exchange_ask_message(exchange, &request,
                                operation->to_response ? send_converted : exchange_relay, err);
}
