/* An operation's handler is the first step of its exchange once the request has been admitted and
 * its body parsed. Most operations need none of their own: handle_call sends their message, and
 * responds with the answer. */
#pragma once

#include "actors/gateway/server/exchange.h"

/* The first step of every exchange, which leads from the request's head to its handler. */
handler_fn dispatch_request;

handler_fn handle_call, handle_console, handle_export;

/* The handlers of reads.c and writes.c, by operation. Any other entry is NULL. */
extern handler_fn *const READ_HANDLERS[OPERATION_COUNT], *const WRITE_HANDLERS[OPERATION_COUNT];

/* Makes the message of an operation, with the exchange's collection, token and conditions. */
MUST_CHECK status_t exchange_compose(message_t *out, exchange_t *exchange,
                                     const operation_t *operation, value_t body, failure_t *err);
/* `invalid` if the body has a key that the query or a header gives too. */
MUST_CHECK status_t exchange_check_repeats(const exchange_t *exchange, const value_t *body,
                                           failure_t *err);

MUST_CHECK status_t openapi_append(buffer_t *out, failure_t *err);
