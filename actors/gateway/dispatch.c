/* From a request to its route's handler: the route is found, the token is checked, and only then is
 * anything else of the request parsed. */
#include <ctype.h>
#include <inttypes.h>
#include <unistr.h>

#include "actors/gateway/connection.h"
#include "actors/gateway/exchange.h"
#include "core/base/json.h"
#include "core/base/number.h"
#include "proto/request.h"

/* Takes the text before the next `separator` off the front of `rest`, and leaves the separator. */
static slice_t take_until(slice_t *rest, char separator) {
    const char *end = memchr(rest->data, separator, rest->size);
    slice_t taken = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = slice_from(*rest, taken.size);
    return taken;
}

static slice_t skip_separator(slice_t rest) {
    return slice_from(rest, rest.size ? 1 : 0);
}

/* The parameters are added to `raw` (unless that is NULL) as they were sent, so that an encoded
 * slash never divides a path. */
static bool path_matches(const route_t *route, slice_t path, value_t *raw, arena_t *arena) {
    slice_t pattern = slice_of(route->path);
    while (pattern.size) {
        slice_t literal = take_until(&pattern, '{');
        if (!slice_starts_with(path, literal)) {
            return false;
        }
        path = slice_from(path, literal.size);
        if (!pattern.size) {
            break;
        }
        slice_t name = skip_separator(take_until(&pattern, '}'));
        pattern = skip_separator(pattern);
        slice_t given = take_until(&path, slice_is(name, "id") ? '\0' : '/');
        if (!given.size || (slice_is(name, "part") && slice_is(given, "commit"))) {
            return false;
        }
        if (raw) {
            value_add_member(raw, name, value_text(given), arena);
        }
    }
    return path.size == 0;
}

static const char *method_name(enum evhttp_cmd_type method) {
    switch (method) {
    case EVHTTP_REQ_GET:
        return "GET";
    case EVHTTP_REQ_POST:
        return "POST";
    case EVHTTP_REQ_PUT:
        return "PUT";
    case EVHTTP_REQ_PATCH:
        return "PATCH";
    case EVHTTP_REQ_DELETE:
        return "DELETE";
    default:
        return "";
    }
}

/* Responds with 405 if the path is a route's under another method. */
static status_t refuse_path(exchange_t *exchange, slice_t path, failure_t *err) {
    const char *allowed = "";
    for (const route_t *route = ROUTES; route < ROUTES + ROUTE_COUNT; route++) {
        if (path_matches(route, path, NULL, NULL)) {
            allowed = arena_printf(&exchange->arena, "%s%s%s", allowed, *allowed ? ", " : "",
                                   route->method)
                          .data;
        }
    }
    if (!*allowed) {
        return failure_set(err, STATUS_NOT_FOUND, "there is no route %.*s; see /openapi.json",
                           SLICE_ARGS(path));
    }
    failure_format(err, STATUS_INVALID, "%.*s takes only %s", SLICE_ARGS(path), allowed);
    value_t response = error_response(err, &exchange->arena);
    exchange_set_header(exchange, "Allow", allowed);
    exchange_send_json(exchange, HTTP_BADMETHOD, &response);
    return STATUS_OK;
}

static status_t check_utf8(slice_t text, const char *what, failure_t *err) {
    return u8_check((const uint8_t *)text.data, text.size)
               ? failure_set(err, STATUS_INVALID, "%s is not UTF-8", what)
               : STATUS_OK;
}

static status_t percent_decode(slice_t *text, bool in_query, arena_t *arena, failure_t *err) {
    const char *encoded = arena_copy(arena, *text).data;
    for (const char *at = encoded; (at = strchr(at, '%')); at++) {
        if (!isxdigit((uint8_t)at[1]) || !isxdigit((uint8_t)at[2])) {
            return failure_set(err, STATUS_INVALID,
                               "\"%.*s\" has a %% without two hex digits; a %% itself is %%25",
                               SLICE_ARGS(*text));
        }
    }
    size_t size = 0;
    char *decoded = evhttp_uridecode(encoded, in_query, &size);
    *text = arena_copy(arena, (slice_t){decoded, size});
    free(decoded);
    return check_utf8(*text, in_query ? "the query" : "the path", err);
}

static status_t read_path(exchange_t *exchange, failure_t *err) {
    value_t *path = &exchange->path;
    for (size_t i = 0; i < path->count; i++) {
        TRY(percent_decode(&path->members[i].value.text, false, &exchange->arena, err));
    }
    exchange->collection = value_get_text(path, "c");
    return value_get(path, "c") ? collection_check_name(exchange->collection, err) : STATUS_OK;
}

static status_t convert(value_t *value, value_kind_t kind, slice_t name, failure_t *err) {
    slice_t text = value->text;
    int64_t number;
    if (kind == VALUE_INT && number_parse_int(text, &number)) {
        *value = value_int(number);
    } else if (kind == VALUE_BOOL && (slice_is(text, "true") || slice_is(text, "false"))) {
        *value = value_bool(slice_is(text, "true"));
    } else if (kind != VALUE_TEXT) {
        return failure_set(err, STATUS_INVALID, "the parameter %.*s must be %s, not \"%.*s\"",
                           SLICE_ARGS(name), kind == VALUE_INT ? "a whole number" : "true or false",
                           SLICE_ARGS(text));
    }
    return STATUS_OK;
}

static status_t add_parameter(exchange_t *exchange, slice_t name, value_t value, failure_t *err) {
#define PARAMETER_ENTRY(code, key, name, kind) {name, kind},
    static const struct {
        const char *name;
        value_kind_t kind;
    } known[] = {PARAMETERS(PARAMETER_ENTRY)};
    if (value_member(&exchange->query, name)) {
        return failure_set(err, STATUS_INVALID, "the parameter %.*s comes twice", SLICE_ARGS(name));
    }
    for (size_t i = 0; i < PARAMETER_COUNT; i++) {
        if (exchange->route->parameters >> i & 1 && slice_is(name, known[i].name)) {
            TRY(convert(&value, known[i].kind, name, err));
            value_add_member(&exchange->query, name, value, &exchange->arena);
            return STATUS_OK;
        }
    }
    return failure_set(err, STATUS_INVALID, "%s %s has no parameter \"%.*s\"",
                       exchange->route->method, exchange->route->path, SLICE_ARGS(name));
}

static status_t read_query(exchange_t *exchange, failure_t *err) {
    arena_t *arena = &exchange->arena;
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(exchange->request));
    exchange->query = value_object();
    for (slice_t rest = slice_of(query ? query : ""); rest.size; rest = skip_separator(rest)) {
        slice_t text = take_until(&rest, '&');
        slice_t name = take_until(&text, '=');
        text = skip_separator(text);
        TRY(percent_decode(&name, true, arena, err));
        TRY(percent_decode(&text, true, arena, err));
        TRY(add_parameter(exchange, name, value_text(text), err));
    }
    const char *key = exchange_header(exchange, "Idempotency-Key");
    if (key && exchange->route->parameters & TAKES(IF_VERSION)) {
        if (!*key) {
            return failure_set(err, STATUS_INVALID, "the Idempotency-Key is empty");
        }
        TRY(check_utf8(slice_of(key), "the Idempotency-Key", err));
        value_add(&exchange->query, "idempotency_key", value_text(slice_of(key)), arena);
    }
    return STATUS_OK;
}

static status_t read_body(exchange_t *exchange, failure_t *err) {
    const route_t *route = exchange->route;
    if (route->request_types) {
        return STATUS_OK;
    }
    slice_t text = exchange_bytes(exchange);
    exchange->body = value_object();
    if (text.size && json_parse(&exchange->body, text, &exchange->arena, err)) {
        return failure_wrap(err, "the body");
    }
    if (exchange->body.kind == VALUE_NULL) {
        exchange->body = value_object();
    }
    if (exchange->body.kind != VALUE_OBJECT) {
        return failure_set(err, STATUS_INVALID, "the body must be an object, not %s",
                           value_kind_name(exchange->body.kind));
    }
    return route->request || !exchange->body.count
               ? STATUS_OK
               : failure_set(err, STATUS_INVALID, "%s %s takes no body", route->method,
                             route->path);
}

static status_t authorize(const exchange_t *exchange, failure_t *err) {
    const grant_t *grant = &exchange->grant;
    access_t access = exchange->route->access;
    if (access == ACCESS_ADMIN && (grant->read_only || grant->collections_count)) {
        return failure_set(err, STATUS_FORBIDDEN, "this needs a token with no limits");
    }
    if (access == ACCESS_WRITE && grant->read_only) {
        return failure_set(err, STATUS_FORBIDDEN, "the token is read-only");
    }
    return exchange->collection.size ? grant_require(grant, exchange->collection, err) : STATUS_OK;
}

static status_t admit(exchange_t *exchange, failure_t *err) {
    connection_trust(exchange->connection);
    TRY(read_path(exchange, err));
    TRY(authorize(exchange, err));
    TRY(read_query(exchange, err));
    TRY(read_body(exchange, err));
    return exchange->route->handler(exchange, err);
}

static status_t admit_if_found(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    TRY(token_found(&exchange->grant, answer, &exchange->presented, &exchange->arena, err));
    return admit(exchange, err);
}

/* Only a request's first question is ever refused, so that an export is not cut half way. */
static status_t check_room(const server_t *server, failure_t *err) {
    return server->awaiting.count < server->limits.queries
               ? STATUS_OK
               : failure_set(err, STATUS_OVERLOADED,
                             "%" PRIu32 " requests await their answers, which is the limit",
                             server->limits.queries);
}

static status_t authenticate(exchange_t *exchange, failure_t *err) {
    const char *header = exchange_header(exchange, "Authorization");
    slice_t rest = slice_of(header ? header : "");
    if (!slice_is_any_case(take_until(&rest, ' '), "Bearer")) {
        return failure_set(err, STATUS_UNAUTHORIZED,
                           "the request needs the header \"Authorization: Bearer TOKEN\"");
    }
    slice_t token = slice_trim(rest);
    exchange->presented = token_hash(token);
    bool is_admin = token_hash_is(&exchange->presented, slice_of(exchange->server->admin.text));
    if (!is_admin && !slice_starts_with(token, SLICE(TOKEN_PREFIX))) {
        return token_refuse(err);
    }
    TRY(check_room(exchange->server, err));
    if (is_admin) {
        return admit(exchange, err);
    }
    message_t request;
    token_find(&request, &exchange->presented, &exchange->arena);
    return exchange_ask(exchange, &request, admit_if_found, err);
}

static status_t begin(exchange_t *exchange, failure_t *err) {
    if (connection_is_excess(exchange->connection)) {
        return failure_set(err, STATUS_OVERLOADED,
                           "%" PRIu32 " connections are open, which is the limit",
                           exchange->server->limits.connections);
    }
    const char *method = method_name(evhttp_request_get_command(exchange->request));
    const char *given = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(exchange->request));
    slice_t path = slice_of(given ? given : "");
    for (const route_t *route = ROUTES; route < ROUTES + ROUTE_COUNT; route++) {
        exchange->path = value_object();
        if (strcmp(method, route->method) == 0 &&
            path_matches(route, path, &exchange->path, &exchange->arena)) {
            exchange->route = route;
            return (route->access == ACCESS_OPEN ? route->handler : authenticate)(exchange, err);
        }
    }
    return refuse_path(exchange, path, err);
}

void routes_dispatch(struct evhttp_request *request, void *context) {
    exchange_t *exchange = exchange_new(context, request);
    failure_t failure;
    exchange_settle(exchange, begin(exchange, &failure) ? &failure : NULL);
}
