#include "actors/gateway/server/conditions.h"

#include <inttypes.h>

#include "core/base/number.h"

enum { NO_VERSION = -1 };

static status_t refuse(exchange_t *exchange, const char *header, const char *why, failure_t *err) {
    exchange->error_status = HTTP_PRECONDITION_FAILED;
    return failure_set(err, STATUS_CONFLICT, "%s is not met: %s", header, why);
}

/* Whether a header matches an existing resource with this tag. An empty tag means it has none. */
static bool matches(const char *field, slice_t tag, bool weakly) {
    for (slice_t list = slice_of(field), item; (item = http_list_take(&list)).size;) {
        bool is_weak = weakly && slice_starts_with(item, SLICE("W/"));
        if (slice_is(item, "*") ||
            (tag.size && slice_equal(slice_from(item, is_weak ? 2 : 0), tag))) {
            return true;
        }
    }
    return false;
}

static status_t check_if_match(exchange_t *exchange, slice_t tag, failure_t *err) {
    const char *field = exchange_header(exchange, "If-Match");
    return !field || matches(field, tag, false)
               ? STATUS_OK
               : refuse(exchange, "If-Match",
                        tag.size ? "the ETag is another" : "this route has no ETag", err);
}

static bool none_match_fails(exchange_t *exchange, slice_t tag) {
    const char *field = exchange_header(exchange, "If-None-Match");
    return field && matches(field, tag, true);
}

void conditions_explain_failure(exchange_t *exchange) {
    failure_t *failure = &exchange->failure;
    if (failure->code == STATUS_CONFLICT && (exchange->must_match || exchange->unmet.size)) {
        exchange->error_status = HTTP_PRECONDITION_FAILED;
        if (exchange->unmet.size) {
            failure_format(failure, STATUS_CONFLICT, "%s", exchange->unmet.data);
        }
    }
}

void conditions_check_response(exchange_t *exchange) {
    response_t *response = &exchange->response;
    if (response->status == HTTP_OK && operation_is_get(exchange->operation) &&
        !check_if_match(exchange, response->entity_tag, &exchange->failure) &&
        none_match_fails(exchange, response->entity_tag)) {
        exchange_send(exchange, HTTP_NOT_MODIFIED, NULL, &(buffer_t){0});
    }
}

/* The newest version up to `current` that the header lists as a strong tag. */
static int64_t newest_tag(const char *field, int64_t current) {
    int64_t newest = NO_VERSION;
    for (slice_t list = slice_of(field), item; (item = http_list_take(&list)).size;) {
        int64_t version;
        if (item.size > 2 && item.data[0] == '"' && item.data[item.size - 1] == '"' &&
            item.data[1] >= '0' && (item.data[1] != '0' || item.size == 3) &&
            number_parse_int((slice_t){item.data + 1, item.size - 2}, &version) &&
            version <= current) {
            newest = MAXIMUM(newest, version);
        }
    }
    return newest;
}

/* Sets `if_version`. If the request has its own too, the older wins. NO_VERSION never holds. */
static void require_version(exchange_t *exchange, int64_t version) {
    value_t *query = &exchange->query;
    value_t required = value_int(version == NO_VERSION ? INT64_MAX : version);
    value_t *given = (value_t *)value_get(query, "if_version");
    if (!given) {
        value_add(query, "if_version", required, &exchange->lifetime_arena);
    } else if (given->integer > version) {
        *given = required;
    }
    exchange->version_is_derived = true;
}

/* Finds the version at which the conditions hold. An older tag is left for the commit to check,
 * which knows whether the versions since then were only maintenance. */
static status_t find_version(exchange_t *exchange, bool exists, int64_t current, int64_t *version,
                             failure_t *err) {
    const char *wanted = exchange_header(exchange, "If-Match");
    exchange->must_match = wanted && !matches(wanted, (slice_t){0}, false);
    *version = exchange->must_match ? newest_tag(wanted, current) : current;
    if (*version == NO_VERSION) {
        return refuse(exchange, "If-Match", "it has no ETag of this database", err);
    }
    if (wanted && !exists) {
        return refuse(exchange, "If-Match", "the target does not exist", err);
    }
    slice_t tag = arena_printf(&exchange->arena, "\"%" PRId64 "\"", current);
    return exists && none_match_fails(exchange, tag)
               ? refuse(exchange, "If-None-Match", "the target exists and matches", err)
               : STATUS_OK;
}

/* What was true at `current` must still hold when the write commits. A write with an idempotency
 * key may be a retry of the very write that made its condition fail. So it is sent anyway, with a
 * version that lets it get the first answer but never commit. */
static status_t check_write(exchange_t *exchange, bool exists, int64_t current, failure_t *err) {
    int64_t version;
    if (find_version(exchange, exists, current, &version, err)) {
        if (!value_get(&exchange->query, "idempotency_key")) {
            return failure_code(err);
        }
        exchange->unmet = arena_copy(&exchange->lifetime_arena, slice_of(err->message));
        exchange->error_status = 0;
        version = NO_VERSION;
    }
    require_version(exchange, version);
    return exchange_return_to_loop(exchange, exchange->after_conditions);
}

static status_t check_document(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    TRY(answer_check(answer, err));
    return check_write(exchange, packed_first_document(exchange->packed).size,
                       pack_scalar(pack_member(exchange->packed, "version")).integer, err);
}

static status_t check_collection(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    TRY(answer_check(answer, err));
    const value_t *collections = value_get(&answer->body, "collections");
    bool exists = false;
    for (size_t i = 0; i < collections->count; i++) {
        exists |= slice_equal(value_get_text(&collections->items[i], "name"), exchange->collection);
    }
    return check_write(exchange, exists, value_get(&answer->body, "version")->integer, err);
}

status_t conditions_check_request(exchange_t *exchange, handler_fn *step, failure_t *err) {
    const operation_t *operation = exchange->operation;
    if (operation_is_get(operation) ||
        (!exchange_header(exchange, "If-Match") && !exchange_header(exchange, "If-None-Match"))) {
        return step(exchange, err);
    }
    if (!operation_is_conditional(operation)) {
        TRY(check_if_match(exchange, (slice_t){0}, err));
        return none_match_fails(exchange, (slice_t){0})
                   ? refuse(exchange, "If-None-Match", "the target exists", err)
                   : step(exchange, err);
    }
    exchange->after_conditions = step;
    return value_get(&exchange->path, "id")
               ? exchange_get_document(exchange, check_document, err)
               : exchange_ask(exchange, MESSAGE_overview, (value_t){0}, check_collection, err);
}
