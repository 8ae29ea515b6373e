/* Sends signed requests to one S3 bucket, in whichever region it is. Any thread may use one. */
#pragma once

#include "core/io/http/http.h"

typedef struct s3_client s3_client_t;

typedef struct {
    const char *method;
    const char *key;   /* NULL for the bucket itself */
    const char *query; /* NULL, or canonical as aws_sign needs it */
    const char *stamp; /* NULL, or that of the object being made */
    bool create_only;
    http_payload_t body;
    const int *download;
} s3_call_t;

MUST_CHECK status_t s3_client_open(s3_client_t **out, const char *bucket, failure_t *err);
void s3_client_destroy(s3_client_t **client);

/* The bucket and its server, for messages. */
const char *s3_client_address(const s3_client_t *client);

/* Any answer but a success is a failure. `out` has the answer even so, or else the status 0. */
MUST_CHECK status_t s3_send(s3_client_t *client, const s3_call_t *call, http_response_t *out,
                            arena_t *arena, failure_t *err);
