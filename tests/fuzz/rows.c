#include "tests/fuzz/rows.h"

#include "core/base/limits.h"
#include "core/base/pack.h"
#include "core/schema/stored_document.h"

typedef struct {
    slice_t rest;
    size_t piece_bytes;
} feed_t;

static status_t give_piece(void *context, char *out, size_t capacity, size_t *size,
                           failure_t *err) {
    (void)err;
    feed_t *feed = context;
    *size = MINIMUM(feed->rest.size, feed->piece_bytes);
    *size = MINIMUM(*size, capacity);
    if (*size) {
        memcpy(out, feed->rest.data, *size);
        feed->rest = slice_from(feed->rest, *size);
    }
    return STATUS_OK;
}

static size_t lend_vectors(void *context, slice_t name, const float **vectors,
                           uint32_t *dimensions) {
    const field_values_t *values = document_field(context, name);
    expect(values, "the vectors of %.*s are lost", SLICE_ARGS(name));
    *vectors = values->vectors;
    *dimensions = values->field->dimensions;
    return values->count;
}

static status_t visit(reading_t *out, input_t *input, uint64_t most_lines, arena_t *arena,
                      failure_t *refusal) {
    failure_t err;
    uint64_t last_line = 1;
    out->how = arena_copy(arena, input_readings(input).items[0].text).data;
    bool has_actions = strstr(out->how, "bulk actions");
    input_rewind(input);
    for (uint64_t row = 0; row < input_rows(input); row++) {
        slice_t id;
        document_t document;
        value_t stored;
        expect_ok(input_advance(input, &id, &err));
        expect(id.size && id.size <= LIMIT_ID_BYTES, "an id has %zu bytes", id.size);
        value_append(&out->ids, value_text(arena_copy(arena, id)), arena);
        uint64_t line = strtoull(strrchr(input_place(input), ' '), NULL, 10);
        bool is_in_order = line >= last_line || has_actions;
        expect(strstr(input_place(input), " row ") || (is_in_order && line <= most_lines),
               "a row is at %s", input_place(input));
        last_line = line;
        TRY(input_document(input, &document, arena, refusal));
        expect_ok(pack_parse(&stored, document.stored, arena, &err));
        expect_ok(document_restore(&stored, lend_vectors, &document, arena, &err));
        value_append(&out->documents, value_clone(&stored, arena), arena);
    }
    record_clone(schema_record(), &out->schema, input_schema(input), arena);
    return STATUS_OK;
}

/* Compressed data may hold any number. */
static uint64_t most_lines(slice_t file) {
    uint64_t lines = 1;
    for (size_t i = 0; i < file.size; i++) {
        lines += file.data[i] == '\n' || file.data[i] == '\r';
    }
    bool is_compressed = slice_starts_with(file, SLICE("\x1f\x8b")) ||
                         (file.size && memmem(file.data, file.size, "\x28\xb5\x2f\xfd", 4));
    return is_compressed ? UINT64_MAX : lines;
}

static reading_t read_rows(const char *name, feed_t feed, input_options_t options, arena_t *arena) {
    static const char *scratch;
    options.scratch = scratch = scratch ? scratch : test_folder();
    uint64_t lines = most_lines(feed.rest);
    reading_t reading = {.ids = value_array(), .documents = value_array()};
    failure_t err;
    input_t *input;
    expect_ok(input_new(&input, &options, &err));
    if (input_add_file(input, (stream_origin_t){name, give_piece, &feed}, &err) ||
        input_finish(input, &err) || visit(&reading, input, lines, arena, &err)) {
        /* A bulk file may update a document that is missing, or create one that is there. */
        bool is_of_action = (err.code == STATUS_NOT_FOUND || err.code == STATUS_CONFLICT) &&
                            strstr(err.message, "there is ");
        fuzz_refused(is_of_action ? STATUS_INVALID : err.code, &err);
        reading = (reading_t){.failure = err};
    } else {
        value_t notes = input_notes(input, arena);
        bool is_about_file = notes.count && slice_starts_with(notes.items[0].text, slice_of(name));
        expect(notes.count == 0 || input_rows(input) || is_about_file,
               "there is a note about no rows");
    }
    input_destroy(&input);
    return reading;
}

bool rows_same(const value_t *a, const value_t *b) {
    buffer_t first = {0};
    buffer_t second = {0};
    pack_append(&first, a);
    pack_append(&second, b);
    bool same = slice_equal(buffer_slice(&first), buffer_slice(&second));
    buffer_free(&first);
    buffer_free(&second);
    return same;
}

static void expect_same(const reading_t *a, const reading_t *b, const char *how) {
    expect(a->failure.code == b->failure.code, "%s, \"%s\" becomes \"%s\"", how, a->failure.message,
           b->failure.message);
    expect(rows_same(&a->ids, &b->ids) && rows_same(&a->documents, &b->documents),
           "%s, %s becomes %s", how, test_print(&a->documents), test_print(&b->documents));
    expect(a->failure.code || schema_fingerprint(&a->schema) == schema_fingerprint(&b->schema),
           "%s, the schema differs", how);
}

reading_t rows_check(const char *name, slice_t file, const value_t *schema, arena_t *arena) {
    input_options_t options = {.schema = schema};
    reading_t whole = read_rows(name, (feed_t){file, SIZE_MAX}, options, arena);
    reading_t pieces = read_rows(name, (feed_t){file, 1 + file.size % 7}, options, arena);
    expect_same(&whole, &pieces, "in pieces");
    if (!whole.failure.code) {
        buffer_t exported = {0};
        json_append(&exported, &whole.documents);
        reading_t again = read_rows("export.json", (feed_t){buffer_slice(&exported), SIZE_MAX},
                                    (input_options_t){.stored = &whole.schema, .rows = "."}, arena);
        expect_same(&whole, &again, "once exported");
        buffer_free(&exported);
    }
    return whole;
}
