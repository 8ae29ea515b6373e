/* If-Match and If-None-Match, as in section 13 of RFC 9110. An entity tag is a database version in
 * quotes, so a precondition on a write becomes its `if_version`. No resource has a date or ranges,
 * so the other conditional headers are ignored, as the RFC asks. */
#pragma once

#include "actors/gateway/server/exchange.h"

/* Continues with `step` unless a precondition fails. GET and HEAD always pass here. */
MUST_CHECK status_t conditions_check_request(exchange_t *exchange, handler_fn *step,
                                             failure_t *err);
/* Checks a GET or HEAD once its response is ready. May change that to a 304, or set the failure. */
void conditions_check_response(exchange_t *exchange);
/* Makes a write's `conflict` a 412, if a precondition is its cause. */
void conditions_explain_failure(exchange_t *exchange);
