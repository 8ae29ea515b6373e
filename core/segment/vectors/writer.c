/* Writes a vector field in one pass over its rows. The originals go straight to the file, and every
 * other section waits in a spool. Building and merging differ only in where a row comes from. */
#include "core/base/cancel.h"
#include "core/base/parallel.h"
#include "core/base/spool.h"
#include "core/segment/vectors/format.h"
#include "core/segment/vectors/graph_build.h"
#include "core/segment/vectors/sign_writer.h"
#include "core/segment/vectors/vectors.h"
#include "core/vector/encode.h"

typedef struct {
    file_writer_t *file;
    const field_t *field;
    vector_header_t header;
    bool one_per_row;
    packed_writer_t *starts;
    packed_writer_t *owners;

    const codec_t *codec;
    size_t stage_count;
    spool_t *offsets;
    struct {
        spool_t *codes;
        spool_t *shapes;
    } stages[CODEC_MOST_STAGES];
    sign_writer_t *signs;   /* NULL if the codec has none */
    graph_builder_t *graph; /* NULL if the field has none */
    bool keeps_originals;
    task_queue_t *encodings; /* NULL until a vector is to be encoded */
} vector_writer_t;

typedef struct {
    buffer_t vectors;
    uint32_t count;
    encoded_t encoded;
    arena_t arena;
} encoding_task_t;

static vector_writer_t writer_begin(file_writer_t *file, const field_t *field,
                                    const codec_t *codec) {
    assert(!codec || codec_fits(codec, field->dimensions, field->metric));
    const char *scratch = file_writer_scratch(file);
    vector_writer_t writer = {
        .file = file,
        .field = field,
        .header = {.dimensions = field->dimensions,
                   .codec_digest = codec ? codec_digest(codec) : 0},
        .one_per_row = true,
        .starts = packed_writer_new(file),
        .owners = packed_writer_new(file),
        .codec = codec,
        .stage_count = codec ? codec_stage_count(codec) : 0,
        .offsets = spool_new(scratch),
        .signs = codec && codec_has_signs(codec) ? sign_writer_new(codec, scratch) : NULL,
        .graph = codec && field->graph ? graph_builder_new(codec) : NULL,
        .keeps_originals = !codec || !field->codes_only,
    };
    for (size_t stage = 0; stage < writer.stage_count; stage++) {
        writer.stages[stage].codes = spool_new(scratch);
        writer.stages[stage].shapes = spool_new(scratch);
    }
    file_writer_begin(file, VECTOR_NUMBERS, field->name);
    return writer;
}

static size_t vector_bytes(const vector_writer_t *writer) {
    return writer->field->dimensions * sizeof(float);
}

/* Adds the next row, which may have no vector. Its codes must follow, if there is a codec. */
static void add_row(vector_writer_t *writer, const float *numbers, size_t count) {
    packed_writer_add(writer->starts, writer->header.count);
    for (size_t i = 0; i < count; i++) {
        packed_writer_add(writer->owners, writer->header.rows);
    }
    if (writer->keeps_originals) {
        file_writer_append(writer->file, numbers, count * vector_bytes(writer));
    }
    writer->one_per_row &= count == 1;
    writer->header.count += count;
    writer->header.rows++;
}

static void add_stage(vector_writer_t *writer, size_t stage, const part_codes_t *from,
                      vector_range_t range) {
    size_t count = range.end - range.first;
    size_t code_bytes = codec_stage_bytes(writer->codec, stage);
    spool_append(writer->stages[stage].codes, from->codes + range.first * code_bytes,
                 count * code_bytes);
    spool_append(writer->stages[stage].shapes, from->shapes + range.first,
                 count * sizeof *from->shapes);
    if (stage == 0) {
        spool_append(writer->offsets, from->offsets + range.first, count * sizeof *from->offsets);
    }
    if (writer->graph && stage < codec_part_count(writer->codec)) {
        graph_builder_add(writer->graph, stage, from, range);
    }
}

static void encode_batch(void *context, void *argument, size_t thread) {
    (void)thread;
    encoding_task_t *task = argument;
    task->encoded = codec_encode(((const vector_writer_t *)context)->codec,
                                 (const float *)task->vectors.data, task->count, &task->arena);
}

static void add_batch(void *context, void *argument) {
    vector_writer_t *writer = context;
    encoding_task_t *task = argument;
    const encoded_t *encoded = &task->encoded;
    for (size_t stage = 0; stage < writer->stage_count; stage++) {
        part_codes_t codes = {encoded->stages[stage].codes, encoded->stages[stage].shapes,
                              encoded->offsets};
        add_stage(writer, stage, &codes, (vector_range_t){0, task->count});
    }
    for (size_t i = 0; writer->signs && i < task->count; i++) {
        sign_writer_add(writer->signs, encoded->signs[i]);
    }
    task->vectors.size = task->count = 0;
    arena_reset(&task->arena);
}

static void release_batch(void *argument) {
    encoding_task_t *task = argument;
    buffer_free(&task->vectors);
    arena_free(&task->arena);
}

static void encode(vector_writer_t *writer, const float *numbers, size_t count) {
    static const task_type_t type = {sizeof(encoding_task_t), encode_batch, add_batch,
                                     release_batch};
    for (size_t i = 0; writer->codec && i < count; i++) {
        writer->encodings = writer->encodings ? writer->encodings : task_queue_new(&type, writer);
        encoding_task_t *task = task_queue_next(writer->encodings);
        buffer_append(&task->vectors, numbers + i * writer->field->dimensions,
                      vector_bytes(writer));
        if (++task->count == ENCODE_BATCH) {
            task_queue_submit(writer->encodings);
        }
    }
}

/* Adds the codes of all the vectors that still wait for them. */
static void finish_encoding(vector_writer_t *writer) {
    if (writer->encodings) {
        if (((encoding_task_t *)task_queue_next(writer->encodings))->count) {
            task_queue_submit(writer->encodings);
        }
        task_queue_drain(writer->encodings);
    }
}

static void write_spool(const vector_writer_t *writer, const char *kind, spool_t **spool) {
    file_writer_begin(writer->file, kind, writer->field->name);
    file_writer_append_spool(writer->file, *spool);
    spool_destroy(spool);
}

static void writer_finish(vector_writer_t *writer) {
    slice_t name = writer->field->name;
    assert(writer->header.count <= UINT32_MAX);
    finish_encoding(writer);
    write_spool(writer, VECTOR_OFFSETS, &writer->offsets);
    for (size_t stage = 0; stage < writer->stage_count; stage++) {
        write_spool(writer, VECTOR_STAGES[stage].codes, &writer->stages[stage].codes);
        write_spool(writer, VECTOR_STAGES[stage].shapes, &writer->stages[stage].shapes);
    }
    if (writer->signs) {
        sign_writer_finish(&writer->signs, writer->file, name);
    }
    if (writer->graph) {
        graph_builder_finish(&writer->graph, writer->file, name);
    }
    if (writer->header.count && !writer->one_per_row) {
        packed_writer_add(writer->starts, writer->header.count);
        packed_writer_finish(&writer->starts, writer->file, VECTOR_STARTS, name);
        packed_writer_finish(&writer->owners, writer->file, VECTOR_OWNERS, name);
    }
    if (writer->header.count) {
        file_writer_begin(writer->file, VECTOR_HEADER, name);
        file_writer_append(writer->file, &writer->header, sizeof writer->header);
    }
    packed_writer_destroy(&writer->starts);
    packed_writer_destroy(&writer->owners);
    task_queue_destroy(&writer->encodings);
}

void vectors_write(file_writer_t *writer, const field_rows_t *rows, const codec_t *codec) {
    vector_writer_t vectors = writer_begin(writer, rows->field, codec);
    size_t entry = 0;
    for (uint32_t row = 0; row < rows->segment_rows && !cancel_requested(); row++) {
        if (entry < rows->count && rows->entries[entry].row == row) {
            const field_values_t *values = rows->entries[entry++].values;
            add_row(&vectors, values->vectors, values->count);
            encode(&vectors, values->vectors, values->count);
        } else {
            add_row(&vectors, NULL, 0);
        }
    }
    writer_finish(&vectors);
}

typedef struct {
    vectors_t vectors;
    vector_codes_t codes; /* has a codec only if the codes can be copied as they are */
} vector_input_t;

static void copy_codes(vector_writer_t *writer, const vector_input_t *source, uint32_t row) {
    finish_encoding(writer);
    vector_range_t range = vectors_of_rows(&source->vectors, row, row + 1);
    for (size_t stage = 0; stage < writer->stage_count; stage++) {
        part_codes_t codes;
        if (vector_codes_read(&source->codes, stage, range, &codes)) {
            add_stage(writer, stage, &codes, range);
        }
    }
    for (uint32_t vector = range.first; writer->signs && vector < range.end; vector++) {
        const uint8_t *tile =
            vector_codes_read_signs(&source->codes, (vector_range_t){vector, vector + 1});
        if (tile) {
            sign_writer_add(writer->signs, sign_code_in_tile(tile, vector));
        }
    }
}

/* The encoder requires vectors that pass vector_check, and a crafted file may hold others. */
static bool can_encode(const field_t *field, const vector_input_t *source, const float *numbers,
                       size_t count) {
    for (size_t i = 0; i < count; i++) {
        failure_t why;
        if (vector_check(numbers + i * field->dimensions, field->dimensions, field->metric, &why)) {
            section_damaged(&source->vectors.numbers, why.message);
            return false;
        }
    }
    return true;
}

static void merge_row(vector_writer_t *writer, const vector_input_t *source, uint32_t row) {
    const float *numbers = NULL;
    vector_range_t range = vectors_of_rows(&source->vectors, row, row + 1);
    bool needs_numbers = writer->keeps_originals || !source->codes.codec;
    size_t count =
        needs_numbers ? vectors_of_row(&source->vectors, row, &numbers) : range.end - range.first;
    add_row(writer, numbers, count);
    if (count && source->codes.codec) {
        copy_codes(writer, source, row);
    } else if (can_encode(writer->field, source, numbers, count)) {
        encode(writer, numbers, count);
    }
}

void vectors_merge(file_writer_t *writer, const field_t *field, const merge_t *merge,
                   const codec_t *codec) {
    vector_input_t *sources = zalloc_array(merge->source_count, sizeof *sources);
    for (size_t i = 0; i < merge->source_count; i++) {
        vectors_t vectors = vectors_open(merge->sources[i].file, field->name);
        if (!vectors_fit(&vectors, field)) {
            continue;
        }
        sources[i].vectors = vectors;
        if (codec && vectors.codec_digest == codec_digest(codec)) {
            vector_codes_t codes = vector_codes_open(&vectors, codec);
            bool is_whole = codes.signs.size || !codec_has_signs(codec);
            sources[i].codes = is_whole ? codes : (vector_codes_t){0};
        }
    }
    vector_writer_t vectors = writer_begin(writer, field, codec);
    if (vectors.graph) {
        graph_builder_inherit(vectors.graph, merge, field->name);
    }
    for (uint32_t row = 0; row < merge->rows && !cancel_requested(); row++) {
        merge_row(&vectors, &sources[merge->origins[row].source], merge->origins[row].row);
    }
    writer_finish(&vectors);
    free(sources);
}
