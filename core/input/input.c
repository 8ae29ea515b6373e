/* Every row takes one path, whatever its format: it gets its id, inference sees it, and it goes to
 * the spool as msgpack. A CSV cell waits there as text, since its type is known only at the end. */
#include "core/input/input.h"

#include <inttypes.h>

#include "core/base/cancel.h"
#include "core/base/limits.h"
#include "core/base/memory_permit.h"
#include "core/base/pack.h"
#include "core/input/csv_rows.h"
#include "core/input/ids.h"
#include "core/input/inference.h"
#include "core/input/json_rows.h"
#include "core/input/matrix.h"
#include "core/input/npy.h"
#include "core/schema/suggest_fields.h"

enum { SNIFFED_BYTES = 4096 };

typedef struct {
    slice_t field;
    const char *path;
    matrix_t *matrix;
} vector_file_t;

typedef struct {
    const field_t *field;
    spool_t *spool;
} vector_spool_t;

struct input {
    input_options_t options;
    arena_t arena;
    arena_t row_arena;
    buffer_t text; /* scratch: a row's msgpack, or input_place's result */
    schema_t given;
    schema_t known; /* has no vacant fields */
    schema_t schema;
    bool finished;
    ids_t ids;
    inference_t *inference;
    rows_t rows;
    LIST(vector_file_t) vectors;
    LIST(vector_spool_t) spools;
};

static status_t combine_schemas(input_t *input, failure_t *err) {
    const input_options_t *options = &input->options;
    schema_t stored = options->stored ? *options->stored : schema_default();
    schema_t given = schema_default();
    if (options->schema) {
        TRY(schema_parse(&given, options->schema, &input->arena, err));
    }
    if (options->id_field) {
        input->ids.requested = slice_of(options->id_field);
    } else if (options->replaces || stored.id_field.size == 0) {
        input->ids.requested = given.id_field;
    }
    input->given = given;
    stored = schema_in_use(&stored, &input->arena);
    given = schema_in_use(&given, &input->arena);
    if (options->replaces) {
        given.id_field = input->ids.requested;
        return schema_after_replace(&input->known, &stored, &given, &input->arena, err);
    }
    return schema_merge(&input->known, &stored, &given, &input->arena, err);
}

status_t input_new(input_t **out, const input_options_t *options, failure_t *err) {
    input_t *input = zalloc(sizeof *input);
    input->options = *options;
    input->rows = rows_in(options->scratch);
    input->inference = inference_new(&input->known);
    if (combine_schemas(input, err)) {
        input_destroy(&input);
        return failure_code(err);
    }
    input->ids.field = input->known.id_field;
    input->ids.required = options->needs_ids;
    *out = input;
    return STATUS_OK;
}

void input_destroy(input_t **input) {
    input_t *self = *input;
    if (!self) {
        return;
    }
    for (size_t i = 0; i < self->vectors.count; i++) {
        matrix_destroy(&self->vectors.items[i].matrix);
    }
    free(self->vectors.items);
    for (size_t i = 0; i < self->spools.count; i++) {
        spool_destroy(&self->spools.items[i].spool);
    }
    free(self->spools.items);
    rows_free(&self->rows);
    inference_destroy(&self->inference);
    ids_free(&self->ids);
    buffer_free(&self->text);
    arena_free(&self->row_arena);
    arena_free(&self->arena);
    free(self);
    *input = NULL;
}

static row_source_t *add_source(input_t *input, const char *name, const char *unit) {
    assert(!input->finished);
    row_source_t *source = arena_array(&input->arena, row_source_t, 1);
    *source = (row_source_t){.name = arena_copy(&input->arena, slice_of(name)).data, .unit = unit};
    return source;
}

static status_t store_row(input_t *input, value_t row, row_place_t place, failure_t *err) {
    if (row.kind != VALUE_OBJECT) {
        return failure_set(err, STATUS_INVALID, "a document must be an object, not %s",
                           value_kind_name(row.kind));
    }
    slice_t id;
    TRY(ids_assign(&input->ids, &row, place, input->rows.count, &id, &input->row_arena, err));
    input->known.id_field = input->ids.field;
    TRY(inference_observe(input->inference, &row, place, &input->row_arena, err));
    input->text.size = 0;
    pack_append(&input->text, &row);
    if (input->text.size > LIMIT_DOCUMENT_BYTES) {
        return failure_set(err, STATUS_LIMIT, "the document takes %zu bytes, and the limit is %d",
                           input->text.size, LIMIT_DOCUMENT_BYTES);
    }
    rows_append(&input->rows, place, id, buffer_slice(&input->text));
    buffer_clear(&input->text);
    return STATUS_OK;
}

static status_t add_row(input_t *input, value_t row, row_place_t place, failure_t *err) {
    TRY(cancel_check(err));
    if (store_row(input, row, place, err)) {
        return failure_wrap(err, PLACE_FORMAT, PLACE_ARGS(place));
    }
    arena_reset(&input->row_arena);
    memory_permit_release(); /* the stream acquires it for a long row */
    return STATUS_OK;
}

/* Either `json` or `csv` is set. */
typedef struct {
    stream_t *stream;
    json_rows_t *json;
    csv_rows_t *csv;
} row_reader_t;

/* Names common binary formats, which the CSV reader would misreport as text in a wrong encoding. */
static status_t refuse_binary(const stream_t *stream, failure_t *err) {
    const struct {
        slice_t magic;
        const char *remedy;
    } formats[] = {
        {NPY_MAGIC, "a .npy file; give it as --vectors FIELD=FILE, beside a file of documents"},
        {SLICE("\x1f\x8b"), "gzip data; pipe it through `gunzip -c` and ingest -"},
        {SLICE("PK\x03\x04"), "a zip archive or a workbook; unpack it, or save it as CSV"},
        {SLICE("PAR1\x15"), "Parquet; save it as JSON Lines or CSV"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (slice_starts_with(stream_window(stream), formats[i].magic)) {
            return failure_set(err, STATUS_INVALID, "%s is %s", stream_name(stream),
                               formats[i].remedy);
        }
    }
    return STATUS_OK;
}

static bool is_json(const char *path, slice_t start) {
    if (path_has_extension(path, ".csv") || path_has_extension(path, ".tsv")) {
        return false;
    }
    start = slice_trim(start);
    return path_has_extension(path, ".json") || path_has_extension(path, ".jsonl") ||
           path_has_extension(path, ".ndjson") || start.size == 0 || start.data[0] == '{' ||
           start.data[0] == '[';
}

static status_t read_file(input_t *input, row_reader_t *reader, stream_origin_t origin,
                          failure_t *err) {
    TRY(stream_open_text(&reader->stream, origin, input->options.encoding, err));
    const stream_t *stream = reader->stream;
    TRY(stream_fill(reader->stream, SNIFFED_BYTES, err));
    TRY(refuse_binary(stream, err));
    row_source_t *source = add_source(input, stream_name(stream), "line");
    if (is_json(origin.name, stream_window(stream))) {
        reader->json = json_rows_new(&reader->stream);
    } else {
        TRY(csv_rows_open(&reader->csv, reader->stream, source, &input->known,
                          input->options.id_field, err));
    }
    for (uint64_t reported = 0;;) {
        value_t row;
        bool found;
        TRY(reader->json ? json_rows_next(reader->json, &row, &found, &input->row_arena, err)
                         : csv_rows_next(reader->csv, &row, &found, &input->row_arena, err));
        if (stream_position(stream) != reported) {
            reported = stream_position(stream);
            progress_report(input->options.progress, "reading", reported, stream_total(stream));
        }
        if (!found) {
            return STATUS_OK;
        }
        uint64_t line = reader->json ? json_rows_line(reader->json) : csv_rows_line(reader->csv);
        TRY(add_row(input, row, (row_place_t){source, line}, err));
    }
}

status_t input_add_file(input_t *input, stream_origin_t origin, failure_t *err) {
    row_reader_t reader = {0};
    status_t status = read_file(input, &reader, origin, err);
    json_rows_destroy(&reader.json);
    csv_rows_destroy(&reader.csv);
    stream_destroy(&reader.stream);
    memory_permit_release();
    return status;
}

status_t input_add_each(input_t *input, size_t count, input_next_fn *next, void *context,
                        const char *name, failure_t *err) {
    const row_source_t *source = add_source(input, name, "document");
    for (size_t i = 0; i < count; i++) {
        value_t document;
        TRY(next(context, &document, &input->row_arena, err));
        TRY(add_row(input, document, (row_place_t){source, i + 1}, err));
    }
    return STATUS_OK;
}

status_t input_add_vectors(input_t *input, slice_t field, stream_origin_t origin, failure_t *err) {
    assert(!input->finished);
    vector_file_t vectors = {.field = arena_copy(&input->arena, field),
                             .path = arena_copy(&input->arena, slice_of(origin.name)).data};
    TRY(matrix_open(&vectors.matrix, origin, input->options.scratch, err));
    list_push(&input->vectors, vectors);
    return STATUS_OK;
}

status_t input_finish(input_t *input, failure_t *err) {
    assert(!input->finished);
    input->finished = true;
    for (size_t i = 0; i < input->vectors.count; i++) {
        const vector_file_t *vectors = &input->vectors.items[i];
        if (matrix_rows(vectors->matrix) != input->rows.count) {
            return failure_set(err, STATUS_INVALID,
                               "%s has %" PRIu64 " vectors, but there are %" PRIu64 " documents",
                               vectors->path, matrix_rows(vectors->matrix), input->rows.count);
        }
        TRY(inference_add_vectors(input->inference, vectors->field,
                                  matrix_dimensions(vectors->matrix), vectors->path, err));
    }
    TRY(inference_schema(input->inference, &input->schema, &input->arena, err));
    if (input->options.stored) {
        schema_keep_known(&input->schema, input->options.stored, &input->arena);
    }
    schema_keep_known(&input->schema, &input->given, &input->arena);
    TRY(suggest_fields_check(&input->schema, err));
    return input->rows.count ? suggest_fields_require(&input->schema, input->options.stored, err)
                             : STATUS_OK;
}

void input_supply_vectors(input_t *input, const field_t *field, spool_t **spool) {
    list_push(&input->spools, (vector_spool_t){field, *spool});
    *spool = NULL;
}

value_t input_notes(const input_t *input, arena_t *arena) {
    return inference_notes(input->inference, input_schema(input), arena);
}

const schema_t *input_schema(const input_t *input) {
    assert(input->finished);
    return &input->schema;
}

uint64_t input_rows(const input_t *input) {
    return input->rows.count;
}

void input_rewind(input_t *input) {
    rows_rewind(&input->rows);
}

status_t input_advance(input_t *input, slice_t *id, failure_t *err) {
    TRY(cancel_check(err));
    TRY(rows_advance(&input->rows, err));
    *id = input->rows.current_id;
    return STATUS_OK;
}

size_t input_row_bytes(const input_t *input) {
    return input->rows.current.body_size;
}

static void type_cells(input_t *input, value_t *row, notation_t notation) {
    for (member_t *member = row->members; member < row->members + row->count; member++) {
        const field_t *field = schema_field_in_use(&input->schema, member->key);
        if (field && member->value.kind == VALUE_TEXT &&
            !slice_equal(member->key, input->schema.id_field)) {
            member->value = csv_cell_value(member->value.text, notation, field, &input->row_arena);
        }
    }
}

static void set_vector(input_t *input, value_t *row, slice_t field, slice_t numbers) {
    for (size_t i = 0; i < row->count; i++) {
        if (slice_equal(row->members[i].key, field)) { /* a null or an empty array */
            row->members[i].value = value_bytes(numbers);
            return;
        }
    }
    value_add_member(row, field, value_bytes(numbers), &input->row_arena);
}

static status_t attach_vector(input_t *input, const vector_file_t *vectors, value_t *row,
                              failure_t *err) {
    size_t size = matrix_dimensions(vectors->matrix) * sizeof(float);
    void *numbers = arena_alloc(&input->row_arena, size, 1);
    TRY(matrix_read(vectors->matrix, input->rows.visited - 1, numbers, err));
    set_vector(input, row, vectors->field, (slice_t){numbers, size});
    return STATUS_OK;
}

static status_t attach_supplied(input_t *input, const vector_spool_t *supplied, value_t *row,
                                failure_t *err) {
    size_t size = 1 + supplied->field->dimensions * sizeof(float);
    uint64_t offset = (input->rows.visited - 1) * size;
    slice_t entry = {0};
    TRY(offset < spool_size(supplied->spool)
            ? spool_read(supplied->spool, offset, size, &entry, err)
            : STATUS_OK);
    if (entry.size && entry.data[0]) {
        set_vector(input, row, supplied->field->name,
                   arena_copy(&input->row_arena, slice_from(entry, 1)));
    }
    return STATUS_OK;
}

static status_t parse_current(input_t *input, document_t *out, arena_t *arena, failure_t *err) {
    slice_t body;
    value_t row;
    arena_reset(&input->row_arena);
    TRY(rows_body(&input->rows, &body, err));
    TRY(pack_parse(&row, body, &input->row_arena, err));
    notation_t notation = input->rows.current.place.source->notation;
    if (notation != NOTATION_JSON) {
        type_cells(input, &row, notation);
    }
    for (size_t i = 0; i < input->vectors.count; i++) {
        TRY(attach_vector(input, &input->vectors.items[i], &row, err));
    }
    for (size_t i = 0; i < input->spools.count; i++) {
        TRY(attach_supplied(input, &input->spools.items[i], &row, err));
    }
    return document_parse(out, input->rows.current_id, &row, &input->schema, arena, err);
}

status_t input_document(input_t *input, document_t *out, arena_t *arena, failure_t *err) {
    assert(input->finished && input->rows.visited);
    if (parse_current(input, out, arena, err)) {
        return failure_wrap(err, "%s, id \"%.*s\"", input_place(input),
                            SLICE_ARGS(input->rows.current_id));
    }
    return STATUS_OK;
}

const char *input_place(input_t *input) {
    input->text.size = 0;
    buffer_printf(&input->text, PLACE_FORMAT, PLACE_ARGS(input->rows.current.place));
    return input->text.data;
}
