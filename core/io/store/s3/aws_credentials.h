/* Finds AWS credentials where AWS's own tools look for them, in the same order. */
#pragma once

#include "core/io/http/http.h"
#include "core/io/store/s3/aws_profile.h"

typedef struct {
    const char *id;
    const char *secret;
    const char *token;  /* NULL unless the key is a temporary one */
    int64_t expires_ns; /* since 1970; 0 for never */
} aws_key_t;

/* From the first source that is set up. If that one fails, no other is tried. */
MUST_CHECK status_t aws_find_key(aws_key_t *out, const aws_profile_t *profile, http_t *http,
                                 arena_t *arena, failure_t *err);

/* Whether a container's token may be sent there: over TLS, to loopback, or to AWS's own agents. */
bool aws_trusts_container_url(const char *url);
