#include "clients/remote/ingest.h"

#include <inttypes.h>

#include "core/base/limits.h"
#include "core/input/stream.h"

enum { PART_BYTES = 16 << 20 };

typedef struct {
    const remote_server_t *server;
    http_connection_t *connection;
    const ingest_job_t *order;
    const char *path; /* of the upload */
    size_t part_bytes;
    uint64_t parts;
    value_t files; /* as the commit lists them */
    arena_t *arena;
} sending_t;

static status_t open_upload(sending_t *sending, failure_t *err) {
    arena_t *arena = sending->arena;
    remote_call_t exchange = {.method = "POST",
                              .path = server_path(sending->order->collection, "uploads", arena),
                              .shape = SHAPE_UPLOAD};
    value_t answer;
    TRY(server_exchange(sending->server, sending->connection, &exchange, &answer, arena, err));
    const char *id = http_escape(value_get_text(&answer, "upload"), "", arena);
    int64_t most_bytes = value_get(&answer, "part_bytes")->integer;
    sending->path = arena_printf(arena, "%s/%s", exchange.path, id).data;
    sending->part_bytes = (size_t)MAXIMUM(1, MINIMUM(most_bytes, PART_BYTES));
    return STATUS_OK;
}

static status_t send_part(sending_t *sending, slice_t bytes, failure_t *err) {
    arena_t arena = {0};
    remote_call_t exchange = {
        .method = "PUT",
        .path = arena_printf(&arena, "%s/%" PRIu64, sending->path, ++sending->parts).data,
        .body = bytes,
        .is_binary = true,
        .shape = SHAPE_ANY};
    value_t answer;
    status_t status =
        server_exchange(sending->server, sending->connection, &exchange, &answer, &arena, err);
    arena_free(&arena);
    return status;
}

static status_t send_stream(sending_t *sending, stream_t *stream, slice_t field, failure_t *err) {
    uint64_t before = sending->parts;
    for (uint64_t sent = 0;;) {
        TRY(stream_fill(stream, sending->part_bytes, err));
        slice_t part = stream_window(stream);
        part.size = MINIMUM(part.size, sending->part_bytes);
        if (part.size == 0) {
            break;
        }
        TRY(send_part(sending, part, err));
        stream_skip(stream, part.size);
        sent += part.size;
        progress_report(sending->order->progress, "uploading", sent, stream_total(stream));
    }
    arena_t *arena = sending->arena;
    value_t file = value_object();
    value_add(&file, "name", value_text(arena_copy(arena, slice_of(stream_name(stream)))), arena);
    value_add(&file, "parts", value_count(sending->parts - before), arena);
    if (field.size) {
        value_add(&file, "vectors", value_text(field), arena);
    }
    value_append(&sending->files, file, arena);
    return STATUS_OK;
}

static status_t send_files(sending_t *sending, failure_t *err) {
    for (size_t i = 0; i < sending->order->file_count; i++) {
        const ingest_file_t *file = &sending->order->files[i];
        stream_t *stream;
        TRY(stream_open_raw(&stream, file->origin, err));
        status_t status = send_stream(sending, stream, file->field, err);
        stream_destroy(&stream);
        TRY(status);
    }
    return STATUS_OK;
}

/* The upload's id serves as its key. */
static status_t commit(sending_t *sending, value_t *answer, failure_t *err) {
    arena_t *arena = sending->arena;
    value_t body = ingest_options_write(&sending->order->options, arena);
    value_add(&body, "files", sending->files, arena);
    remote_call_t exchange = {.method = "POST",
                              .path = arena_printf(arena, "%s/commit", sending->path).data,
                              .body = server_body(&body, arena),
                              .effect = EFFECT_KEYED,
                              .work_ms = LIMIT_TIMEOUT_MS,
                              .shape = SHAPE_OUTCOME};
    return server_exchange(sending->server, sending->connection, &exchange, answer, arena, err);
}

/* If this fails too, the upload expires. */
static void abandon(sending_t *sending) {
    remote_call_t exchange = {
        .method = "DELETE", .path = sending->path, .effect = EFFECT_ONCE, .shape = SHAPE_ANY};
    value_t answer;
    failure_t ignored;
    ignored.code = server_exchange(sending->server, sending->connection, &exchange, &answer,
                                   sending->arena, &ignored);
}

status_t server_ingest(const remote_server_t *server, http_connection_t *connection,
                       const ingest_job_t *order, outcome_t *outcome, ingested_t *report,
                       arena_t *arena, failure_t *err) {
    sending_t sending = {server, connection, order, .files = value_array(), .arena = arena};
    value_t answer;
    TRY(collection_check_name(order->collection, err));
    TRY(open_upload(&sending, err));
    if (send_files(&sending, err) || commit(&sending, &answer, err)) {
        abandon(&sending);
        return failure_code(err);
    }
    TRY(record_decode(outcome_record(), outcome, &answer, arena, err));
    return record_decode(ingested_record(), report, &answer, arena, err);
}
