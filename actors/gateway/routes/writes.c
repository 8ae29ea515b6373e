/* The handlers that write one document by its path, those of a restore and a rename, and those of
 * uploads (upload_manager.h). */
#include <inttypes.h>

#include "actors/gateway/routes/handlers.h"
#include "core/base/number.h"
#include "proto/api/history.h"
#include "proto/api/write.h"

/* Sends a `write` whose list `key` has this one item. */
static status_t send_one(exchange_t *exchange, const char *key, value_t item, failure_t *err) {
    value_t items = {.kind = VALUE_ARRAY, .items = &item, .count = 1};
    message_t request;
    TRY(exchange_compose(&request, exchange, &API[OPERATION_write],
                         value_with(key, items, &exchange->arena), err));
    return exchange_ask_message(exchange, &request, exchange_relay, err);
}

static status_t handle_delete(exchange_t *exchange, failure_t *err) {
    return send_one(exchange, "delete", *value_get(&exchange->path, "id"), err);
}

static bool is_id(const value_t *value, slice_t id, arena_t *arena) {
    return value->kind == VALUE_INT
               ? slice_equal(id, arena_printf(arena, "%" PRId64, value->integer))
               : value->kind == VALUE_TEXT && slice_equal(id, value->text);
}

/* The path decides which document is patched. An id in the patch must agree with it. */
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

static status_t handle_patch(exchange_t *exchange, failure_t *err) {
    return exchange_ask(exchange, MESSAGE_status, (value_t){0}, send_patch, err);
}

static status_t handle_restore(exchange_t *exchange, failure_t *err) {
    restore_request_t request;
    TRY(restore_request_parse(&request, &exchange->body, "the request", err));
    TRY(grant_require_version(exchange->grant.first_version, (uint64_t)request.version.integer,
                              err));
    return handle_call(exchange, err);
}

static status_t handle_rename(exchange_t *exchange, failure_t *err) {
    rename_request_t request;
    TRY(rename_request_parse(&request, &exchange->body, "the request", err));
    TRY(grant_require(&exchange->grant, request.to, err));
    return handle_call(exchange, err);
}

/* The format that a Content-Type names, or null to detect it, as for curl's default form type. */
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

/* The members that every question to the upload manager has. */
static value_t upload_question(exchange_t *exchange) {
    arena_t *arena = &exchange->arena;
    value_t body = value_with("token", value_text(exchange->grant.id), arena);
    value_add(&body, "limited", value_bool(exchange->grant.collections_count > 0), arena);
    value_add(&body, "upload", value_text(value_get_text(&exchange->path, "u")), arena);
    if (exchange->version_is_derived) {
        value_add(&body, "version_is_derived", value_bool(true), arena);
    }
    return body;
}

static status_t handle_load(exchange_t *exchange, failure_t *err) {
    arena_t *arena = &exchange->arena;
    value_t body = upload_question(exchange);
    value_add(&body, "data", value_bytes(exchange_bytes(exchange)), arena);
    value_add(&body, "format", format_of(exchange_header(exchange, "Content-Type")), arena);
    value_add(&body, "options", exchange->query, arena);
    return exchange_ask(exchange, MESSAGE_load, body, exchange_relay, err);
}

/* Only the gateway knows how large a body may be. */
static status_t send_opened(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    opened_upload_t opened;
    TRY(answer_check(answer, err));
    TRY(opened_upload_decode(&opened, &answer->body, &exchange->arena, err));
    opened.part_bytes = exchange->server->limits.body_bytes;
    value_t response = opened_upload_encode(&opened, &exchange->arena);
    exchange_send_json(exchange, HTTP_OK, &response);
    return STATUS_OK;
}

static status_t handle_open(exchange_t *exchange, failure_t *err) {
    return exchange_ask(exchange, MESSAGE_upload_open, upload_question(exchange), send_opened, err);
}

static status_t handle_part(exchange_t *exchange, failure_t *err) {
    slice_t given = value_get_text(&exchange->path, "part");
    int64_t part;
    if (!number_parse_int(given, &part)) {
        return failure_set(err, STATUS_INVALID, "a part has a number, not \"%.*s\"",
                           SLICE_ARGS(given));
    }
    value_t body = upload_question(exchange);
    value_add(&body, "part", value_int(part), &exchange->arena);
    value_add(&body, "data", value_bytes(exchange_bytes(exchange)), &exchange->arena);
    return exchange_ask(exchange, MESSAGE_upload_part, body, exchange_relay, err);
}

static status_t handle_commit(exchange_t *exchange, failure_t *err) {
    TRY(exchange_check_repeats(exchange, &exchange->body, err));
    for (size_t i = 0; i < exchange->query.count; i++) {
        const member_t *given = &exchange->query.members[i];
        value_add_member(&exchange->body, given->key, given->value, &exchange->arena);
    }
    value_t body = upload_question(exchange);
    value_add(&body, "options", exchange->body, &exchange->arena);
    return exchange_ask(exchange, MESSAGE_upload_commit, body, exchange_relay, err);
}

static status_t handle_abort(exchange_t *exchange, failure_t *err) {
    return exchange_ask(exchange, MESSAGE_upload_abort, upload_question(exchange), exchange_relay,
                        err);
}

static status_t handle_progress(exchange_t *exchange, failure_t *err) {
    return exchange_ask(exchange, MESSAGE_upload_progress, upload_question(exchange),
                        exchange_relay, err);
}

handler_fn *const WRITE_HANDLERS[OPERATION_COUNT] = {
    [OPERATION_patch_document] = handle_patch,
    [OPERATION_delete_document] = handle_delete,
    [OPERATION_restore] = handle_restore,
    [OPERATION_rename] = handle_rename,
    [OPERATION_load] = handle_load,
    [OPERATION_upload_open] = handle_open,
    [OPERATION_upload_part] = handle_part,
    [OPERATION_upload_commit] = handle_commit,
    [OPERATION_upload_abort] = handle_abort,
    [OPERATION_upload_progress] = handle_progress,
};
