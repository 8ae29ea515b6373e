/* The access log and the slow-query log, as JSON Lines. docs/http.md has their keys. */
#pragma once

#include "actors/gateway/server/exchange.h"

enum {
    LIMIT_LOGGED_TEXT_BYTES = 1024,
    LIMIT_ANONYMOUS_LINES = 100, /* a second, of requests with no valid token */
};

typedef struct request_log request_log_t;

/* `out` is left alone if the options ask for neither log. */
MUST_CHECK status_t request_log_open(request_log_t **out, const gateway_logs_t *options,
                                     failure_t *err);
void request_log_destroy(request_log_t **log);

/* Keeps the start of a body for the slow-query log. Any thread may call it; `log` may be NULL. */
void request_log_keep_excerpt(const request_log_t *log, exchange_t *exchange);
/* Logs an exchange that has ended. */
void request_log_add(request_log_t *log, exchange_t *exchange, int64_t now_ns);
/* How many lines have been lost. */
uint64_t request_log_dropped(const request_log_t *log);
