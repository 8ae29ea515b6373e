/* Building and merging both write the ids, the stored documents, the columns, the other parts of
 * each field in the schema's order, and the titles. Building turns documents into one list of rows
 * for each field; merging decides where each row goes. Each part has its own writer. The columns
 * are written side by side, and the other large parts spread their own work over the threads. */
#include "core/segment/build.h"

#include "core/base/cancel.h"
#include "core/base/parallel.h"
#include "core/segment/columns/column.h"
#include "core/segment/interleave.h"
#include "core/segment/postings/text_index.h"
#include "core/segment/titles/titles.h"
#include "core/segment/vectors/vectors.h"

typedef struct {
    file_writer_t *writer;
    const schema_t *schema;
    const field_rows_t *fields; /* to build from; NULL in a merge */
    const merge_t *merge;
} columns_job_t;

typedef struct {
    size_t field;
    file_writer_t *part;
} column_task_t;

static void write_column(void *context, void *argument, size_t thread) {
    (void)thread;
    const columns_job_t *job = context;
    const column_task_t *task = argument;
    if (job->fields) {
        column_write(task->part, &job->fields[task->field]);
    } else {
        column_merge(task->part, &job->schema->fields[task->field], job->merge);
    }
}

static void append_column(void *context, void *task) {
    file_writer_append_part(((columns_job_t *)context)->writer, &((column_task_t *)task)->part);
}

static void write_columns(columns_job_t job) {
    static const task_type_t type = {sizeof(column_task_t), write_column, append_column, NULL};
    task_queue_t *queue = task_queue_new(&type, &job);
    for (size_t i = 0; i < job.schema->field_count && !cancel_requested(); i++) {
        const field_t *field = &job.schema->fields[i];
        if (field_has_column(field) && (job.fields ? job.fields[i].count > 0 : !field->vacant)) {
            column_task_t *task = task_queue_next(queue);
            *task = (column_task_t){i, file_writer_new_part(file_writer_scratch(job.writer))};
            task_queue_submit(queue);
        }
    }
    task_queue_destroy(&queue);
}

/* To add a kind of per-field index, call it from both write_parts and merge_parts. */
static status_t write_parts(file_writer_t *writer, const schema_t *schema, const field_rows_t *rows,
                            const codec_set_t *codecs, failure_t *err) {
    const field_t *field = rows->field;
    TRY(cancel_check(err));
    if (field->type == FIELD_TEXT) {
        TRY(text_index_write(writer, schema, rows, err));
    }
    if (field->type == FIELD_VECTOR) {
        vectors_write(writer, rows, codec_set_newest(codecs, field->name));
    }
    return STATUS_OK;
}

static void merge_parts(file_writer_t *writer, const schema_t *schema, const field_t *field,
                        const merge_t *merge, const codec_set_t *codecs) {
    if (field->type == FIELD_TEXT) {
        text_index_merge(writer, schema, field, merge);
    }
    if (field->type == FIELD_VECTOR) {
        vectors_merge(writer, field, merge, codec_set_newest(codecs, field->name));
    }
}

static status_t check_sizes(const document_t *documents, uint32_t count, failure_t *err) {
    for (uint32_t row = 0; row < count; row++) {
        const document_t *document = &documents[row];
        assert(row == 0 || slice_compare(documents[row - 1].id, document->id) < 0);
        if (document->id.size > LIMIT_ID_BYTES) {
            return failure_set(err, STATUS_LIMIT, "an id has %zu bytes, and the limit is %d",
                               document->id.size, LIMIT_ID_BYTES);
        }
        if (document->stored.size > STORED_MOST_BYTES) {
            return failure_set(err, STATUS_LIMIT,
                               "document \"%.*s\" takes %zu bytes to store, and the limit is %d",
                               SLICE_ARGS(document->id), document->stored.size, STORED_MOST_BYTES);
        }
    }
    return STATUS_OK;
}

static void write_documents(file_writer_t *writer, const document_t *documents, uint32_t count) {
    blobs_writer_t ids = blobs_begin(writer, ID_KINDS);
    for (uint32_t row = 0; row < count; row++) {
        blobs_add(&ids, documents[row].id);
    }
    blobs_finish(&ids);
    stored_writer_t *stored = stored_writer_new(writer);
    for (uint32_t row = 0; row < count && !cancel_requested(); row++) {
        stored_writer_add(stored, documents[row].stored);
    }
    stored_writer_finish(&stored);
}

/* The field's index in `schema`. The document may have been parsed under another copy of it. */
static size_t field_number(const schema_t *schema, const field_t *field) {
    size_t number = ((uintptr_t)field - (uintptr_t)schema->fields) / sizeof *field;
    if (number < schema->field_count) {
        return number;
    }
    const field_t *ours = schema_field(schema, field->name);
    assert(ours);
    return (size_t)(ours - schema->fields);
}

/* Regroups the values by field: returns a field_rows_t for each field of the schema. */
static field_rows_t *transpose(const document_t *documents, uint32_t count, const schema_t *schema,
                               arena_t *arena) {
    field_rows_t *fields = arena_array(arena, field_rows_t, schema->field_count);
    for (uint32_t row = 0; row < count; row++) {
        for (size_t i = 0; i < documents[row].field_count; i++) {
            fields[field_number(schema, documents[row].fields[i].field)].count++;
        }
    }
    for (size_t i = 0; i < schema->field_count; i++) {
        struct field_entry *entries = arena_array(arena, struct field_entry, fields[i].count);
        fields[i] = (field_rows_t){&schema->fields[i], count, entries, 0};
    }
    for (uint32_t row = 0; row < count; row++) {
        for (size_t i = 0; i < documents[row].field_count; i++) {
            const field_values_t *values = &documents[row].fields[i];
            field_rows_t *rows = &fields[field_number(schema, values->field)];
            rows->entries[rows->count++] = (struct field_entry){row, values};
        }
    }
    return fields;
}

static void copy_vectors(file_writer_t *writer, const field_t *field, uint32_t rows,
                         const copied_vectors_t *copied, const codec_set_t *codecs,
                         arena_t *arena) {
    merge_source_t *sources = arena_array(arena, merge_source_t, copied->view_count);
    for (size_t i = 0; i < copied->view_count; i++) {
        sources[i].file = segment_file(copied->views[i].segment);
    }
    vectors_merge(writer, field, &(merge_t){sources, copied->view_count, copied->origins, rows},
                  codec_set_newest(codecs, field->name));
}

status_t segment_rebuild(file_writer_t *writer, const document_t *documents, uint32_t count,
                         const schema_t *schema, const codec_set_t *codecs,
                         const copied_vectors_t *copied, failure_t *err) {
    assert(count > 0 && count < ROW_NONE);
    TRY(check_sizes(documents, count, err));
    write_documents(writer, documents, count);
    arena_t arena = {0};
    const field_rows_t *fields = transpose(documents, count, schema, &arena);
    write_columns((columns_job_t){.writer = writer, .schema = schema, .fields = fields});
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < schema->field_count; i++) {
        if (copied->fields && copied->fields[i]) {
            copy_vectors(writer, &schema->fields[i], count, copied, codecs, &arena);
        } else if (fields[i].count) {
            status = write_parts(writer, schema, &fields[i], codecs, err);
        }
    }
    arena_free(&arena);
    for (size_t i = 0; i < copied->view_count; i++) {
        TRY(view_recheck(&copied->views[i], err));
    }
    return status ? status : titles_write(writer, documents, count, schema, err);
}

status_t segment_build(file_writer_t *writer, const document_t *documents, uint32_t count,
                       const schema_t *schema, const codec_set_t *codecs, failure_t *err) {
    return segment_rebuild(writer, documents, count, schema, codecs, &(copied_vectors_t){0}, err);
}

static void merge_documents(file_writer_t *writer, const view_t *views, const merge_t *merge) {
    blobs_writer_t ids = blobs_begin(writer, ID_KINDS);
    for (uint32_t row = 0; row < merge->rows; row++) {
        struct row_origin origin = merge->origins[row];
        blobs_add(&ids, segment_id(views[origin.source].segment, origin.row));
    }
    blobs_finish(&ids);
    stored_merge(writer, merge);
}

status_t segment_merge(file_writer_t *writer, const view_t *views, size_t count,
                       uint64_t least_hash, uint64_t most_hash, const schema_t *schema,
                       const codec_set_t *codecs, uint32_t *rows, failure_t *err) {
    arena_t arena = {0};
    merge_t merge = {0};
    status_t status = interleave_views(&merge, views, count, least_hash, most_hash, &arena, err);
    if (!status && merge.rows) {
        merge_documents(writer, views, &merge);
        write_columns((columns_job_t){.writer = writer, .schema = schema, .merge = &merge});
        for (size_t i = 0; i < schema->field_count; i++) {
            /* A vacant field may come back with another type, so nothing is written for it. */
            if (!schema->fields[i].vacant) {
                merge_parts(writer, schema, &schema->fields[i], &merge, codecs);
            }
        }
        titles_merge(writer, &merge);
    }
    *rows = merge.rows;
    arena_free(&arena);
    /* Damage also explains ids that are out of order, so it is the error to report. */
    for (size_t i = 0; i < count; i++) {
        TRY(view_recheck(&views[i], err));
    }
    return status;
}
