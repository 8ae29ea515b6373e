#include "clients/remote/ingest.h"

#include <inttypes.h>

#include "core/input/stream.h"
#include "proto/api/write.h"

enum { PART_BYTES = 16 << 20 };

typedef struct {
    const remote_server_t *server;
    http_connection_t *connection;
    const ingest_job_t *job;
    slice_t upload; /* its id */
    size_t part_bytes;
    uint64_t parts;
    value_t files; /* as the commit lists them */
    arena_t *arena;
} uploader_t;

/* One request about the upload. A `body` of bytes is the next part. */
static status_t ask(uploader_t *uploader, operation_id_t operation, value_t body, value_t *response,
                    arena_t *arena, failure_t *err) {
    bool is_part = body.kind == VALUE_BYTES;
    api_call_t call = {&API[operation], uploader->job->collection,
                       value_with("u", value_text(uploader->upload), arena),
                       .body = is_part ? (value_t){0} : body};
    uploader->parts += is_part;
    value_add(&call.path, "part", value_text(arena_printf(arena, "%" PRIu64, uploader->parts)),
              arena);
    remote_request_t request;
    TRY(remote_request_of(&request, &call, arena, err));
    request.body = is_part ? body.text : request.body;
    return server_send(uploader->server, uploader->connection, &request, response, arena, err);
}

static status_t open_upload(uploader_t *uploader, failure_t *err) {
    value_t response;
    opened_upload_t opened;
    TRY(ask(uploader, OPERATION_upload_open, (value_t){0}, &response, uploader->arena, err));
    TRY(opened_upload_decode(&opened, &response, uploader->arena, err));
    uploader->upload = opened.upload;
    uploader->part_bytes = MAXIMUM(1, MINIMUM(opened.part_bytes, PART_BYTES));
    return STATUS_OK;
}

static status_t send_part(uploader_t *uploader, slice_t bytes, failure_t *err) {
    arena_t arena = {0};
    value_t response;
    status_t status =
        ask(uploader, OPERATION_upload_part, value_bytes(bytes), &response, &arena, err);
    arena_free(&arena);
    return status;
}

static status_t send_stream(uploader_t *uploader, stream_t *stream, slice_t field, failure_t *err) {
    uint64_t before = uploader->parts;
    for (uint64_t sent = 0;;) {
        TRY(stream_fill(stream, uploader->part_bytes, err));
        slice_t part = stream_window(stream);
        part.size = MINIMUM(part.size, uploader->part_bytes);
        if (part.size == 0) {
            break;
        }
        TRY(send_part(uploader, part, err));
        stream_skip(stream, part.size);
        sent += part.size;
        progress_report(uploader->job->progress, "uploading", sent, stream_total(stream));
    }
    arena_t *arena = uploader->arena;
    value_t file =
        value_with("name", value_text(arena_copy(arena, slice_of(stream_name(stream)))), arena);
    value_add(&file, "parts", value_count(uploader->parts - before), arena);
    if (field.size) {
        value_add(&file, "vectors", value_text(field), arena);
    }
    value_append(&uploader->files, file, arena);
    return STATUS_OK;
}

static status_t send_files(uploader_t *uploader, failure_t *err) {
    for (size_t i = 0; i < uploader->job->file_count; i++) {
        const ingest_file_t *file = &uploader->job->files[i];
        stream_t *stream;
        TRY(stream_open_raw(&stream, file->origin, err));
        status_t status = send_stream(uploader, stream, file->field, err);
        stream_destroy(&stream);
        TRY(status);
    }
    return STATUS_OK;
}

status_t server_ingest(const remote_server_t *server, http_connection_t *connection,
                       const ingest_job_t *job, value_t *outcome, arena_t *arena, failure_t *err) {
    uploader_t uploader = {server, connection, job, .files = value_array(), .arena = arena};
    TRY(open_upload(&uploader, err));
    status_t status = send_files(&uploader, err);
    if (!status) {
        value_t commit = ingest_options_encode(&job->options, arena);
        value_add(&commit, "files", uploader.files, arena);
        status = ask(&uploader, OPERATION_upload_commit, commit, outcome, arena, err);
    }
    if (status) {
        failure_t ignored; /* if this fails too, the upload expires */
        ignored.code =
            ask(&uploader, OPERATION_upload_abort, (value_t){0}, outcome, arena, &ignored);
    }
    return status;
}
