/* Tasks parse batches of rows. Each thread has an arena for each shard, so that a shard's memory
 * can be freed alone, and a document is never copied. */
#include "core/index/ingest/shard_buffers.h"

#include "core/base/hash.h"
#include "core/base/memory_permit.h"
#include "core/base/parallel.h"
#include "core/index/manifest/manifest.h"

enum { BATCH_BYTES = 64 << 10 };

struct shard_arenas {
    arena_t *by_shard;
};

typedef struct {
    input_row_t row;
    size_t shard;
    document_t document;
    size_t bytes; /* that the document takes in its arena */
} loaded_row_t;

typedef struct {
    LIST(loaded_row_t) rows;
    size_t bytes;
    size_t parsed; /* how many rows; `failure` is that of the next, if there is one */
    failure_t failure;
    arena_t arena;
} row_batch_t;

static void parse_batch(void *context, void *task, size_t thread) {
    const shard_buffers_t *buffers = context;
    const schema_t *schema = input_schema(buffers->input);
    size_t shard_count = buffers->shard_count;
    arena_t *arenas = buffers->arenas[thread].by_shard;
    row_batch_t *batch = task;
    for (batch->parsed = 0; batch->parsed < batch->rows.count; batch->parsed++) {
        loaded_row_t *next = &batch->rows.items[batch->parsed];
        next->shard = shard_of(next->row.id, shard_count);
        arena_t *arena = &arenas[next->shard];
        size_t before = arena->used_bytes;
        if (input_parse_row(schema, &next->row, &next->document, arena, &batch->arena,
                            &batch->failure)) {
            break;
        }
        next->bytes = arena->used_bytes - before;
    }
}

/* The cells of a CSV row count as they were read, since their types may widen before a repeat. */
static uint64_t digest_row(const loaded_row_t *loaded, uint64_t digest) {
    const document_t *document = &loaded->document;
    for (size_t i = 0; i < document->field_count; i++) {
        const field_values_t *values = &document->fields[i];
        if (values->field->type == FIELD_VECTOR) {
            size_t size = values->count * values->field->dimensions * sizeof(float);
            digest = hash_seeded((slice_t){(const char *)values->vectors, size}, digest);
        }
    }
    bool has_cells = loaded->row.place.source->notation != NOTATION_JSON;
    return hash_seeded(has_cells ? loaded->row.body : document->stored, digest);
}

static void add_document(shard_buffers_t *buffers, const loaded_row_t *loaded) {
    shard_buffer_t *shard = &buffers->shards[loaded->shard];
    size_t count = shard->documents.count;
    size_t capacity = shard->documents.capacity;
    shard->is_unsorted =
        shard->is_unsorted ||
        (count && slice_compare(shard->documents.items[count - 1].id, loaded->document.id) >= 0);
    list_push(&shard->documents, loaded->document);
    size_t bytes = loaded->bytes + (shard->documents.capacity - capacity) * sizeof(document_t);
    shard->bytes += bytes;
    buffers->bytes += bytes;
    buffers->digest = digest_row(loaded, buffers->digest);
}

static void add_batch(void *context, void *task) {
    shard_buffers_t *buffers = context;
    row_batch_t *batch = task;
    for (size_t i = 0; i < batch->parsed; i++) {
        add_document(buffers, &batch->rows.items[i]);
    }
    if (!buffers->failure.code && batch->parsed < batch->rows.count) {
        buffers->failure = batch->failure;
    }
    batch->rows.count = batch->bytes = 0;
    arena_reset(&batch->arena);
}

static void release_batch(void *task) {
    row_batch_t *batch = task;
    free(batch->rows.items);
    arena_free(&batch->arena);
}

shard_buffers_t *shard_buffers_new(input_t *input, size_t shard_count) {
    static const task_type_t type = {sizeof(row_batch_t), parse_batch, add_batch, release_batch};
    shard_buffers_t *buffers = zalloc(sizeof *buffers);
    *buffers = (shard_buffers_t){.input = input,
                                 .shards = zalloc_array(shard_count, sizeof(shard_buffer_t)),
                                 .shard_count = shard_count,
                                 .threads = parallel_threads(),
                                 .queue = task_queue_new(&type, buffers)};
    buffers->arenas = zalloc_array(buffers->threads, sizeof *buffers->arenas);
    for (size_t i = 0; i < buffers->threads; i++) {
        buffers->arenas[i].by_shard = zalloc(shard_count * sizeof(arena_t) + PARALLEL_GAP_BYTES);
    }
    return buffers;
}

void shard_buffers_destroy(shard_buffers_t **buffers) {
    shard_buffers_t *self = *buffers;
    task_queue_destroy(&self->queue);
    for (size_t i = 0; i < self->shard_count; i++) {
        shard_buffers_clear(self, i);
    }
    for (size_t i = 0; i < self->threads; i++) {
        free(self->arenas[i].by_shard);
    }
    free(self->arenas);
    free(self->shards);
    free(self);
    *buffers = NULL;
}

/* A long row is parsed where the input lends it, before the input moves on. */
static status_t submit_row(shard_buffers_t *buffers, size_t *bytes, failure_t *err) {
    row_batch_t *batch = task_queue_next(buffers->queue);
    input_row_t row;
    TRY(input_advance(buffers->input, &row.id, err));
    TRY(memory_permit_acquire(input_row_bytes(buffers->input), err));
    TRY(input_read_row(buffers->input, &row, &batch->arena, err));
    bool is_long = row.body.size > 2 * BATCH_BYTES;
    if (!is_long) {
        row.id = arena_copy(&batch->arena, row.id);
        row.body = arena_copy(&batch->arena, row.body);
    }
    list_push(&batch->rows, (loaded_row_t){.row = row});
    buffers->taken++;
    size_t held = sizeof(loaded_row_t) + row.id.size + row.bytes; /* a body may be one byte */
    *bytes += held;
    batch->bytes += held;
    if (batch->bytes >= BATCH_BYTES) {
        task_queue_submit(buffers->queue);
    }
    if (is_long) {
        task_queue_drain(buffers->queue);
    }
    return STATUS_OK;
}

status_t shard_buffers_fill(shard_buffers_t *buffers, size_t bytes, failure_t *err) {
    uint64_t rows = input_rows(buffers->input);
    status_t status = STATUS_OK;
    for (size_t taken_bytes = 0;
         !status && !buffers->failure.code && buffers->taken < rows && taken_bytes <= bytes;) {
        status = submit_row(buffers, &taken_bytes, err);
    }
    task_queue_submit(buffers->queue);
    task_queue_drain(buffers->queue);
    if (buffers->failure.code) { /* it lies before whatever stopped the reading */
        *err = buffers->failure;
        return failure_code(err);
    }
    return status;
}

size_t shard_buffers_fullest(const shard_buffers_t *buffers) {
    size_t fullest = 0;
    for (size_t i = 1; i < buffers->shard_count; i++) {
        if (buffers->shards[i].bytes > buffers->shards[fullest].bytes) {
            fullest = i;
        }
    }
    return fullest;
}

void shard_buffers_clear(shard_buffers_t *buffers, size_t shard) {
    for (size_t i = 0; i < buffers->threads; i++) {
        arena_free(&buffers->arenas[i].by_shard[shard]);
    }
    buffers->bytes -= buffers->shards[shard].bytes;
    free(buffers->shards[shard].documents.items);
    buffers->shards[shard] = (shard_buffer_t){0};
}
