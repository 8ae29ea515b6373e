#include "core/io/store/s3/s3.h"

#include "core/base/buffer.h"
#include "core/base/cancel.h"
#include "core/base/date.h"
#include "core/base/number.h"
#include "core/base/system.h"
#include "core/io/store/bucket/xml.h"
#include "core/io/store/s3/s3_client.h"

enum { MOST_PARTS = 10000, UPLOAD_TRIES = 3 };

typedef struct {
    bucket_t bucket;
    s3_client_t *client;
} s3_t;

static s3_client_t *client_of(bucket_t *bucket) {
    return ((s3_t *)bucket)->client;
}

static status_t send_call(bucket_t *bucket, s3_call_t call, arena_t *arena, failure_t *err) {
    http_response_t response;
    return s3_send(client_of(bucket), &call, &response, arena, err);
}

/* The answer's root element must be `name`, so that a proxy's page is not taken for a success. */
static status_t ask(bucket_t *bucket, s3_call_t call, const char *name, const xml_t **root,
                    http_response_t *response, arena_t *arena, failure_t *err) {
    TRY(s3_send(client_of(bucket), &call, response, arena, err));
    TRY(xml_parse(root, response->body, arena, err));
    return strcmp((*root)->name, name) == 0
               ? STATUS_OK
               : failure_set(err, STATUS_IO, "the answer is no %s: is that server S3?", name);
}

static void append_escaped(buffer_t *xml, const char *text) {
    for (; *text; text++) {
        buffer_printf(xml, strchr("<>&", *text) ? "&#%d;" : "%c", *text);
    }
}

/* `session` is the query that names the upload. */
static status_t send_parts(bucket_t *bucket, const object_upload_t *upload, const char *session,
                           buffer_t *completion, arena_t *arena, failure_t *err) {
    uint64_t part_bytes = MAXIMUM(upload->part_bytes, upload->size / MOST_PARTS + 1);
    buffer_printf(completion, "<CompleteMultipartUpload>");
    int number = 1;
    for (uint64_t offset = 0; offset < upload->size; offset += part_bytes, number++) {
        s3_call_t call = {.method = "PUT",
                          .key = upload->key,
                          .query = arena_printf(arena, "partNumber=%d&%s", number, session).data,
                          .body = {.fd = upload->fd,
                                   .offset = offset,
                                   .size = MINIMUM(part_bytes, upload->size - offset)}};
        http_response_t response;
        TRY(s3_send(client_of(bucket), &call, &response, arena, err));
        const char *tag = http_header(&response.headers, "ETag");
        if (!tag) {
            return failure_set(err, STATUS_IO, "part %d was given no ETag", number);
        }
        buffer_printf(completion, "<Part><PartNumber>%d</PartNumber><ETag>", number);
        append_escaped(completion, tag);
        buffer_printf(completion, "</ETag></Part>");
    }
    buffer_printf(completion, "</CompleteMultipartUpload>");
    return STATUS_OK;
}

/* `response` is left with the answer to the completion, if it came to that. */
static status_t upload_in_parts(bucket_t *bucket, const object_upload_t *upload,
                                http_response_t *response, arena_t *arena, failure_t *err) {
    const xml_t *root;
    s3_call_t start = {
        .method = "POST", .key = upload->key, .query = "uploads=", .stamp = upload->stamp};
    TRY(ask(bucket, start, "InitiateMultipartUploadResult", &root, response, arena, err));
    const char *session =
        arena_printf(arena, "uploadId=%s", http_escape(xml_text(root, "UploadId"), "", arena)).data;

    buffer_t completion = {0};
    status_t status = send_parts(bucket, upload, session, &completion, arena, err);
    if (status == STATUS_OK) {
        s3_call_t complete = {.method = "POST",
                              .key = upload->key,
                              .query = session,
                              .create_only = true,
                              .body = http_bytes(buffer_slice(&completion))};
        status =
            ask(bucket, complete, "CompleteMultipartUploadResult", &root, response, arena, err);
    }
    buffer_free(&completion);
    if (status) {
        /* Parts are paid for until their upload is aborted. */
        s3_call_t cancel = {.method = "DELETE", .key = upload->key, .query = session};
        cancellation_t *watched = cancel_watch(NULL);
        send_call(bucket, cancel, arena, &(failure_t){0});
        cancel_watch(watched);
    }
    return status;
}

static status_t create(bucket_t *bucket, const object_upload_t *upload, arena_t *arena,
                       failure_t *err) {
    if (upload->size <= upload->part_bytes) {
        s3_call_t call = {.method = "PUT",
                          .key = upload->key,
                          .stamp = upload->stamp,
                          .create_only = true,
                          .body = {.fd = upload->fd, .size = upload->size}};
        return send_call(bucket, call, arena, err);
    }
    /* An upload whose completion met another write to its key (409) can only be started afresh. */
    for (int tries = 1;; tries++) {
        http_response_t response;
        status_t status = upload_in_parts(bucket, upload, &response, arena, err);
        if (response.status != 409 || tries == UPLOAD_TRIES) {
            return status;
        }
    }
}

static status_t get(bucket_t *bucket, const char *key, int fd, arena_t *arena, failure_t *err) {
    return send_call(bucket, (s3_call_t){.method = "GET", .key = key, .download = &fd}, arena, err);
}

static status_t head(bucket_t *bucket, const char *key, const char **stamp, arena_t *arena,
                     failure_t *err) {
    http_response_t response;
    TRY(s3_send(client_of(bucket), &(s3_call_t){.method = "HEAD", .key = key}, &response, arena,
                err));
    const char *found = http_header(&response.headers, "x-amz-meta-" BUCKET_STAMP);
    *stamp = found ? found : "";
    return STATUS_OK;
}

static const char *parameter(const char *before, const char *value, const char *after,
                             arena_t *arena) {
    return value ? arena_printf(arena, "%s%s%s", before, http_escape(slice_of(value), "", arena),
                                after)
                       .data
                 : "";
}

static status_t read_entry(const xml_t *entry, struct listed_file *out, failure_t *err) {
    slice_t key = xml_text(entry, "Key");
    int64_t size;
    date_t date;
    if (!number_parse_int(xml_text(entry, "Size"), &size) || size < 0 ||
        !date_parse(xml_text(entry, "LastModified"), &date) ||
        llabs(date.time_us) > INT64_MAX / MICROSECOND_NS) {
        return failure_set(err, STATUS_IO, "%.*s is listed without a size and a date",
                           SLICE_ARGS(key));
    }
    *out = (struct listed_file){key, (uint64_t)size, date.time_us * MICROSECOND_NS};
    return STATUS_OK;
}

static status_t list(bucket_t *bucket, const page_request_t *request, page_t *out, arena_t *arena,
                     failure_t *err) {
    slice_t query = arena_printf(arena, "%slist-type=2&max-keys=%d%s%s",
                                 parameter("continuation-token=", request->token, "&", arena),
                                 request->most, parameter("&prefix=", request->prefix, "", arena),
                                 parameter("&start-after=", request->after, "", arena));
    const xml_t *root;
    http_response_t response;
    TRY(ask(bucket, (s3_call_t){.method = "GET", .query = query.data}, "ListBucketResult", &root,
            &response, arena, err));
    listing_t *listing = &out->listing;
    listing->now_ns = response.date_ns;
    for (const xml_t *entry = xml_child(root, "Contents"); entry;
         entry = xml_next(entry, "Contents")) {
        struct listed_file file;
        TRY(read_entry(entry, &file, err));
        arena_push(arena, listing->files, listing->count, file);
    }
    if (!slice_is(xml_text(root, "IsTruncated"), "true")) {
        return STATUS_OK;
    }
    out->token = xml_text(root, "NextContinuationToken").data;
    return *out->token ? STATUS_OK
                       : failure_set(err, STATUS_IO,
                                     "the listing is cut short with no way to go on: the server "
                                     "lacks ListObjectsV2");
}

static status_t remove_object(bucket_t *bucket, const char *key, arena_t *arena, failure_t *err) {
    return send_call(bucket, (s3_call_t){.method = "DELETE", .key = key}, arena, err);
}

static void destroy(bucket_t *bucket) {
    s3_client_destroy(&((s3_t *)bucket)->client);
    free(bucket);
}

status_t s3_open(bucket_t **out, const char *name, failure_t *err) {
    static const bucket_methods_t methods = {create, get, head, list, remove_object, destroy};
    s3_client_t *client;
    TRY(s3_client_open(&client, name, err));
    s3_t *self = zalloc(sizeof *self);
    *self = (s3_t){{.methods = &methods, .address = s3_client_address(client)}, client};
    *out = &self->bucket;
    return STATUS_OK;
}
