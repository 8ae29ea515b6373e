#include "proto/api/history.h"

static status_t add_conditions(change_t *change, const value_t *body, failure_t *err) {
    write_conditions_t conditions;
    TRY(request_parse_part(write_conditions_record(), &conditions, body, "the request", err));
    if (conditions.idempotency_key.data && conditions.idempotency_key.size == 0) {
        return failure_set(err, STATUS_INVALID, "the request's \"idempotency_key\" is empty");
    }
    change_add_conditions(change, conditions);
    return STATUS_OK;
}

status_t restore_message(message_t *out, api_call_t *call, arena_t *arena, failure_t *err) {
    (void)arena;
    restore_request_t request;
    TRY(restore_request_parse(&request, &call->body, "the request", err));
    *out = *MESSAGE(write, 0, 0, .collection = call->collection,
                    .restore = (uint64_t)request.version.integer);
    return add_conditions(&out->write, &call->body, err);
}

status_t rename_message(message_t *out, api_call_t *call, arena_t *arena, failure_t *err) {
    (void)arena;
    rename_request_t request;
    TRY(rename_request_parse(&request, &call->body, "the request", err));
    TRY(collection_check_name(request.to, err));
    *out = *MESSAGE(write, 0, 0, .collection = call->collection, .rename_to = request.to,
                    .replace = request.replace);
    return add_conditions(&out->write, &call->body, err);
}
