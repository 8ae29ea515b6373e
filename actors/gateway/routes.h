/* The one table of routes, which yields both the dispatch and /openapi.json. */
#pragma once

#include "actors/gateway/server.h"

typedef enum { ACCESS_OPEN, ACCESS_READ, ACCESS_WRITE, ACCESS_ADMIN } access_t;

/* Each query parameter: its name in the code, its key in openapi_frame.json, its name, its kind. */
#define PARAMETERS(P)                                    \
    P(IF_VERSION, "if_version", "if_version", VALUE_INT) \
    P(FILTER, "filter", "filter", VALUE_TEXT)            \
    P(ID, "id_field", "id", VALUE_TEXT)                  \
    P(SHARDS, "shards", "shards", VALUE_INT)             \
    P(KEEP_LAST, "keep_last", "keep_last", VALUE_BOOL)   \
    P(REPLACE, "replace", "replace", VALUE_BOOL)         \
    P(ENCODING, "encoding", "encoding", VALUE_TEXT)

#define PARAMETER_CODE(code, key, name, kind) PARAMETER_##code,
enum { PARAMETERS(PARAMETER_CODE) PARAMETER_COUNT };
#define TAKES(code) (1U << PARAMETER_##code)

/* A step of an exchange. A route's is the first once the request has been admitted and parsed. */
typedef status_t handler_fn(exchange_t *exchange, failure_t *err);

typedef struct {
    const char *method;
    const char *path; /* "{name}" is one segment, but "{id}" is all the rest */
    access_t access;
    handler_fn *handler;
    const char *name; /* of the operation */
    const char *summary;
    /* The names of schemas in openapi_frame.json. A route with no `request` takes no body. */
    const char *request;
    const char *response;
    /* Media types, with spaces between; NULL is JSON alone, which the handler finds parsed. */
    const char *request_types;
    const char *response_types;
    const char *const *packed_keys; /* of its body, as in json_options_t */
    uint16_t parameters;     /* a route that takes `if_version` also takes an Idempotency-Key */
    bool has_entity_tag;     /* its handler calls exchange_set_version */
    message_type_t question; /* for handle_question */
} route_t;

extern const route_t ROUTES[];
extern const size_t ROUTE_COUNT;

static inline bool route_is_get(const route_t *route) {
    return strcmp(route->method, "GET") == 0;
}

/* Whether it changes nothing, so that its questions may be repeated or cut short. */
static inline bool route_only_reads(const route_t *route) {
    return route->access <= ACCESS_READ || route_is_get(route);
}

MUST_CHECK status_t openapi_append(buffer_t *out, failure_t *err);

/* reads.c */
handler_fn handle_question, handle_suggest, handle_health, handle_readiness, handle_openapi,
    handle_metrics, handle_status, handle_nodes, handle_collections, handle_collection,
    handle_document, handle_verify;
/* console.c */
handler_fn handle_console;
/* export.c */
handler_fn handle_export;
/* writes.c */
handler_fn handle_declare, handle_drop, handle_write, handle_patch, handle_delete, handle_load,
    handle_upload, handle_part, handle_commit, handle_abort, handle_maintenance;
/* token_routes.c */
handler_fn handle_new_token, handle_tokens, handle_revoke;
