/* How long a response asks its client to wait. Each result is 0 if the response does not say. */
#pragma once

#include "core/io/http/http.h"

/* By `retry-after-ms`, or else by `Retry-After`: seconds, with or without a fraction, or a date. */
int64_t retry_after_ns(const http_response_t *response);

/* By OpenAI's `x-ratelimit-reset-*` headers: until the allowance that ran out is whole again. It
 * refills little by little, so a request may pass sooner. */
int64_t rate_limit_reset_ns(const http_response_t *response);
