/* If-Match and If-None-Match, as in section 13 of RFC 9110. An entity tag is a version of the
 * database in quotes, so a precondition on a write becomes its `if_version`.
 *
 * No resource has a date or ranges, so the other conditional headers are ignored, as the RFC asks.
 */
#pragma once

#include "actors/gateway/server/exchange.h"

/* For any method but GET and HEAD. It goes on with `step` unless the preconditions fail. */
MUST_CHECK status_t conditions_check_request(exchange_t *exchange, handler_fn *step,
                                             failure_t *err);
/* For those two, once a response is ready. It may change it to a 304, or set the failure. */
void conditions_check_response(exchange_t *exchange);
/* Makes a write's `conflict` a 412, if a precondition is its cause. */
void conditions_explain_failure(exchange_t *exchange);
