#include "clients/remote/ingest.h"

#include <inttypes.h>
#include <semaphore.h>

#include "core/base/system.h"
#include "core/base/thread.h"
#include "core/input/stream.h"
#include "proto/api/write.h"

enum { PART_BYTES = 16 << 20, WATCH_MS = 500 };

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

/* While a commit waits for its answer, a thread with its own connection asks how far it has got. */
typedef struct {
    uploader_t uploader;
    sem_t answered;
} commit_watch_t;

static bool is_answered_soon(commit_watch_t *watch) {
    int64_t end_ns = clock_wall_ns() + WATCH_MS * MILLISECOND_NS;
    return sem_timedwait(&watch->answered,
                         &(struct timespec){end_ns / SECOND_NS, end_ns % SECOND_NS}) == 0;
}

/* It gives up at the first failure, which the commit will report if it matters. */
static void *watch_commit(void *argument) {
    commit_watch_t *watch = argument;
    uploader_t *uploader = &watch->uploader;
    arena_t arena = {0};
    failure_t ignored;
    bool failed = http_connection_open(&uploader->connection, &ignored);
    while (!failed && !is_answered_soon(watch)) {
        value_t response;
        upload_progress_t progress;
        arena_reset(&arena);
        failed =
            ask(uploader, OPERATION_upload_progress, (value_t){0}, &response, &arena, &ignored) ||
            upload_progress_decode(&progress, &response, &arena, &ignored);
        if (!failed && progress.stage.size) {
            progress_report(uploader->job->progress, arena_copy(&arena, progress.stage).data,
                            progress.done, progress.total);
        }
    }
    http_connection_destroy(&uploader->connection);
    arena_free(&arena);
    return NULL;
}

static status_t commit(uploader_t *uploader, value_t *outcome, failure_t *err) {
    value_t options = ingest_options_encode(&uploader->job->options, uploader->arena);
    value_add(&options, "files", uploader->files, uploader->arena);
    commit_watch_t watch = {
        .uploader = {uploader->server, .job = uploader->job, .upload = uploader->upload}};
    sem_init(&watch.answered, 0, 0);
    pthread_t thread;
    bool is_watched = uploader->job->progress && !thread_start(&thread, watch_commit, &watch, err);
    status_t status =
        ask(uploader, OPERATION_upload_commit, options, outcome, uploader->arena, err);
    if (is_watched) {
        sem_post(&watch.answered);
        pthread_join(thread, NULL);
    }
    sem_destroy(&watch.answered);
    return status;
}

status_t server_ingest(const remote_server_t *server, http_connection_t *connection,
                       const ingest_job_t *job, value_t *outcome, arena_t *arena, failure_t *err) {
    uploader_t uploader = {server, connection, job, .files = value_array(), .arena = arena};
    TRY(open_upload(&uploader, err));
    status_t status = send_files(&uploader, err);
    status = status ? status : commit(&uploader, outcome, err);
    if (status) {
        failure_t ignored; /* if this fails too, the upload expires */
        ignored.code =
            ask(&uploader, OPERATION_upload_abort, (value_t){0}, outcome, arena, &ignored);
    }
    return status;
}
