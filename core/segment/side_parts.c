#include "core/segment/side_parts.h"

#include "core/base/cancel.h"
#include "core/base/parallel.h"
#include "core/segment/columns/column.h"

struct side_parts {
    file_writer_t *writer;
    const schema_t *schema;
    const view_t *views;
    const merge_t *merge; /* NULL when building from the next three */
    const document_t *documents;
    uint32_t count;
    const field_rows_t *fields;

    task_queue_t *queue;
    file_writer_t *finished; /* the parts that have been collected */
};

typedef struct {
    const field_t *field; /* whose column it writes; NULL for the ids */
    file_writer_t *part;
} side_task_t;

static void write_ids(file_writer_t *writer, const document_t *documents, uint32_t count) {
    blobs_writer_t ids = blobs_begin(writer, ID_KINDS);
    for (uint32_t row = 0; row < count; row++) {
        blobs_add(&ids, documents[row].id);
    }
    blobs_finish(&ids);
}

static void merge_ids(file_writer_t *writer, const view_t *views, const merge_t *merge) {
    blobs_writer_t ids = blobs_begin(writer, ID_KINDS);
    for (uint32_t row = 0; row < merge->rows; row++) {
        struct row_origin origin = merge->origins[row];
        blobs_add(&ids, segment_id(views[origin.source].segment, origin.row));
    }
    blobs_finish(&ids);
}

static void write_part(void *context, void *argument, size_t thread) {
    (void)thread;
    const side_parts_t *parts = context;
    const side_task_t *task = argument;
    if (task->field && parts->merge) {
        column_merge(task->part, task->field, parts->merge);
    } else if (task->field) {
        column_write(task->part, &parts->fields[task->field - parts->schema->fields]);
    } else if (parts->merge) {
        merge_ids(task->part, parts->views, parts->merge);
    } else {
        write_ids(task->part, parts->documents, parts->count);
    }
}

static void keep_part(void *parts, void *task) {
    file_writer_append_part(((side_parts_t *)parts)->finished, &((side_task_t *)task)->part);
}

static void submit(side_parts_t *parts, const field_t *field) {
    side_task_t *task = task_queue_next(parts->queue);
    *task = (side_task_t){field, file_writer_new_part(file_writer_scratch(parts->writer))};
    task_queue_submit(parts->queue);
}

static side_parts_t *start(side_parts_t given) {
    static const task_type_t type = {sizeof(side_task_t), write_part, keep_part, NULL};
    side_parts_t *parts = zalloc(sizeof *parts);
    *parts = given;
    parts->queue = task_queue_new(&type, parts);
    parts->finished = file_writer_new_part(file_writer_scratch(parts->writer));
    submit(parts, NULL);
    for (size_t i = 0; i < parts->schema->field_count && !cancel_requested(); i++) {
        const field_t *field = &parts->schema->fields[i];
        if (field_has_column(field) &&
            (parts->merge ? !field->vacant : parts->fields[i].count > 0)) {
            submit(parts, field);
        }
    }
    return parts;
}

side_parts_t *side_parts_build(file_writer_t *writer, const schema_t *schema,
                               const document_t *documents, uint32_t count,
                               const field_rows_t *fields) {
    return start((side_parts_t){.writer = writer,
                                .schema = schema,
                                .documents = documents,
                                .count = count,
                                .fields = fields});
}

side_parts_t *side_parts_merge(file_writer_t *writer, const schema_t *schema, const view_t *views,
                               const merge_t *merge) {
    return start(
        (side_parts_t){.writer = writer, .schema = schema, .views = views, .merge = merge});
}

void side_parts_finish(side_parts_t **parts) {
    side_parts_t *self = *parts;
    task_queue_destroy(&self->queue);
    file_writer_append_part(self->writer, &self->finished);
    free(self);
    *parts = NULL;
}
