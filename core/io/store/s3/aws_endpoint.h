/* Where requests to S3 and STS go, by the settings and rules of AWS's SDKs. */
#pragma once

#include "core/io/store/s3/aws_profile.h"

/* The settings of one service. */
typedef struct {
    const char *region;  /* us-east-1, unless another is set */
    const char *url;     /* in place of AWS's own, with no slash at its end; or NULL */
    const char *ca_file; /* the only certificates to trust, or NULL */
    bool fips;
    bool dualstack;
    /* S3's alone. */
    bool accelerated;
    bool bucket_in_host;
} aws_endpoint_t;

/* Settings that are malformed, or cannot be honoured together, are `invalid`. */
MUST_CHECK status_t aws_s3_endpoint(aws_endpoint_t *out, const aws_profile_t *profile,
                                    const char *bucket, arena_t *arena, failure_t *err);
MUST_CHECK status_t aws_sts_endpoint(aws_endpoint_t *out, const aws_profile_t *profile,
                                     arena_t *arena, failure_t *err);

/* Neither has a slash at its end. */
const char *aws_bucket_url(const aws_endpoint_t *endpoint, const char *bucket, arena_t *arena);
const char *aws_sts_url(const aws_endpoint_t *endpoint, arena_t *arena);

/* Such as amazonaws.com. */
const char *aws_domain(const char *region);
