/* The URL and the signature are made anew for each try, since between tries the key may be renewed,
 * or the bucket turn out to be in another region. */
#include "core/io/store/s3/s3_client.h"

#include <pthread.h>

#include "core/base/host.h"
#include "core/base/memory.h"
#include "core/base/system.h"
#include "core/io/store/bucket/bucket.h"
#include "core/io/store/bucket/xml.h"
#include "core/io/store/s3/aws_endpoint.h"
#include "core/io/store/s3/aws_signature.h"

#define RENEWAL_MARGIN_NS (300 * SECOND_NS)

struct s3_client {
    http_t *http;
    aws_profile_t profile;
    const char *bucket;
    const char *address;

    pthread_mutex_t lock; /* guards the rest */
    arena_t arena;
    aws_endpoint_t endpoint; /* of which only the region changes */
    arena_t key_arena;
    aws_key_t key;
    int64_t renew_ns;
};

typedef struct {
    s3_client_t *client;
    const s3_call_t *call;
    aws_digests_t digests;
    const char *region; /* of the last try */
} s3_exchange_t;

status_t s3_client_open(s3_client_t **out, const char *bucket, failure_t *err) {
    s3_client_t *client = zalloc(sizeof *client);
    arena_t *arena = &client->arena;
    pthread_mutex_init(&client->lock, NULL);
    if (http_open(&client->http, err) || aws_profile_load(&client->profile, arena, err) ||
        aws_s3_endpoint(&client->endpoint, &client->profile, bucket, arena, err)) {
        s3_client_destroy(&client);
        return failure_code(err);
    }
    client->bucket = arena_copy(arena, slice_of(bucket)).data;
    const char *server =
        client->endpoint.url ? client->endpoint.url : aws_domain(client->endpoint.region);
    client->address = arena_printf(arena, "%s/%s", server, bucket).data;
    *out = client;
    return STATUS_OK;
}

void s3_client_destroy(s3_client_t **client) {
    if (*client) {
        http_destroy(&(*client)->http);
        pthread_mutex_destroy(&(*client)->lock);
        arena_free(&(*client)->arena);
        arena_free(&(*client)->key_arena);
        free(*client);
        *client = NULL;
    }
}

const char *s3_client_address(const s3_client_t *client) {
    return client->address;
}

/* If the source fails, or hands out the old key again, it is asked once more when half of the key's
 * remaining life has passed. The old key is used until it expires. */
static status_t renew_key(s3_client_t *client, failure_t *err) {
    arena_t arena = {0};
    status_t status = aws_find_key(&client->key, &client->profile, client->http, &arena, err);
    arena_free(status ? &arena : &client->key_arena);
    if (status == STATUS_OK) {
        client->key_arena = arena;
    }
    int64_t expires_ns = client->key.expires_ns;
    int64_t left_ns = expires_ns - clock_wall_ns();
    if (status && left_ns <= 0) {
        return status;
    }
    client->renew_ns =
        expires_ns ? expires_ns - MINIMUM(RENEWAL_MARGIN_NS, left_ns / 2) : INT64_MAX;
    return STATUS_OK;
}

static const char *url_of(const s3_client_t *client, const s3_call_t *call, arena_t *arena) {
    return arena_printf(arena, "%s/%s%s%s",
                        aws_bucket_url(&client->endpoint, client->bucket, arena),
                        call->key ? http_escape(slice_of(call->key), "/", arena) : "",
                        call->query ? "?" : "", call->query ? call->query : "")
        .data;
}

static status_t sign(void *context, http_request_t *request, arena_t *arena, failure_t *err) {
    s3_exchange_t *exchange = context;
    s3_client_t *client = exchange->client;
    pthread_mutex_lock(&client->lock);
    status_t status = clock_wall_ns() >= client->renew_ns ? renew_key(client, err) : STATUS_OK;
    aws_key_t key = client->key;
    if (status == STATUS_OK) {
        key.id = arena_copy(arena, slice_of(key.id)).data;
        key.secret = arena_copy(arena, slice_of(key.secret)).data;
        key.token = key.token ? arena_copy(arena, slice_of(key.token)).data : NULL;
    }
    exchange->region = client->endpoint.region;
    request->url = url_of(client, exchange->call, arena);
    pthread_mutex_unlock(&client->lock);
    if (status == STATUS_OK) {
        aws_sign(request, exchange->digests.sha256, &key, exchange->region, clock_wall_ns(), arena);
    }
    return status;
}

/* True if the answer says that the bucket is elsewhere, in which case requests now go there. */
static bool follow_region(const s3_exchange_t *exchange, const http_response_t *response) {
    s3_client_t *client = exchange->client;
    const char *region = http_header(&response->headers, "x-amz-bucket-region");
    if (!region || strcmp(region, exchange->region) == 0 || !is_plain_name(slice_of(region))) {
        return false;
    }
    pthread_mutex_lock(&client->lock);
    client->endpoint.region = arena_copy(&client->arena, slice_of(region)).data;
    pthread_mutex_unlock(&client->lock);
    return true;
}

/* A POST is answered with 200 as soon as it starts, and may fail after that. */
static bool has_failed(const s3_call_t *call, const http_response_t *response, arena_t *arena) {
    return !http_succeeded(response) ||
           (strcmp(call->method, "POST") == 0 && xml_error(response->body, arena).size);
}

static bool is_transient(void *context, const http_response_t *response, arena_t *arena) {
    const s3_exchange_t *exchange = context;
    if (!has_failed(exchange->call, response, arena)) {
        return false;
    }
    slice_t reason = xml_error(response->body, arena);
    /* 409 means a concurrent write to the key. A PUT can be repeated; a completion cannot. */
    return http_is_transient(response) || follow_region(exchange, response) ||
           (response->status == 409 && strcmp(exchange->call->method, "PUT") == 0) ||
           slice_starts_with(reason, SLICE("InternalError:")) ||
           slice_starts_with(reason, SLICE("SlowDown:")) ||
           slice_starts_with(reason, SLICE("ServiceUnavailable:")) ||
           slice_starts_with(reason, SLICE("RequestTimeout:"));
}

static status_t explain(const s3_exchange_t *exchange, const http_response_t *response,
                        arena_t *arena, failure_t *err) {
    slice_t reason = xml_error(response->body, arena);
    http_format_status_failure(err, response, reason);
    if (slice_starts_with(reason, SLICE("PreconditionFailed:"))) {
        err->code = STATUS_CONFLICT;
    } else if (slice_starts_with(reason, SLICE("NoSuchUpload:"))) {
        err->code = STATUS_NOT_FOUND;
    } else if (response->status == 501 && exchange->call->create_only) {
        err->code = STATUS_INVALID;
        failure_prefix(err, "the server has no create-only writes (If-None-Match: *)");
    } else if (response->status == 301 ||
               slice_starts_with(reason, SLICE("AuthorizationHeaderMalformed:"))) {
        failure_prefix(err, "the bucket may not be in %s (AWS_REGION)", exchange->region);
    }
    return failure_code(err);
}

status_t s3_send(s3_client_t *client, const s3_call_t *call, http_response_t *out, arena_t *arena,
                 failure_t *err) {
    *out = (http_response_t){0};
    s3_exchange_t exchange = {.client = client, .call = call};
    TRY(aws_hash_body(&call->body, &exchange.digests, arena, err));
    http_request_t request = {.method = call->method,
                              .body = call->body,
                              .download = call->download,
                              .sign = sign,
                              .is_transient = is_transient,
                              .context = &exchange,
                              .ca_file = client->endpoint.ca_file};
    /* A bucket with Object Lock takes no object or part without a checksum. */
    if (strcmp(call->method, "PUT") == 0 && exchange.digests.md5) {
        http_add_header(&request.headers, "content-md5", exchange.digests.md5, arena);
    }
    if (call->stamp) {
        http_add_header(&request.headers, "x-amz-meta-" BUCKET_STAMP, call->stamp, arena);
    }
    if (call->create_only) {
        http_add_header(&request.headers, "if-none-match", "*", arena);
    }
    TRY(http_send(client->http, &request, out, arena, err));
    return has_failed(call, out, arena) ? explain(&exchange, out, arena, err) : STATUS_OK;
}
