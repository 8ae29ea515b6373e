/* The routes that change nothing, and those that only pass a question on. */
#include "actors/gateway/exchange.h"
#include "actors/gateway/metrics.h"
#include "core/base/options.h"
#include "proto/api/request.h"

static status_t respond(exchange_t *exchange, value_t body) {
    exchange_send_json(exchange, HTTP_OK, &body);
    return STATUS_OK;
}

status_t handle_question(exchange_t *exchange, failure_t *err) {
    return exchange_inquire(exchange, exchange->route->question, exchange->body, exchange_relay,
                            err);
}

status_t handle_suggest(exchange_t *exchange, failure_t *err) {
    options_t options = options_of(&exchange->body, "the request");
    value_t layers = options_texts(&options, "layers");
    for (size_t i = 0; i < layers.count; i++) {
        TRY(grant_require(&exchange->grant, layers.items[i].text, err));
    }
    return handle_question(exchange, err);
}

status_t handle_health(exchange_t *exchange, failure_t *err) {
    (void)err;
    return respond(exchange, value_with("ok", value_bool(true), &exchange->arena));
}

/* This node, in an answer to `nodes`. */
static const value_t *own_node(const value_t *fleet) {
    const value_t *nodes = value_get(fleet, "nodes");
    for (size_t i = 0; i < nodes->count; i++) {
        if (slice_equal(value_get_text(&nodes->items[i], "name"), value_get_text(fleet, "node"))) {
            return &nodes->items[i];
        }
    }
    return NULL;
}

static slice_t why_not_ready(const exchange_t *exchange, const answer_t *answer) {
    if (exchange->server->draining) {
        return SLICE("it is stopping");
    }
    if (answer->failure.code) {
        return slice_of(answer->failure.message);
    }
    const value_t *node = own_node(&answer->body);
    const value_t *alerts = value_get(node, "alerts");
    slice_t cause = value_get_text(node, "cause");
    for (size_t i = 0; !cause.size && alerts && i < alerts->count; i++) {
        slice_t task = value_get_text(&alerts->items[i], "task");
        if (slice_is(task, "disk") || slice_is(task, "store")) {
            cause = value_get_text(&alerts->items[i], "message");
        }
    }
    return cause.size ? cause : SLICE("it is catching up");
}

/* The cause may name nodes and files, so only the admin learns it. */
static status_t tell_readiness(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    if (!exchange->server->draining && !answer->failure.code &&
        value_get(&answer->body, "ready")->flag) {
        return handle_health(exchange, err);
    }
    slice_t cause = exchange->admitted
                        ? why_not_ready(exchange, answer)
                        : SLICE("the admin's token, `tutti status` or the node's log shows why");
    return failure_set(err, STATUS_UNAVAILABLE, "the node is not ready: %.*s", (int)cause.size,
                       cause.data);
}

status_t handle_readiness(exchange_t *exchange, failure_t *err) {
    return exchange_inquire(exchange, MESSAGE_nodes, (value_t){0}, tell_readiness, err);
}

status_t handle_openapi(exchange_t *exchange, failure_t *err) {
    (void)err;
    buffer_t text = {0};
    buffer_append_slice(&text, buffer_slice(&exchange->server->openapi));
    exchange_send(exchange, HTTP_OK, "application/json", &text);
    return STATUS_OK;
}

/* Of an array of names or of outlines, or an object by name. */
static void keep_reachable(value_t *collections, const grant_t *grant) {
    size_t kept = 0;
    for (size_t i = 0; i < collections->count; i++) {
        if (collections->kind == VALUE_OBJECT) {
            collections->members[kept] = collections->members[i];
            kept += grant_reaches(grant, collections->members[kept].key);
        } else {
            value_t item = collections->items[kept] = collections->items[i];
            kept += grant_reaches(grant, item.kind == VALUE_TEXT ? item.text
                                                                 : value_get_text(&item, "name"));
        }
    }
    collections->count = kept;
}

/* A status or an overview, without the collections that the token does not reach. A token that
 * is limited to collections sees no alerts, whose messages may name any file. */
static status_t narrow(value_t *out, exchange_t *exchange, const answer_t *answer, failure_t *err) {
    TRY(answer_check(answer, err));
    *out = value_clone(&answer->body, &exchange->arena);
    if (value_get(out, "collections")) {
        keep_reachable((value_t *)value_get(out, "collections"), &exchange->grant);
    }
    const value_t *nodes = value_get(out, "nodes");
    for (size_t i = 0; i < nodes->count; i++) {
        keep_reachable((value_t *)value_get(&nodes->items[i], "shards"), &exchange->grant);
        value_t *alerts = (value_t *)value_get(&nodes->items[i], "alerts");
        if (alerts && exchange->grant.collections_count) {
            alerts->count = 0;
        }
    }
    return STATUS_OK;
}

/* `kept` has the server's own metrics, and `overview` is NULL if the store is of no use. */
static status_t send_metrics(exchange_t *exchange, const value_t *overview) {
    buffer_t text = {0};
    metrics_append_database(&text, overview);
    buffer_append_slice(&text, exchange->kept.text);
    exchange_send(exchange, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", &text);
    return STATUS_OK;
}

static status_t tell_metrics(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    value_t overview;
    return send_metrics(exchange, narrow(&overview, exchange, answer, err) ? NULL : &overview);
}

static void keep_text(exchange_t *exchange, buffer_t *text) {
    exchange->kept = value_text(arena_copy(&exchange->arena, buffer_slice(text)));
    buffer_free(text);
}

static status_t ask_overview(exchange_t *exchange, failure_t *err) {
    value_t body = value_with("allow_stale", value_bool(true), &exchange->arena);
    return exchange_inquire(exchange, MESSAGE_overview, body, tell_metrics, err);
}

static status_t add_node_metrics(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    if (answer->failure.code) {
        return send_metrics(exchange, NULL);
    }
    buffer_t text = {0};
    metrics_append_nodes(&text, value_get(&answer->body, "nodes"));
    buffer_append_slice(&text, exchange->kept.text);
    keep_text(exchange, &text);
    return ask_overview(exchange, err);
}

/* Metrics matter most on a node that is cut off or cannot use its store, so each part is given
 * whether or not the next can be had. This step has no body, and so runs on the loop. */
status_t handle_metrics(exchange_t *exchange, failure_t *err) {
    if (exchange->grant.collections_count) {
        return ask_overview(exchange, err);
    }
    buffer_t text = {0};
    metrics_append_server(&text, exchange->server);
    keep_text(exchange, &text);
    return exchange_inquire(exchange, MESSAGE_nodes, (value_t){0}, add_node_metrics, err);
}

static void add_sum(value_t *overview, const char *key, arena_t *arena) {
    const value_t *collections = value_get(overview, "collections");
    int64_t sum = 0;
    for (size_t i = 0; i < collections->count; i++) {
        sum += value_get(&collections->items[i], key)->integer;
    }
    value_add(overview, key, value_int(sum), arena);
}

static status_t tell_status(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    value_t overview;
    TRY(narrow(&overview, exchange, answer, err));
    add_sum(&overview, "documents", &exchange->arena);
    add_sum(&overview, "shards", &exchange->arena);
    return respond(exchange, overview);
}

status_t handle_status(exchange_t *exchange, failure_t *err) {
    return exchange_inquire(exchange, MESSAGE_overview, (value_t){0}, tell_status, err);
}

static status_t tell_narrowed(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    value_t status;
    TRY(narrow(&status, exchange, answer, err));
    return respond(exchange, status);
}

status_t handle_nodes(exchange_t *exchange, failure_t *err) {
    return exchange_inquire(exchange, MESSAGE_nodes, (value_t){0}, tell_narrowed, err);
}

static status_t tell_collections(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    value_t overview;
    TRY(narrow(&overview, exchange, answer, err));
    value_t listing = value_with("version", *value_get(&overview, "version"), &exchange->arena);
    value_add(&listing, "collections", *value_get(&overview, "collections"), &exchange->arena);
    return respond(exchange, listing);
}

status_t handle_collections(exchange_t *exchange, failure_t *err) {
    return exchange_inquire(exchange, MESSAGE_overview, (value_t){0}, tell_collections, err);
}

status_t handle_collection(exchange_t *exchange, failure_t *err) {
    return exchange_inquire(exchange, MESSAGE_status, (value_t){0}, tell_narrowed, err);
}

static status_t tell_document(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    TRY(answer_check(answer, err));
    slice_t document = packed_first_document(exchange->packed);
    if (!document.size) {
        return failure_set(err, STATUS_NOT_FOUND, "there is no document \"%.*s\"",
                           SLICE_ARGS(value_get_text(&exchange->path, "id")));
    }
    exchange_set_version(exchange);
    exchange_add_line(exchange, document);
    exchange_send_lines(exchange, "application/json", NULL);
    return STATUS_OK;
}

status_t handle_document(exchange_t *exchange, failure_t *err) {
    return exchange_get_document(exchange, tell_document, err);
}

static status_t tell_damage(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    if (answer->failure.code != STATUS_CORRUPT || answer->body.kind == VALUE_NULL) {
        return exchange_relay(exchange, answer, err);
    }
    value_t response = error_response(&answer->failure, &exchange->arena);
    value_add(&response, "report", answer->body, &exchange->arena);
    exchange_send_json(exchange, http_status_of(STATUS_CORRUPT), &response);
    return STATUS_OK;
}

/* A scan may queue and run for long. So it holds no memory for its body meanwhile, and names its
 * token, whose revocation ends it. */
status_t handle_verify(exchange_t *exchange, failure_t *err) {
    options_t options = options_of(&exchange->body, "the request");
    TRY(options_finish(&options, err));
    slice_t token = exchange->grant.id;
    value_t body =
        token.size ? value_with("token", value_text(token), &exchange->arena) : (value_t){0};
    TRY(exchange_inquire(exchange, MESSAGE_verify, body, tell_damage, err));
    exchange->keeps_request = false;
    return STATUS_OK;
}
