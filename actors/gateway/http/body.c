#include "actors/gateway/http/body.h"

#define ZLIB_CONST
#include <ctype.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "core/base/limits.h"

enum { LONGEST_LINE = 8192 }; /* of a chunk's size and extensions, or of a trailer */

http_body_t http_body_of(const http_head_t *head) {
    return (http_body_t){.state = head->chunked  ? BODY_CHUNK_SIZE
                                  : head->length ? BODY_DATA
                                                 : BODY_DONE,
                         .chunked = head->chunked,
                         .left = head->length};
}

void http_body_free(http_body_t *body) {
    buffer_free(&body->bytes);
    buffer_free(&body->line);
}

static bool read_chunk_size(http_body_t *body, slice_t line) {
    size_t digits = 0;
    for (; digits < line.size && isxdigit((uint8_t)line.data[digits]); digits++) {
        int letter = line.data[digits] | 0x20;
        uint64_t digit = (uint64_t)(letter <= '9' ? letter - '0' : letter - 'a' + 10);
        body->left = body->left >> 60 ? UINT64_MAX : body->left << 4 | digit;
    }
    slice_t extensions = slice_trim(slice_from(line, digits));
    body->state = body->left ? BODY_DATA : BODY_TRAILER;
    return digits && http_text_is_valid(line) && (!extensions.size || extensions.data[0] == ';');
}

/* A bare line feed ends no line here, since proxies disagree on whether it does. */
static bool read_line(http_body_t *body, slice_t line) {
    if (line.size < 2 || line.data[line.size - 2] != '\r') {
        return false;
    }
    line.size -= 2;
    if (body->state == BODY_CHUNK_SIZE) {
        return read_chunk_size(body, line);
    }
    if (!line.size) {
        body->state = body->state == BODY_TRAILER ? BODY_DONE : BODY_CHUNK_SIZE;
        return true;
    }
    http_field_t trailer;
    body->trailer_bytes += line.size;
    return body->state == BODY_TRAILER && body->trailer_bytes <= LIMIT_HEADER_BYTES &&
           http_field_parse(&trailer, line);
}

static bool feed_line(http_body_t *body, slice_t *input) {
    const char *end = memchr(input->data, '\n', input->size);
    size_t size = end ? (size_t)(end - input->data) + 1 : input->size;
    if (body->line.size + size > LONGEST_LINE) {
        return false;
    }
    buffer_append(&body->line, input->data, size);
    *input = slice_from(*input, size);
    if (!end) {
        return true;
    }
    slice_t line = buffer_slice(&body->line);
    body->line.size = 0;
    return read_line(body, line);
}

static void feed_data(http_body_t *body, slice_t *input) {
    size_t size = MINIMUM(input->size, body->left);
    buffer_reserve(&body->bytes, body->left);
    buffer_append(&body->bytes, input->data, size);
    *input = slice_from(*input, size);
    body->left -= size;
    if (!body->left) {
        body->state = body->chunked ? BODY_CHUNK_END : BODY_DONE;
    }
}

status_t http_body_feed(http_body_t *body, slice_t *input, size_t most, failure_t *err) {
    while (input->size && body->state != BODY_DONE && !http_body_exceeds(body, most)) {
        if (body->state == BODY_DATA) {
            feed_data(body, input);
        } else if (!feed_line(body, input)) {
            return failure_set(err, STATUS_INVALID,
                               "the body's chunks or trailers are malformed or too long, after "
                               "%zu bytes of data",
                               body->bytes.size);
        }
    }
    return STATUS_OK;
}

bool content_coding_parse(content_coding_t *coding, const char *field) {
    *coding = CODING_NONE;
    for (slice_t list = slice_of(field ? field : ""), name; (name = http_list_take(&list)).size;) {
        if (slice_is_any_case(name, "identity")) {
            continue;
        }
        if (*coding) {
            return false;
        }
        if (slice_is_any_case(name, "gzip") || slice_is_any_case(name, "x-gzip")) {
            *coding = CODING_GZIP;
        } else if (slice_is_any_case(name, "deflate")) {
            *coding = CODING_DEFLATE;
        } else if (slice_is_any_case(name, "zstd")) {
            *coding = CODING_ZSTD;
        } else {
            return false;
        }
    }
    return true;
}

/* Both decoders fill at most the capacity of `out`, and return an error message or NULL. */

static const char *decode_zlib(buffer_t *out, slice_t in, bool is_gzip) {
    enum { GZIP_WRAPPER = 16 };
    z_stream stream = {.next_in = (const Bytef *)in.data,
                       .avail_in = (uInt)in.size,
                       .next_out = (Bytef *)out->data,
                       .avail_out = (uInt)out->capacity};
    if (inflateInit2(&stream, MAX_WBITS + (is_gzip ? GZIP_WRAPPER : 0)) != Z_OK) {
        abort(); /* memory is exhausted */
    }
    int result;
    while ((result = inflate(&stream, Z_FINISH)) == Z_STREAM_END && stream.avail_in) {
        inflateReset(&stream); /* one stream may follow another */
    }
    out->size = out->capacity - stream.avail_out;
    const char *problem = result == Z_STREAM_END ? NULL : stream.msg ? stream.msg : "it is cut off";
    inflateEnd(&stream);
    return problem;
}

static const char *decode_zstd(buffer_t *out, slice_t in) {
    size_t size = ZSTD_decompress(out->data, out->capacity, in.data, in.size);
    if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) {
        size = out->capacity;
    }
    out->size = ZSTD_isError(size) ? 0 : size;
    return ZSTD_isError(size) ? ZSTD_getErrorName(size) : NULL;
}

status_t content_decode(buffer_t *bytes, content_coding_t coding, size_t most, failure_t *err) {
    if (!coding || !bytes->size) {
        return STATUS_OK;
    }
    buffer_t decoded = {0};
    buffer_reserve(&decoded, most + 1);
    const char *problem = coding == CODING_ZSTD
                              ? decode_zstd(&decoded, buffer_slice(bytes))
                              : decode_zlib(&decoded, buffer_slice(bytes), coding == CODING_GZIP);
    bool exceeds = decoded.size > most;
    if (exceeds || problem) {
        buffer_free(&decoded);
        return exceeds
                   ? failure_set(err, STATUS_LIMIT,
                                 "the body decompresses to more than the limit of %zu bytes", most)
                   : failure_set(err, STATUS_INVALID,
                                 "the body is not what its Content-Encoding says: %s", problem);
    }
    buffer_free(bytes);
    *bytes = decoded;
    return STATUS_OK;
}
