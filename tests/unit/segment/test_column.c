#include "core/base/bits.h"
#include "core/segment/columns/column.h"
#include "tests/fixture/segments.h"

#define SCHEMA(x_type)                                                                      \
    "{'fields': {'at': {'type': 'date'}, 'k': {'type': 'keyword'}, 'n': {'type': 'int'},"   \
    " 'open': {'type': 'bool'}, 'place': {'type': 'geo'}, 't': {'type': 'text', 'keyword':" \
    " true}, 'x': {'type': '" x_type "'}}}"

static const codec_set_t NO_CODECS;

static column_t open_column(view_t view, const schema_t *schema, const char *name) {
    return column_open(segment_file(view.segment), schema_field(schema, slice_of(name)));
}

static void a_row_reads_in_order_with_its_repeats(void **state) {
    (void)state;
    const schema_t *schema = fixture_schema(SCHEMA("float"));
    view_t view = fixture_view_json(
        schema, "{'a': {'x': [2.5, -0.0, -7, 2.5], 'k': 'red'}, 'b': {}, 'c': {'k': 'blue'}}");
    column_t x = open_column(view, schema, "x");
    cells_t cells = column_row(&x, 0);
    const double sorted[] = {-7, 0, 2.5, 2.5};
    assert_int_equal(cells.end - cells.first, COUNT_OF(sorted));
    for (size_t i = 0; i < COUNT_OF(sorted); i++) {
        double found = cell_float(column_cell(&x, cells.first + i));
        assert_memory_equal(&found, &sorted[i], sizeof found);
    }
    column_t k = open_column(view, schema, "k");
    assert_int_equal(column_cell(&k, column_row(&k, 0).first), 1);
    assert_int_equal(column_row(&k, 1).first, column_row(&k, 1).end);
    assert_int_equal(column_cell(&k, column_row(&k, 2).first), 0);
    column_t absent = open_column(view, schema, "n");
    assert_int_equal(column_row(&absent, 0).end, 0);
    assert_ok(view_check(&view, &err));
}

static void planes_read_and_match_at_every_width(void **state) {
    (void)state;
    enum { COUNT = 65 * PLANES_BLOCK - 300 };
    static uint64_t numbers[COUNT];
    random_t random = test_random(0);
    fixture_file_t stored = fixture_file_new();
    planes_writer_t *writer = planes_writer_new(stored.writer);
    for (size_t i = 0; i < COUNT; i++) {
        size_t bits = i / PLANES_BLOCK;
        /* A third share all but their last bits with a neighbour, to stay tied for many planes. */
        numbers[i] = bits == 0                        ? 7
                     : i % 3 || i % PLANES_BLOCK == 0 ? random_next(&random) >> (64 - bits)
                                                      : numbers[i - 1] ^ 1;
        planes_writer_add(writer, numbers[i]);
    }
    planes_writer_finish(&writer, stored.writer, "test", SLICE(""));
    fixture_file_finish(&stored);
    file_t *file;
    assert_ok(file_open(&file, stored.fd, "test", stored.stamp, &err));
    planes_t planes = planes_open(file, "test", SLICE(""));
    for (size_t first = 0; first < COUNT; first += PLANES_BLOCK) {
        uint32_t count = (uint32_t)MINIMUM(COUNT - first, (size_t)PLANES_BLOCK);
        for (unsigned trial = 0; trial < 8; trial++) {
            uint64_t a = numbers[first + random_below(&random, count)];
            uint64_t b = trial % 2 ? a : numbers[first + random_below(&random, count)];
            interval_t interval = {MINIMUM(a, b), MAXIMUM(a, b)};
            block_bits_t bits = {0};
            block_bits_set(&bits, 0, count);
            planes_match(&planes, first / PLANES_BLOCK, (intervals_t){&interval, 1}, &bits);
            for (size_t i = 0; i < count; i++) {
                uint64_t number = numbers[first + i];
                require(planes_get(&planes, first + i) == number &&
                            bitset_test(bits.words, i) ==
                                (number >= interval.least && number <= interval.most),
                        "number %zu", first + i);
            }
        }
    }
    assert_ok(file_check(file, &err));
    file_destroy(&file);
    fixture_file_close(&stored);
}

static value_t random_value(random_t *random, field_type_t type) {
    int number = (int)random_below(random, 160) - 80;
    switch (type) {
    case FIELD_BOOL:
        return value_bool(number % 2);
    case FIELD_DATE:
        return test_json("'%d-01-01'", 1970 + number);
    case FIELD_GEO:
        return test_json("{'lat': %d, 'lon': %u}", number / 20, random_below(random, 180));
    case FIELD_TEXT:
    case FIELD_KEYWORD:
        return value_text(arena_printf(test_arena(), "s%d", number * number));
    default:
        return value_int(number * 1000);
    }
}

/* Each field has its own share of rows with a value, and either one value a row or several. */
static value_t *random_objects(random_t *random, const schema_t *schema, size_t count) {
    value_t *objects = arena_array(test_arena(), value_t, count);
    for (size_t row = 0; row < count; row++) {
        objects[row] = value_object();
    }
    for (const field_t *field = schema->fields; field < schema->fields + schema->field_count;
         field++) {
        uint32_t one_in = 1U << random_below(random, 3) * random_below(random, 4);
        uint32_t most = random_below(random, 2) ? 1 : 3;
        for (size_t row = 0; row < count; row++) {
            value_t values = value_array();
            for (uint32_t n = random_below(random, one_in) ? 0 : 1 + random_below(random, most); n;
                 n--) {
                value_append(&values, random_value(random, field->type), test_arena());
            }
            value_add_member(&objects[row], field->name, values, test_arena());
        }
    }
    return objects;
}

static document_t document_of(const schema_t *schema, const value_t *objects, size_t row) {
    return fixture_document(schema, arena_printf(test_arena(), "%05zu", row).data, objects[row]);
}

static void merging_gives_the_bytes_of_building(void **state) {
    (void)state;
    /* The first source was built before `x` widened. */
    const schema_t *schemas[] = {fixture_schema(SCHEMA("int")), fixture_schema(SCHEMA("float")),
                                 fixture_schema(SCHEMA("float"))};
    enum { SOURCES = COUNT_OF(schemas) };
    for (uint64_t round = 0; round < 14; round++) {
        random_t random = test_random(round);
        size_t each = round < 2 ? 1800 : 2 + random_below(&random, 100);
        value_t *objects = random_objects(&random, schemas[0], SOURCES * each);
        document_t *kept = arena_array(test_arena(), document_t, SOURCES * each);
        size_t kept_count = 0;
        view_t views[SOURCES];
        for (size_t source = 0; source < SOURCES; source++) {
            document_t *documents = arena_array(test_arena(), document_t, each);
            uint32_t *dead = arena_array(test_arena(), uint32_t, each);
            size_t dead_count = 0;
            for (uint32_t row = 0; row < each; row++) {
                documents[row] = document_of(schemas[source], objects, row * SOURCES + source);
                if (row == 0 || (row > 1 && random_below(&random, 6) == 0)) {
                    dead[dead_count++] = row;
                } else {
                    kept[kept_count++] = documents[row];
                }
            }
            views[source] = fixture_delete(fixture_view(schemas[source], documents, each, NULL),
                                           schemas[source], dead, dead_count);
        }
        stamp_t merged = segment_stamp(fixture_merge(views, SOURCES, schemas[1], NULL).segment);
        stamp_t built = segment_stamp(fixture_view(schemas[1], kept, kept_count, NULL).segment);
        assert_int_equal(merged.size, built.size);
        assert_int_equal(merged.checksum, built.checksum);
    }
}

static uint64_t column_bytes(uint32_t rows, uint32_t one_in) {
    field_t field = field_default(SLICE("n"), FIELD_INT);
    field_rows_t holders = {&field, rows, arena_array(test_arena(), struct field_entry, rows), 0};
    static const int64_t years[] = {1900, 2024, 1999};
    field_values_t values[COUNT_OF(years)];
    for (uint32_t row = 0; row < rows; row += one_in) {
        values[row % 3] = (field_values_t){&field, 1, .integers = &years[row % 3]};
        holders.entries[holders.count++] = (struct field_entry){row, &values[row % 3]};
    }
    fixture_file_t file = fixture_file_new();
    column_write(file.writer, &holders);
    fixture_file_finish(&file);
    fixture_file_close(&file);
    return file.stamp.size;
}

static void dense_and_sparse_columns_are_small(void **state) {
    (void)state;
    assert_in_range(column_bytes(100000, 1), 100000, 104000);
    assert_in_range(column_bytes(100000, 1000), 100, 3000);
}

static void pass_some(const void *column, uint64_t block, block_bits_t *values) {
    interval_t some[] = {{1, 1}, {3, cell_of_int(0)}};
    planes_match(&((const column_t *)column)->cells, block, (intervals_t){some, 2}, values);
}

static status_t use_columns(const fixture_file_t *stored, const schema_t *schema, int sink,
                            const char *scratch, failure_t *err) {
    segment_t *segment;
    TRY(segment_open(&segment, stored->fd, "segment", stored->stamp, err));
    view_t view = {segment, NULL, &NO_CODECS};
    for (size_t i = 0; i < schema->field_count; i++) {
        column_t column = column_open(segment_file(segment), &schema->fields[i]);
        block_bits_t rows = {0};
        block_bits_set(&rows, 0, segment_rows(segment));
        column_select(&column, 0, pass_some, &column, &rows);
    }
    file_writer_t *writer = file_writer_new(sink, scratch);
    status_t status =
        segment_merge(writer, &view, 1, 0, UINT64_MAX, schema, &NO_CODECS, &(uint32_t){0}, err);
    file_writer_destroy(&writer);
    segment_destroy(&segment);
    return status;
}

static void crafted_columns_crash_nothing(void **state) {
    (void)state;
    enum { ROWS = 24 };
    const schema_t *schema = fixture_schema(SCHEMA("float"));
    const char *scratch = test_folder();
    fixture_file_t sink = fixture_file_new();
    size_t refused = 0;
    for (uint64_t round = 0; round < 3; round++) {
        random_t random = test_random(round);
        value_t *objects = random_objects(&random, schema, ROWS);
        document_t documents[ROWS];
        for (size_t row = 0; row < ROWS; row++) {
            documents[row] = document_of(schema, objects, row);
        }
        fixture_file_t stored = fixture_file_new();
        assert_ok(segment_build(stored.writer, documents, ROWS, schema, &NO_CODECS, &err));
        fixture_file_finish(&stored);
        assert_ok(use_columns(&stored, schema, sink.fd, scratch, &err));
        for (uint64_t at = 0; at < stored.body_size; at += 1 + random_below(&random, 12)) {
            uint8_t mask = (uint8_t)(1 << random_below(&random, 8));
            fixture_file_flip(&stored, at, mask, true);
            failure_t err = {0};
            status_t status = use_columns(&stored, schema, sink.fd, scratch, &err);
            require(!status || status == STATUS_CORRUPT || status == STATUS_MISMATCH, "%s",
                    err.message);
            refused += strstr(err.message, "column") != NULL;
            fixture_file_flip(&stored, at, mask, true);
        }
        fixture_file_close(&stored);
    }
    fixture_file_close(&sink);
    assert_true(refused > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_reads_in_order_with_its_repeats),
        cmocka_unit_test(planes_read_and_match_at_every_width),
        cmocka_unit_test(merging_gives_the_bytes_of_building),
        cmocka_unit_test(dense_and_sparse_columns_are_small),
        cmocka_unit_test(crafted_columns_crash_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
