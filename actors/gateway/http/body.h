/* The body of an HTTP/1 request: its framing by a length or by chunks, and its content coding. */
#pragma once

#include "actors/gateway/http/head.h"

typedef struct {
    buffer_t bytes;
    enum { BODY_DONE, BODY_DATA, BODY_CHUNK_SIZE, BODY_CHUNK_END, BODY_TRAILER } state;
    bool chunked;
    uint64_t left; /* of the chunk, or of the whole body */
    buffer_t line;
    size_t trailer_bytes;
} http_body_t;

http_body_t http_body_of(const http_head_t *head);
void http_body_free(http_body_t *body);

/* Consumes `input` until it is empty, the body has ended, or the body is known to exceed `most`
 * bytes. Chunk extensions and trailers are checked and dropped. */
MUST_CHECK status_t http_body_feed(http_body_t *body, slice_t *input, size_t most, failure_t *err);

static inline bool http_body_exceeds(const http_body_t *body, size_t most) {
    return body->bytes.size > most || body->left > most - body->bytes.size;
}

#define CONTENT_CODINGS "gzip, deflate, zstd"

typedef enum { CODING_NONE, CODING_GZIP, CODING_DEFLATE, CODING_ZSTD } content_coding_t;

/* Parses a Content-Encoding, which may be NULL. False if it is not one of CONTENT_CODINGS. */
bool content_coding_parse(content_coding_t *coding, const char *field);
/* Decompresses in place. A result of over `most` bytes is `limit`, and changes nothing. */
MUST_CHECK status_t content_decode(buffer_t *bytes, content_coding_t coding, size_t most,
                                   failure_t *err);
