/* A tutti server as its client sees it: where it is, and one request to it with its retries. */
#pragma once

#include "clients/remote/shapes.h"
#include "core/io/http/connection.h"

/* Immutable, so threads may share it. */
typedef struct {
    const char *url; /* with no slash at its end */
    const char *authorization;
    const char *ca_file; /* TUTTI_CA, or NULL */
} remote_server_t;

/* Reads TUTTI_TOKEN and TUTTI_CA, and makes no connection. Plain HTTP to anything but loopback is
 * `invalid`. */
MUST_CHECK status_t server_locate(remote_server_t *out, const char *location, arena_t *arena,
                                  failure_t *err);

typedef enum {
    EFFECT_NONE,  /* on documents, so it may be sent again */
    EFFECT_KEYED, /* a write that the server applies once, however often it comes */
    EFFECT_ONCE,  /* any other write, which is never sent again */
} effect_t;

typedef struct {
    const char *method;
    const char *path;
    slice_t body;
    bool is_binary; /* otherwise the body is JSON */
    effect_t effect;
    int64_t work_ms; /* how long the server may be silent while it works */
    const shape_t *shape;
} remote_call_t;

/* A refusal is the server's own failure, and `answer` is then the report that came with it, or
 * null. A write whose answer was lost is `incomplete`. */
MUST_CHECK status_t server_exchange(const remote_server_t *server, http_connection_t *connection,
                                    const remote_call_t *exchange, value_t *answer, arena_t *arena,
                                    failure_t *err);

/* "/v1/collections/NAME/ACTION", for a name that has been checked. */
const char *server_path(slice_t collection, const char *action, arena_t *arena);
/* Nothing for null. */
slice_t server_body(const value_t *body, arena_t *arena);
