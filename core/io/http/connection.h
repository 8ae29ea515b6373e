/* One try at an HTTP request, by libcurl. One thread at a time may use a connection. */
#pragma once

#include "core/io/http/http.h"

/* Keeps its sockets open from one request to the next. */
typedef struct connection http_connection_t;

/* Loads libcurl, the first time. */
MUST_CHECK status_t http_connection_open(http_connection_t **out, failure_t *err);
void http_connection_destroy(http_connection_t **connection);

/* Gives up after `stall_timeout_s` seconds without progress. The failure is `unavailable` if
 * another try might do better. */
MUST_CHECK status_t http_connection_send(http_connection_t *connection,
                                         const http_request_t *request, long stall_timeout_s,
                                         http_response_t *out, arena_t *arena, failure_t *err);
