/* Block blobs, by the Blob service's REST API. If-None-Match: * makes a write create-only. A large
 * file is staged in blocks, which are invisible until their list is committed in that way. */
#include "core/io/store/azure/azure.h"

#include "core/base/base64.h"
#include "core/base/bits.h"
#include "core/base/number.h"
#include "core/base/system.h"
#include "core/io/store/azure/azure_account.h"
#include "core/io/store/bucket/xml.h"

#include <inttypes.h>

#define STAMP_HEADER "x-ms-meta-" BUCKET_STAMP

enum { MOST_BLOCKS = 50000 }; /* of one blob */

typedef struct {
    bucket_t bucket;
    arena_t arena;
    azure_account_t account;
    http_t *http;
} azure_t;

static slice_t error_code(const http_response_t *response) {
    const char *code = http_header(&response->headers, "x-ms-error-code");
    return slice_of(code ? code : "");
}

static status_t response_failure(const http_response_t *response, arena_t *arena, failure_t *err) {
    slice_t reason = xml_error(response->body, arena);
    const char *line_end = reason.size ? memchr(reason.data, '\n', reason.size) : NULL;
    if (line_end) { /* the request's id and time follow */
        reason.size = (size_t)(line_end - reason.data);
    }
    http_format_status_failure(err, response, reason.size ? reason : error_code(response));
    if (slice_is(error_code(response), "BlobAlreadyExists")) { /* a 409, where HTTP would say 412 */
        err->code = STATUS_CONFLICT;
    }
    return failure_code(err);
}

static status_t call(azure_t *self, http_request_t request, http_response_t *response,
                     arena_t *arena, failure_t *err) {
    request.sign = azure_account_sign;
    request.context = &self->account;
    TRY(http_send(self->http, &request, response, arena, err));
    return http_succeeded(response) ? STATUS_OK : response_failure(response, arena, err);
}

static http_request_t blob_request(const bucket_t *bucket, const char *method, const char *key,
                                   const char *query, arena_t *arena) {
    const char *name = http_escape(slice_of(key), "/", arena);
    slice_t url = arena_printf(arena, "%s/%s%s", bucket->address, name, query);
    return (http_request_t){.method = method, .url = url.data};
}

static status_t azure_head(bucket_t *bucket, const char *key, const char **stamp, arena_t *arena,
                           failure_t *err) {
    http_response_t response;
    TRY(call((azure_t *)bucket, blob_request(bucket, "HEAD", key, "", arena), &response, arena,
             err));
    const char *found = http_header(&response.headers, STAMP_HEADER);
    *stamp = found ? found : "";
    return STATUS_OK;
}

static http_request_t create_request(const azure_t *self, const object_upload_t *upload,
                                     const char *query, http_payload_t body, arena_t *arena) {
    http_request_t request = blob_request(&self->bucket, "PUT", upload->key, query, arena);
    request.body = body;
    http_add_header(&request.headers, "If-None-Match", "*", arena);
    http_add_header(&request.headers, STAMP_HEADER, upload->stamp, arena);
    return request;
}

static status_t put_blob(azure_t *self, const object_upload_t *upload, arena_t *arena,
                         failure_t *err) {
    http_payload_t body = {.fd = upload->fd, .size = upload->size};
    http_request_t request = create_request(self, upload, "", body, arena);
    http_add_header(&request.headers, "x-ms-blob-type", "BlockBlob", arena);
    http_response_t response;
    return call(self, request, &response, arena, err);
}

/* All writers of a name stage their blocks in one place. So block ids are random, to keep two
 * writers' blocks apart, and all of one length, as the service demands. */
static status_t stage_blocks(azure_t *self, const object_upload_t *upload, buffer_t *list,
                             arena_t *arena, failure_t *err) {
    uint64_t block_bytes = MAXIMUM(upload->part_bytes, divide_up(upload->size, MOST_BLOCKS));
    uint64_t writer = entropy_u64();
    buffer_printf(list, "<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
    for (uint64_t offset = 0; offset < upload->size; offset += block_bytes) {
        slice_t id =
            base64_encode(arena_printf(arena, "%016" PRIx64 "%016" PRIx64, writer, offset), arena);
        slice_t query = arena_printf(arena, "?comp=block&blockid=%s", http_escape(id, "", arena));
        http_request_t request = blob_request(&self->bucket, "PUT", upload->key, query.data, arena);
        request.body = (http_payload_t){
            .fd = upload->fd,
            .offset = offset,
            .size = MINIMUM(block_bytes, upload->size - offset),
        };
        http_response_t response;
        TRY(call(self, request, &response, arena, err));
        buffer_printf(list, "<Latest>%.*s</Latest>", SLICE_ARGS(id));
    }
    buffer_printf(list, "</BlockList>");
    return STATUS_OK;
}

static status_t commit_blocks(azure_t *self, const object_upload_t *upload, slice_t list,
                              arena_t *arena, failure_t *err) {
    http_request_t request =
        create_request(self, upload, "?comp=blocklist", http_bytes(list), arena);
    http_response_t response = {0};
    status_t status = call(self, request, &response, arena, err);

    /* Another writer's commit discards our blocks, and the service may complain of that first. */
    const char *stamp;
    failure_t absent;
    if (status && slice_is(error_code(&response), "InvalidBlockList") &&
        azure_head(&self->bucket, upload->key, &stamp, arena, &absent) == STATUS_OK) {
        return failure_set(err, STATUS_CONFLICT, "the blob already exists");
    }
    return status;
}

static status_t azure_create(bucket_t *bucket, const object_upload_t *upload, arena_t *arena,
                             failure_t *err) {
    azure_t *self = (azure_t *)bucket;
    if (upload->size <= upload->part_bytes) {
        return put_blob(self, upload, arena, err);
    }
    buffer_t list = {0};
    status_t status = stage_blocks(self, upload, &list, arena, err);
    if (status == STATUS_OK) {
        status = commit_blocks(self, upload, buffer_slice(&list), arena, err);
    }
    buffer_free(&list);
    return status;
}

static status_t azure_get(bucket_t *bucket, const char *key, int fd, arena_t *arena,
                          failure_t *err) {
    http_request_t request = blob_request(bucket, "GET", key, "", arena);
    request.download = &fd;
    http_response_t response;
    return call((azure_t *)bucket, request, &response, arena, err);
}

static status_t add_listed(listing_t *listing, const xml_t *blob, arena_t *arena, failure_t *err) {
    const xml_t *properties = xml_child(blob, "Properties");
    if (slice_is(xml_text(properties, "ResourceType"), "directory")) {
        return STATUS_OK; /* an account with a hierarchical namespace lists its folders too */
    }
    struct listed_file file = {
        .name = xml_text(blob, "Name"),
        .modified_ns = http_date_ns(xml_text(properties, "Last-Modified").data),
    };
    int64_t size;
    if (!file.name.size || !file.modified_ns ||
        !number_parse_int(xml_text(properties, "Content-Length"), &size) || size < 0) {
        return failure_set(err, STATUS_IO, "a listed blob lacks its name, size or time");
    }
    file.size = (uint64_t)size;
    arena_push(arena, listing->files, listing->count, file);
    return STATUS_OK;
}

/* `startFrom` takes a whole key, and includes it. Emulators may ignore it, and list everything. */
static status_t azure_list(bucket_t *bucket, const page_request_t *request, page_t *out,
                           arena_t *arena, failure_t *err) {
    slice_t url = arena_printf(arena, "%s?restype=container&comp=list&maxresults=%d&prefix=%s",
                               bucket->address, request->most,
                               http_escape(slice_of(request->prefix), "", arena));
    if (request->token) {
        url = arena_printf(arena, "%s&marker=%s", url.data,
                           http_escape(slice_of(request->token), "", arena));
    } else if (request->after) {
        url = arena_printf(arena, "%s&startFrom=%s", url.data,
                           http_escape(slice_of(request->after), "", arena));
    }
    http_response_t response;
    TRY(call((azure_t *)bucket, (http_request_t){.method = "GET", .url = url.data}, &response,
             arena, err));
    const xml_t *root;
    TRY(xml_parse(&root, response.body, arena, err));
    if (strcmp(root->name, "EnumerationResults") != 0) {
        return failure_set(err, STATUS_IO, "the answer is no list of blobs");
    }
    const xml_t *blobs = xml_child(root, "Blobs");
    for (const xml_t *blob = xml_child(blobs, "Blob"); blob; blob = xml_next(blob, "Blob")) {
        TRY(add_listed(&out->listing, blob, arena, err));
    }
    slice_t token = xml_text(root, "NextMarker");
    out->token = token.size ? token.data : NULL;
    out->listing.now_ns = response.date_ns;
    return STATUS_OK;
}

static status_t azure_remove(bucket_t *bucket, const char *key, arena_t *arena, failure_t *err) {
    http_response_t response;
    return call((azure_t *)bucket, blob_request(bucket, "DELETE", key, "", arena), &response, arena,
                err);
}

static void azure_destroy(bucket_t *bucket) {
    azure_t *self = (azure_t *)bucket;
    http_destroy(&self->http);
    arena_free(&self->arena);
    free(self);
}

static const bucket_methods_t azure_methods = {
    .create = azure_create,
    .get = azure_get,
    .head = azure_head,
    .list = azure_list,
    .remove = azure_remove,
    .destroy = azure_destroy,
};

status_t azure_open(bucket_t **out, const char *name, failure_t *err) {
    azure_t *self = zalloc(sizeof *self);
    if (azure_account_find(&self->account, &self->arena, err) || http_open(&self->http, err)) {
        azure_destroy(&self->bucket);
        return failure_code(err);
    }
    self->bucket.methods = &azure_methods;
    self->bucket.address = arena_printf(&self->arena, "%s/%s", self->account.endpoint, name).data;
    *out = &self->bucket;
    return STATUS_OK;
}
