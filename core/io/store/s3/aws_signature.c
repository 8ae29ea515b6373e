/* libcurl can sign too, but Debian 12's neither hashes a streamed body nor sorts the query. */
#include "core/io/store/s3/aws_signature.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <time.h>

#include "core/base/base64.h"
#include "core/base/buffer.h"
#include "core/base/cancel.h"
#include "core/base/hex.h"
#include "core/base/system.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

typedef struct {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
} sha256_t;

static const char *in_hex(sha256_t digest, arena_t *arena) {
    char *text = arena_alloc(arena, 2 * sizeof digest + 1, 1);
    hex_write(text, digest.bytes, sizeof digest.bytes);
    return text;
}

static const char *hash_of(slice_t bytes, arena_t *arena) {
    sha256_t digest;
    SHA256((const uint8_t *)bytes.data, bytes.size, digest.bytes);
    return in_hex(digest, arena);
}

static sha256_t keyed_hash(const void *key, size_t key_size, const char *text) {
    sha256_t digest;
    HMAC(EVP_sha256(), key, (int)key_size, (const uint8_t *)text, strlen(text), digest.bytes, NULL);
    return digest;
}

status_t aws_hash_body(const http_payload_t *body, aws_digests_t *out, arena_t *arena,
                       failure_t *err) {
    EVP_MD_CTX *sha256 = EVP_MD_CTX_new();
    EVP_MD_CTX *md5 = EVP_MD_CTX_new();
    /* As a mere checksum, MD5 may come from outside a FIPS module. */
    EVP_MD *checksum = EVP_MD_fetch(NULL, "MD5", "-fips");
    bool has_md5 = checksum && EVP_DigestInit(md5, checksum);
    EVP_DigestInit(sha256, EVP_sha256());
    status_t status = STATUS_OK;
    char piece[32 << 10];
    for (uint64_t done = 0; done < body->size && !status; done += sizeof piece) {
        size_t size = MINIMUM(sizeof piece, body->size - done);
        status = cancel_check(err);
        if (!status && !body->data) {
            status = fd_read_at(body->fd, piece, size, body->offset + done, "the upload", err);
        }
        const char *bytes = body->data ? body->data + done : piece;
        EVP_DigestUpdate(sha256, bytes, size);
        if (has_md5) {
            EVP_DigestUpdate(md5, bytes, size);
        }
    }
    sha256_t digest;
    EVP_DigestFinal(sha256, digest.bytes, NULL);
    *out = (aws_digests_t){.sha256 = in_hex(digest, arena)};
    unsigned size;
    if (has_md5 && EVP_DigestFinal(md5, digest.bytes, &size)) {
        slice_t text = base64_encode((slice_t){(const char *)digest.bytes, size}, arena);
        out->md5 = arena_copy(arena, text).data;
    }
    EVP_MD_CTX_free(sha256);
    EVP_MD_CTX_free(md5);
    EVP_MD_free(checksum);
    return status;
}

static void put_in_canonical_order(http_headers_t *headers, arena_t *arena) {
    for (size_t i = 0; i < headers->count; i++) {
        const char *name = headers->items[i].name;
        char *lower = arena_alloc(arena, strlen(name) + 1, 1);
        for (size_t at = 0; name[at]; at++) {
            lower[at] = (char)tolower((unsigned char)name[at]);
        }
        headers->items[i].name = lower;
    }
    http_sort_headers(headers);
}

static const char *join_names(const http_headers_t *headers, arena_t *arena) {
    const char *names = "";
    for (size_t i = 0; i < headers->count; i++) {
        names = arena_printf(arena, "%s%s%s", names, i ? ";" : "", headers->items[i].name).data;
    }
    return names;
}

static const char *hash_request(const http_request_t *request, const char *path, const char *names,
                                const char *body_hash, arena_t *arena) {
    const char *mark = strchrnul(path, '?');
    buffer_t text = {0};
    buffer_printf(&text, "%s\n%.*s\n%s\n", request->method, (int)(mark - path), path,
                  *mark ? mark + 1 : "");
    for (size_t i = 0; i < request->headers.count; i++) {
        struct http_header header = request->headers.items[i];
        buffer_printf(&text, "%s:%s\n", header.name, header.value);
    }
    buffer_printf(&text, "\n%s\n%s", names, body_hash);
    const char *hash = hash_of(buffer_slice(&text), arena);
    buffer_free(&text);
    return hash;
}

void aws_sign(http_request_t *request, const char *body_hash, const aws_key_t *key,
              const char *region, int64_t now_ns, arena_t *arena) {
    struct tm fields;
    char instant[sizeof "20130524T000000Z"];
    strftime(instant, sizeof instant, "%Y%m%dT%H%M%SZ",
             gmtime_r(&(time_t){now_ns / SECOND_NS}, &fields));
    const char *day = arena_printf(arena, "%.8s", instant).data;
    const char *host = strstr(request->url, "://") + strlen("://");
    const char *path = strchr(host, '/');

    http_headers_t *headers = &request->headers;
    http_add_header(headers, "host", arena_copy(arena, (slice_t){host, (size_t)(path - host)}).data,
                    arena);
    http_add_header(headers, "x-amz-date", arena_copy(arena, slice_of(instant)).data, arena);
    http_add_header(headers, "x-amz-content-sha256", body_hash, arena);
    if (key->token) {
        http_add_header(headers, "x-amz-security-token", key->token, arena);
    }
    put_in_canonical_order(headers, arena);
    const char *names = join_names(headers, arena);

    const char *scope = arena_printf(arena, "%s/%s/s3/aws4_request", day, region).data;
    slice_t statement = arena_printf(arena, ALGORITHM "\n%s\n%s\n%s", instant, scope,
                                     hash_request(request, path, names, body_hash, arena));
    slice_t secret = arena_printf(arena, "AWS4%s", key->secret);
    sha256_t digest = keyed_hash(secret.data, secret.size, day);
    const char *const steps[] = {region, "s3", "aws4_request", statement.data};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        digest = keyed_hash(digest.bytes, sizeof digest, steps[i]);
    }
    slice_t authorization =
        arena_printf(arena, ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s", key->id,
                     scope, names, in_hex(digest, arena));
    http_add_header(headers, "authorization", authorization.data, arena);
}
