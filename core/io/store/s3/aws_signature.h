/* AWS Signature Version 4, as S3 takes it in headers. */
#pragma once

#include "core/io/store/s3/aws_credentials.h"

typedef struct {
    const char *sha256; /* in hex */
    const char *md5;    /* in base64; NULL where OpenSSL is set up without MD5 */
} aws_digests_t;

MUST_CHECK status_t aws_hash_body(const http_payload_t *body, aws_digests_t *out, arena_t *arena,
                                  failure_t *err);

/* Adds the headers that sign the request, and all of its headers. Its URL must be canonical: with a
 * path, escaped by http_escape, and with parameters in order that each have an equals sign. */
void aws_sign(http_request_t *request, const char *body_hash, const aws_key_t *key,
              const char *region, int64_t now_ns, arena_t *arena);
