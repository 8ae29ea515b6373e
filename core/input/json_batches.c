/* The reading thread finds where each object ends, and copies the short ones into batches for tasks
 * to parse. A long one can take many times its size to parse, so it is parsed in place, and alone.
 */
#include "core/input/json_batches.h"

#include "core/base/memory_permit.h"
#include "core/base/pack.h"
#include "core/base/parallel.h"

enum { BATCH_BYTES = 64 << 10 };

typedef struct {
    const stream_t *stream;
    task_queue_t *queue;
    json_row_fn *take;
    void *context;
    failure_t failure; /* the first, in the file's order */
} batch_reader_t;

typedef struct {
    buffer_t texts;
    buffer_t packed;
    LIST(struct batched_row {
        size_t text_size;
        size_t label_size;
        json_row_t row;
    })
    rows;
    size_t parsed; /* how many rows; `failure` is that of the next, if there is one */
    failure_t failure;
    arena_t arena;
} json_batch_t;

static status_t parse_row(const batch_reader_t *reader, const json_text_t *text, json_row_t *row,
                          arena_t *arena, failure_t *err) {
    *row = (json_row_t){.line = text->line};
    if (text->label.size) {
        TRY(json_text_parse(reader->stream, text->label, text->line, &row->non_finite, &row->label,
                            arena, err));
    }
    return json_text_parse(reader->stream, text->text, text->line, &row->non_finite, &row->value,
                           arena, err);
}

static void parse_batch(void *context, void *task, size_t thread) {
    (void)thread;
    const batch_reader_t *reader = context;
    json_batch_t *batch = task;
    const char *text = batch->texts.data;
    for (batch->parsed = 0; batch->parsed < batch->rows.count; batch->parsed++) {
        struct batched_row *next = &batch->rows.items[batch->parsed];
        json_text_t found = {
            {text, next->text_size}, {text + next->text_size, next->label_size}, next->row.line};
        if (parse_row(reader, &found, &next->row, &batch->arena, &batch->failure)) {
            break;
        }
        text += next->text_size + next->label_size;
        size_t before = batch->packed.size;
        pack_append(&batch->packed, &next->row.value);
        next->row.packed.size = batch->packed.size - before;
    }
}

static void take_batch(void *context, void *task) {
    batch_reader_t *reader = context;
    json_batch_t *batch = task;
    failure_t *failure = &reader->failure;
    const char *packed = batch->packed.data;
    for (size_t i = 0; i < batch->parsed && !failure->code; i++) {
        json_row_t *row = &batch->rows.items[i].row;
        row->packed.data = packed;
        packed += row->packed.size;
        failure->code = reader->take(reader->context, row, failure);
    }
    if (!failure->code && batch->parsed < batch->rows.count) {
        *failure = batch->failure;
    }
    batch->texts.size = batch->packed.size = batch->rows.count = 0;
    arena_reset(&batch->arena);
}

static void release_batch(void *task) {
    json_batch_t *batch = task;
    buffer_free(&batch->texts);
    buffer_free(&batch->packed);
    free(batch->rows.items);
    arena_free(&batch->arena);
}

static status_t take_long_row(const batch_reader_t *reader, const json_text_t *text,
                              failure_t *err) {
    arena_t arena = {0};
    json_row_t row;
    bool failed =
        parse_row(reader, text, &row, &arena, err) || reader->take(reader->context, &row, err);
    arena_free(&arena);
    memory_permit_release(); /* which the stream may have acquired for the row */
    return failed ? failure_code(err) : STATUS_OK;
}

/* Hands over all the rows that have been read. */
static status_t catch_up(void *context, failure_t *err) {
    batch_reader_t *reader = context;
    task_queue_submit(reader->queue);
    task_queue_drain(reader->queue);
    if (reader->failure.code) {
        *err = reader->failure;
    }
    return reader->failure.code;
}

static status_t submit_row(void *context, const json_text_t *text, failure_t *err) {
    batch_reader_t *reader = context;
    if (reader->failure.code) {
        return catch_up(reader, err);
    }
    if (text->text.size + text->label.size > 2 * BATCH_BYTES) {
        TRY(catch_up(reader, err));
        return take_long_row(reader, text, err);
    }
    json_batch_t *batch = task_queue_next(reader->queue);
    buffer_append_slice(&batch->texts, text->text);
    buffer_append_slice(&batch->texts, text->label);
    list_push(&batch->rows,
              (struct batched_row){text->text.size, text->label.size, {.line = text->line}});
    if (batch->texts.size >= BATCH_BYTES) {
        task_queue_submit(reader->queue);
    }
    return STATUS_OK;
}

status_t json_batches_read(json_walk_t *walk, json_row_fn *take, void *context, failure_t *err) {
    static const task_type_t type = {sizeof(json_batch_t), parse_batch, take_batch, release_batch};
    stream_t *stream = walk->rows.cursor.stream;
    batch_reader_t reader = {.stream = stream, .take = take, .context = context};
    reader.queue = task_queue_new(&type, &reader);
    walk->take = submit_row;
    walk->context = &reader;
    stream_on_idle(stream, catch_up, &reader);
    status_t reading = json_walk(walk, err);
    stream_on_idle(stream, NULL, NULL);
    status_t earlier = catch_up(&reader, err); /* its rows lie before what stopped the reading */
    task_queue_destroy(&reader.queue);
    walk->context = NULL;
    return earlier ? earlier : reading;
}
