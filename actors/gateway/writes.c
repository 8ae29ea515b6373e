/* The routes that write. Each becomes the body of a `write`, or a question for the upload manager.
 */
#include <inttypes.h>

#include "actors/gateway/exchange.h"
#include "core/base/number.h"

/* What the query and the headers say is checked as if the body had said it. */
static status_t add_query(exchange_t *exchange, value_t *body, failure_t *err) {
    const value_t *query = &exchange->query;
    for (size_t i = 0; i < query->count; i++) {
        const member_t *given = &query->members[i];
        if (value_member(body, given->key)) {
            return failure_set(err, STATUS_INVALID,
                               "\"%.*s\" is given both in the body and beside it",
                               SLICE_ARGS(given->key));
        }
        value_add_member(body, given->key, given->value, &exchange->arena);
    }
    return STATUS_OK;
}

static status_t compose(message_t *request, exchange_t *exchange, value_t body, failure_t *err) {
    *request = (message_t){.type = MESSAGE_write};
    TRY(add_query(exchange, &body, err));
    TRY(change_parse(&request->write, exchange->collection, &body, &exchange->arena, err));
    request->write.token = exchange->grant.id;
    request->write.concurrent = true;
    return STATUS_OK;
}

/* A write that so far has only its conditions. */
static status_t compose_empty(message_t *request, exchange_t *exchange, failure_t *err) {
    return compose(request, exchange, value_with("delete", value_array(), &exchange->arena), err);
}

static status_t send_write(exchange_t *exchange, value_t body, failure_t *err) {
    message_t request;
    TRY(compose(&request, exchange, body, err));
    return exchange_ask(exchange, &request, exchange_relay, err);
}

static status_t send_one(exchange_t *exchange, const char *part, value_t item, failure_t *err) {
    value_t items = value_array();
    value_append(&items, item, &exchange->arena);
    return send_write(exchange, value_with(part, items, &exchange->arena), err);
}

status_t handle_write(exchange_t *exchange, failure_t *err) {
    return send_write(exchange, exchange->body, err);
}

status_t handle_declare(exchange_t *exchange, failure_t *err) {
    message_t request;
    TRY(compose_empty(&request, exchange, err));
    TRY(change_declare(&request.write, &exchange->body, &exchange->arena, err));
    return exchange_ask(exchange, &request, exchange_relay, err);
}

status_t handle_drop(exchange_t *exchange, failure_t *err) {
    message_t request;
    TRY(compose_empty(&request, exchange, err));
    request.write.drop = true;
    return exchange_ask(exchange, &request, exchange_relay, err);
}

status_t handle_delete(exchange_t *exchange, failure_t *err) {
    return send_one(exchange, "delete", *value_get(&exchange->path, "id"), err);
}

static bool is_id(const value_t *value, slice_t id, arena_t *arena) {
    return value->kind == VALUE_INT
               ? slice_equal(id, arena_printf(arena, "%" PRId64, value->integer))
               : value->kind == VALUE_TEXT && slice_equal(id, value->text);
}

/* The path says which document is meant, whatever the patch holds. */
static status_t send_patch(exchange_t *exchange, const answer_t *status, failure_t *err) {
    TRY(answer_check(status, err));
    slice_t field = value_get_text(value_get(&status->body, "schema"), "id");
    field = field.size ? field : SLICE("id");
    slice_t id = value_get_text(&exchange->path, "id");
    const value_t *own = value_member(&exchange->body, field);
    if (!own) {
        value_add_member(&exchange->body, field, value_text(id), &exchange->arena);
    } else if (!is_id(own, id, &exchange->arena)) {
        return failure_set(err, STATUS_INVALID, "a patch cannot change the id in \"%.*s\"",
                           SLICE_ARGS(field));
    }
    return send_one(exchange, "patch", exchange->body, err);
}

status_t handle_patch(exchange_t *exchange, failure_t *err) {
    return exchange_inquire(exchange, MESSAGE_status, (value_t){0}, send_patch, err);
}

/* Null leaves it to the content, as for the form type that curl sends by default. */
static value_t format_of(const char *header) {
    static const char *const formats[][2] = {{"application/json", "json"},
                                             {"application/x-ndjson", "json"},
                                             {"text/csv", "csv"},
                                             {"text/tab-separated-values", "tsv"}};
    for (size_t i = 0; header && i < COUNT_OF(formats); i++) {
        if (slice_is_any_case((slice_t){header, strcspn(header, "; ")}, formats[i][0])) {
            return value_text(slice_of(formats[i][1]));
        }
    }
    return (value_t){0};
}

/* The start of a question for the upload manager, which says who asks. */
static value_t from_token(exchange_t *exchange) {
    value_t body = value_with("token", value_text(exchange->grant.id), &exchange->arena);
    value_add(&body, "limited", value_bool(exchange->grant.collections_count > 0),
              &exchange->arena);
    return body;
}

status_t handle_load(exchange_t *exchange, failure_t *err) {
    arena_t *arena = &exchange->arena;
    value_t body = from_token(exchange);
    value_add(&body, "data", value_bytes(exchange_bytes(exchange)), arena);
    value_add(&body, "format", format_of(exchange_header(exchange, "Content-Type")), arena);
    value_add(&body, "options", exchange->query, arena);
    return exchange_inquire(exchange, MESSAGE_load, body, exchange_relay, err);
}

static status_t tell_upload(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    TRY(answer_check(answer, err));
    value_t upload = value_clone(&answer->body, &exchange->arena);
    value_add(&upload, "part_bytes", value_int(exchange->server->limits.body_bytes),
              &exchange->arena);
    exchange_send_json(exchange, HTTP_OK, &upload);
    return STATUS_OK;
}

status_t handle_upload(exchange_t *exchange, failure_t *err) {
    return exchange_inquire(exchange, MESSAGE_upload_open, from_token(exchange), tell_upload, err);
}

static value_t about_upload(exchange_t *exchange) {
    value_t body = from_token(exchange);
    value_add(&body, "upload", *value_get(&exchange->path, "u"), &exchange->arena);
    return body;
}

status_t handle_part(exchange_t *exchange, failure_t *err) {
    slice_t given = value_get_text(&exchange->path, "part");
    int64_t part;
    if (!number_parse_int(given, &part)) {
        return failure_set(err, STATUS_INVALID, "a part has a number, not \"%.*s\"",
                           SLICE_ARGS(given));
    }
    value_t body = about_upload(exchange);
    value_add(&body, "part", value_int(part), &exchange->arena);
    value_add(&body, "data", value_bytes(exchange_bytes(exchange)), &exchange->arena);
    return exchange_inquire(exchange, MESSAGE_upload_part, body, exchange_relay, err);
}

status_t handle_commit(exchange_t *exchange, failure_t *err) {
    TRY(add_query(exchange, &exchange->body, err));
    value_t body = about_upload(exchange);
    value_add(&body, "options", exchange->body, &exchange->arena);
    return exchange_inquire(exchange, MESSAGE_upload_commit, body, exchange_relay, err);
}

status_t handle_abort(exchange_t *exchange, failure_t *err) {
    return exchange_inquire(exchange, MESSAGE_upload_abort, about_upload(exchange), exchange_relay,
                            err);
}

/* The body names the token, so that its request does not run once it is revoked. */
status_t handle_maintenance(exchange_t *exchange, failure_t *err) {
    value_t body = exchange->body.kind == VALUE_NULL ? value_object() : exchange->body;
    if (value_get(&body, "token")) {
        return failure_set(err, STATUS_INVALID, "the request has the unknown key \"token\"");
    }
    if (body.kind == VALUE_OBJECT && exchange->grant.id.size) {
        value_add(&body, "token", value_text(exchange->grant.id), &exchange->arena);
    }
    return exchange_inquire(exchange, exchange->route->question, body, exchange_relay, err);
}
