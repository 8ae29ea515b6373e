/* Cloud Storage's JSON API. No live object has generation 0, so ifGenerationMatch=0 makes an upload
 * create-only. A small file goes in one request with its metadata; a large one through a resumable
 * session, which shows nothing until its last byte has arrived. */
#include "core/io/store/gcs/gcs.h"

#include "core/base/bits.h"
#include "core/base/date.h"
#include "core/base/environment.h"
#include "core/base/json.h"
#include "core/base/number.h"
#include "core/base/system.h"
#include "core/io/store/gcs/google_credentials.h"

#include <inttypes.h>

enum {
    CHUNK_UNIT_BYTES = 256 << 10,   /* each chunk but the last is a multiple */
    SINGLE_REQUEST_BYTES = 4 << 20, /* such a request is put together in memory */
    RESUME_INCOMPLETE = 308,
    MOST_STALLED_CHUNKS = 5,
};

typedef struct {
    bucket_t bucket;
    arena_t arena;
    const char *uploads; /* the URL to which new objects go */
    http_t *http;
    google_credentials_t *credentials; /* NULL for an emulator */
} gcs_t;

/* The reason comes as JSON, or for a download as plain text. */
static status_t response_failure(const http_response_t *response, arena_t *arena, failure_t *err) {
    value_t answer;
    bool plain = json_parse(&answer, response->body, arena, err) != STATUS_OK;
    slice_t reason =
        plain ? response->body : value_get_text(value_get(&answer, "error"), "message");
    return http_status_failure(err, response, slice_trim(reason));
}

static status_t call(gcs_t *self, http_request_t request, http_response_t *response, arena_t *arena,
                     failure_t *err) {
    if (self->credentials) {
        request.sign = google_credentials_sign;
        request.context = self->credentials;
    }
    TRY(http_send(self->http, &request, response, arena, err));
    return http_succeeded(response) ? STATUS_OK : response_failure(response, arena, err);
}

static status_t get_json(gcs_t *self, const char *url, value_t *answer, http_response_t *response,
                         arena_t *arena, failure_t *err) {
    TRY(call(self, (http_request_t){.method = "GET", .url = url}, response, arena, err));
    if (json_parse(answer, response->body, arena, err) || answer->kind != VALUE_OBJECT) {
        return failure_set(err, STATUS_IO, "the answer is no JSON object");
    }
    return STATUS_OK;
}

static const char *object_url(const bucket_t *bucket, const char *key, const char *query,
                              arena_t *arena) {
    const char *name = http_escape(slice_of(key), "", arena);
    return arena_printf(arena, "%s/o/%s%s", bucket->address, name, query).data;
}

static void append_metadata(buffer_t *out, const object_upload_t *upload, arena_t *arena) {
    value_t custom = value_object();
    value_add(&custom, BUCKET_STAMP, value_text(slice_of(upload->stamp)), arena);
    value_t metadata = value_object();
    value_add(&metadata, "name", value_text(slice_of(upload->key)), arena);
    value_add(&metadata, "metadata", custom, arena);
    json_append(out, &metadata);
}

static status_t post_upload(gcs_t *self, const char *kind, const char *content_type, slice_t body,
                            http_response_t *response, arena_t *arena, failure_t *err) {
    slice_t url = arena_printf(arena, "%s?uploadType=%s&ifGenerationMatch=0", self->uploads, kind);
    http_request_t request = {.method = "POST", .url = url.data, .body = http_bytes(body)};
    http_add_header(&request.headers, "Content-Type", content_type, arena);
    return call(self, request, response, arena, err);
}

static status_t upload_at_once(gcs_t *self, const object_upload_t *upload, arena_t *arena,
                               failure_t *err) {
    /* Random, so that no file can hold it. */
    const char *boundary =
        arena_printf(arena, "%016" PRIx64 "%016" PRIx64, entropy_u64(), entropy_u64()).data;
    buffer_t body = {0};
    buffer_printf(&body, "--%s\r\nContent-Type: application/json; charset=UTF-8\r\n\r\n", boundary);
    append_metadata(&body, upload, arena);
    buffer_printf(&body, "\r\n--%s\r\nContent-Type: application/octet-stream\r\n\r\n", boundary);
    char *content = buffer_reserve(&body, upload->size);
    status_t status = fd_read_at(upload->fd, content, upload->size, 0, "the draft", err);
    if (status == STATUS_OK) {
        body.size += upload->size;
        buffer_printf(&body, "\r\n--%s--\r\n", boundary);
        const char *type = arena_printf(arena, "multipart/related; boundary=%s", boundary).data;
        http_response_t response;
        status = post_upload(self, "multipart", type, buffer_slice(&body), &response, arena, err);
    }
    buffer_free(&body);
    return status;
}

static status_t start_session(gcs_t *self, const object_upload_t *upload, const char **session,
                              arena_t *arena, failure_t *err) {
    buffer_t body = {0};
    append_metadata(&body, upload, arena);
    http_response_t response;
    status_t status = post_upload(self, "resumable", "application/json; charset=UTF-8",
                                  buffer_slice(&body), &response, arena, err);
    buffer_free(&body);
    TRY(status);
    *session = http_header(&response.headers, "Location");
    return *session ? STATUS_OK : failure_set(err, STATUS_IO, "the answer names no upload session");
}

/* The session's URL is its own credential. A chunk may safely be sent twice, since the service
 * ignores bytes that it already has. */
static status_t send_chunk(gcs_t *self, const object_upload_t *upload, const char *session,
                           uint64_t offset, http_response_t *response, arena_t *arena,
                           failure_t *err) {
    uint64_t chunk_bytes = divide_up(upload->part_bytes, CHUNK_UNIT_BYTES) * CHUNK_UNIT_BYTES;
    uint64_t size = MINIMUM(chunk_bytes, upload->size - offset);
    http_request_t request = {
        .method = "PUT",
        .url = session,
        .body = {.fd = upload->fd, .offset = offset, .size = size},
    };
    slice_t range = arena_printf(arena, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, offset,
                                 offset + size - 1, upload->size);
    http_add_header(&request.headers, "Content-Range", range.data, arena);
    return http_send(self->http, &request, response, arena, err);
}

/* How much of the file the service has kept, which may be less than it was sent. */
static uint64_t bytes_kept(const http_response_t *response) {
    const char *range = http_header(&response->headers, "Range");
    const char *dash = range ? strchr(range, '-') : NULL;
    int64_t last;
    return dash && number_parse_int(slice_of(dash + 1), &last) ? (uint64_t)last + 1 : 0;
}

static status_t upload_in_chunks(gcs_t *self, const object_upload_t *upload, arena_t *arena,
                                 failure_t *err) {
    const char *session;
    TRY(start_session(self, upload, &session, arena, err));
    uint64_t offset = 0;
    for (int stalled = 0; stalled < MOST_STALLED_CHUNKS;) {
        http_response_t response;
        TRY(send_chunk(self, upload, session, offset, &response, arena, err));
        if (response.status != RESUME_INCOMPLETE) {
            return http_succeeded(&response) ? STATUS_OK : response_failure(&response, arena, err);
        }
        uint64_t kept = bytes_kept(&response);
        if (kept > offset && kept < upload->size) {
            offset = kept;
            stalled = 0;
        } else {
            stalled++;
        }
    }
    return failure_set(err, STATUS_UNAVAILABLE, "the upload is stuck at byte %" PRIu64, offset);
}

static status_t gcs_create(bucket_t *bucket, const object_upload_t *upload, arena_t *arena,
                           failure_t *err) {
    gcs_t *self = (gcs_t *)bucket;
    return upload->size <= MINIMUM(upload->part_bytes, SINGLE_REQUEST_BYTES)
               ? upload_at_once(self, upload, arena, err)
               : upload_in_chunks(self, upload, arena, err);
}

static status_t gcs_get(bucket_t *bucket, const char *key, int fd, arena_t *arena, failure_t *err) {
    const char *url = object_url(bucket, key, "?alt=media", arena);
    http_request_t request = {.method = "GET", .url = url, .download = &fd};
    http_response_t response;
    return call((gcs_t *)bucket, request, &response, arena, err);
}

static status_t gcs_head(bucket_t *bucket, const char *key, const char **stamp, arena_t *arena,
                         failure_t *err) {
    const char *url = object_url(bucket, key, "?fields=metadata", arena);
    value_t answer;
    http_response_t response;
    TRY(get_json((gcs_t *)bucket, url, &answer, &response, arena, err));
    *stamp = arena_copy(arena, value_get_text(value_get(&answer, "metadata"), BUCKET_STAMP)).data;
    return STATUS_OK;
}

static const char *parameter(const char *name, const char *value, arena_t *arena) {
    return value ? arena_printf(arena, "&%s=%s", name, http_escape(slice_of(value), "", arena)).data
                 : "";
}

static status_t add_listed(listing_t *listing, const value_t *item, arena_t *arena,
                           failure_t *err) {
    slice_t name = value_get_text(item, "name");
    int64_t size; /* the API writes 64-bit numbers as strings */
    date_t updated;
    if (!name.size || !number_parse_int(value_get_text(item, "size"), &size) || size < 0 ||
        !date_parse(value_get_text(item, "updated"), &updated)) {
        return failure_set(err, STATUS_IO, "a listed object lacks its name, size or time");
    }
    struct listed_file file = {.name = arena_copy(arena, name), .size = (uint64_t)size};
    if (__builtin_mul_overflow(updated.time_us, MICROSECOND_NS, &file.modified_ns)) {
        return failure_set(err, STATUS_IO, "a listed object's time is out of range");
    }
    arena_push(arena, listing->files, listing->count, file);
    return STATUS_OK;
}

static status_t gcs_list(bucket_t *bucket, const page_request_t *request, page_t *out,
                         arena_t *arena, failure_t *err) {
    /* startOffset includes the key itself, which the store drops. */
    slice_t url = arena_printf(arena, "%s/o?maxResults=%d%s%s%s%s", bucket->address, request->most,
                               parameter("fields", "items(name,size,updated),nextPageToken", arena),
                               parameter("prefix", request->prefix, arena),
                               parameter("startOffset", request->after, arena),
                               parameter("pageToken", request->token, arena));
    value_t answer;
    http_response_t response;
    TRY(get_json((gcs_t *)bucket, url.data, &answer, &response, arena, err));
    const value_t *items = value_get(&answer, "items");
    for (size_t i = 0; items && items->kind == VALUE_ARRAY && i < items->count; i++) {
        TRY(add_listed(&out->listing, &items->items[i], arena, err));
    }
    slice_t token = value_get_text(&answer, "nextPageToken");
    out->token = token.size ? arena_copy(arena, token).data : NULL;
    out->listing.now_ns = response.date_ns;
    return STATUS_OK;
}

static status_t gcs_remove(bucket_t *bucket, const char *key, arena_t *arena, failure_t *err) {
    http_request_t request = {.method = "DELETE", .url = object_url(bucket, key, "", arena)};
    http_response_t response;
    return call((gcs_t *)bucket, request, &response, arena, err);
}

static void gcs_destroy(bucket_t *bucket) {
    gcs_t *self = (gcs_t *)bucket;
    google_credentials_destroy(&self->credentials);
    http_destroy(&self->http);
    arena_free(&self->arena);
    free(self);
}

static const bucket_methods_t gcs_methods = {
    .create = gcs_create,
    .get = gcs_get,
    .head = gcs_head,
    .list = gcs_list,
    .remove = gcs_remove,
    .destroy = gcs_destroy,
};

/* An emulator is often named by its host and port alone. */
static const char *endpoint_url(const char *emulator, arena_t *arena) {
    const char *named = emulator ? emulator : environment_text("TUTTI_GCS_ENDPOINT");
    if (!named) {
        return "https://storage.googleapis.com";
    }
    const char *scheme = strstr(named, "://") ? "" : emulator ? "http://" : "https://";
    int length = (int)strlen(named);
    return arena_printf(arena, "%s%.*s", scheme, length - (named[length - 1] == '/'), named).data;
}

status_t gcs_open(bucket_t **out, const char *name, failure_t *err) {
    gcs_t *self = zalloc(sizeof *self);
    const char *emulator = environment_text("STORAGE_EMULATOR_HOST");
    const char *endpoint = endpoint_url(emulator, &self->arena);
    self->bucket.methods = &gcs_methods;
    self->bucket.address = arena_printf(&self->arena, "%s/storage/v1/b/%s", endpoint, name).data;
    self->uploads = arena_printf(&self->arena, "%s/upload/storage/v1/b/%s/o", endpoint, name).data;
    if (http_open(&self->http, err) ||
        (!emulator && google_credentials_find(&self->credentials, self->http, err))) {
        gcs_destroy(&self->bucket);
        return failure_code(err);
    }
    *out = &self->bucket;
    return STATUS_OK;
}
