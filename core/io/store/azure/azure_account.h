/* An Azure storage account: its endpoint, and the signing of requests. No error holds a secret. */
#pragma once

#include "core/io/http/http.h"

typedef struct {
    const char *name;
    const char *endpoint; /* of the blob service, with no slash at its end */
    slice_t key;          /* decoded; empty where there is a `signature` */
    slice_t signature;    /* a shared access signature, which is a URL's query */
} azure_account_t;

/* From the environment. Settings that are missing or faulty are `invalid`. */
MUST_CHECK status_t azure_account_find(azure_account_t *out, arena_t *arena, failure_t *err);

/* A `sign` for http_request_t, whose context is the account. The names of the request's x-ms-
 * headers must be in lower case, and each parameter must have one value. */
MUST_CHECK status_t azure_account_sign(void *context, http_request_t *request, arena_t *arena,
                                       failure_t *err);
