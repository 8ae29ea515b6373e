/* The routes that make, list and revoke tokens. */
#include "actors/gateway/exchange.h"

static status_t tell_token(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    TRY(answer_check(answer, err));
    exchange_set_header(exchange, "Cache-Control", "no-store");
    exchange_send_json(exchange, HTTP_OK, &exchange->kept);
    return STATUS_OK;
}

status_t handle_new_token(exchange_t *exchange, failure_t *err) {
    message_t request;
    TRY(token_create(&request, &exchange->kept, &exchange->body, &exchange->arena, err));
    request.write.token = exchange->grant.id;
    return exchange_ask(exchange, &request, tell_token, err);
}

static status_t tell_tokens(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    value_t tokens;
    TRY(token_listed(&tokens, answer, &exchange->arena, err));
    exchange_send_json(exchange, HTTP_OK, &tokens);
    return STATUS_OK;
}

status_t handle_tokens(exchange_t *exchange, failure_t *err) {
    message_t request;
    token_list(&request, &exchange->arena);
    return exchange_ask(exchange, &request, tell_tokens, err);
}

static status_t tell_revoked(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    value_t revoked;
    TRY(answer_check(answer, err));
    TRY(token_revoked(&revoked, &answer->body, value_get_text(&exchange->path, "token_id"),
                      &exchange->arena, err));
    exchange_send_json(exchange, HTTP_OK, &revoked);
    return STATUS_OK;
}

status_t handle_revoke(exchange_t *exchange, failure_t *err) {
    message_t request;
    token_revoke(&request, value_get_text(&exchange->path, "token_id"), &exchange->arena);
    request.write.token = exchange->grant.id;
    return exchange_ask(exchange, &request, tell_revoked, err);
}
