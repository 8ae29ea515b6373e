/* Passing a read from a node's first coordinator to that of its heavy lane. */
#pragma once

#include "actors/coordinator/job.h"

/* The request's body may be a value_packed. */
void handover_send(const desk_t *desk, const message_t *request, size_class_t size,
                   int64_t started_ns, outbox_t *outbox);

/* The request as its client sent it. It borrows from the handover. */
message_t handover_request(const message_t *handover);

/* The `timeout_ms` of a request that is yet to be parsed, or the default. */
int64_t handover_timeout_ms(const value_t *body);

/* Decodes a request's body, unless it has too many values. */
MUST_CHECK status_t handover_unpack(value_t *body, slice_t packed, arena_t *arena, failure_t *err);
