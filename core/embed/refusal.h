/* Why an embedding service refused a request. The services share OpenAI's request and reply, but
 * each has its own statuses and words for an error. */
#pragma once

#include "core/io/http/http.h"

typedef enum {
    REFUSAL_OTHER,
    REFUSAL_KEY,      /* it is missing or wrong, or may not use the model */
    REFUSAL_TOO_LONG, /* a text is, or all of them together */
    REFUSAL_RATE,     /* waiting helps */
    REFUSAL_QUOTA,    /* money or a day's allowance is used up, and waiting does not help */
} refusal_kind_t;

typedef struct {
    refusal_kind_t kind;
    slice_t reason; /* the service's own words, which may be empty, or quote a secret */
} refusal_t;

refusal_t refusal_of(const http_response_t *response, arena_t *arena);
