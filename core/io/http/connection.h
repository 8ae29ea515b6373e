/* One try at an HTTP request, by libcurl. One thread at a time may use a line. */
#pragma once

#include "core/io/http/http.h"

/* Keeps its connections open from one request to the next. */
typedef struct line line_t;

/* Loads libcurl, the first time. */
MUST_CHECK status_t line_open(line_t **out, failure_t *err);
void line_destroy(line_t **line);

/* Gives up after `patience_s` seconds without progress. The failure is `unavailable` if another try
 * might do better. */
MUST_CHECK status_t line_transfer(line_t *line, const http_request_t *request, long patience_s,
                                  http_response_t *out, arena_t *arena, failure_t *err);
