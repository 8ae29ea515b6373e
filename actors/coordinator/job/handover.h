/* Passes a read from a node's light-lane coordinator to its heavy-lane coordinator. */
#pragma once

#include "actors/coordinator/job/job.h"

/* The request's body may be a value_packed. */
void handover_send(const job_context_t *context, const message_t *request, size_class_t size,
                   int64_t started_ns, outbox_t *outbox);

/* The request as its client sent it. It borrows from the handover. */
message_t handover_request(const message_t *handover);

/* The `timeout_ms` of a request that has not been parsed yet, or the default. */
int64_t handover_timeout_ms(const value_t *body);

/* `limit` if a request's body has too many values for a server to decode. */
MUST_CHECK status_t handover_check_values(slice_t packed, failure_t *err);
