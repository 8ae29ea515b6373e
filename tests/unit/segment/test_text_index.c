#include "core/segment/postings/text_index.h"
#include "tests/fixture/segments.h"

static const field_t body = {
    .name = {"body", 4}, .type = FIELD_TEXT, .analyzer = {"standard", 8}, .positions = true};

static const field_t title = {
    .name = {"title", 5}, .type = FIELD_TEXT, .analyzer = {"english", 7}, .positions = true};

static schema_t titled_schema(void) {
    schema_t schema = schema_default();
    schema.title = title.name;
    return schema;
}

/* A row with no values lacks the field. */
static fixture_file_t write_rows(const field_t *field, const field_values_t *rows, uint32_t count) {
    field_rows_t all = {field, count, arena_array(test_arena(), struct field_entry, count), 0};
    for (uint32_t row = 0; row < count; row++) {
        if (rows[row].count) {
            all.entries[all.count++] = (struct field_entry){row, &rows[row]};
        }
    }
    fixture_file_t written = fixture_file_new();
    schema_t schema = titled_schema();
    assert_ok(text_index_write(written.writer, &schema, &all, &err));
    fixture_file_finish(&written);
    return written;
}

static file_t *open_written(const fixture_file_t *written) {
    file_t *file;
    assert_ok(file_open(&file, written->fd, "test", written->stamp, &err));
    return file;
}

static field_values_t *random_rows(random_t *random, uint32_t count) {
    field_values_t *rows = arena_array(test_arena(), field_values_t, count);
    for (uint32_t row = 0; row < count; row++) {
        slice_t *texts = arena_array(test_arena(), slice_t, 3);
        rows[row] = (field_values_t){.count = random_below(random, 4), .texts = texts};
        for (size_t value = 0; value < rows[row].count; value++) {
            texts[value] = SLICE("?");
            for (uint32_t words = random_below(random, 6); words; words--) {
                texts[value] = arena_printf(test_arena(), "%s w%u", texts[value].data,
                                            random_below(random, 1U << random_below(random, 8)));
            }
        }
    }
    return rows;
}

/* The words from `first` on, each with its number of rows, and its positions or else its counts. */
static slice_t list_words(const text_index_t *index, const char *first) {
    buffer_t seen = {0};
    buffer_t word = {0};
    for (dictionary_cursor_t at = dictionary_seek(&index->words, slice_of(first));
         !dictionary_done(&at); dictionary_next(&at)) {
        slice_t text = dictionary_word(&at, &word);
        buffer_printf(&seen, "%.*s/%u", SLICE_ARGS(text), text_index_documents(index, &at));
        postings_t postings;
        for (text_index_postings(index, &at, &postings); postings.row != ROW_NONE;
             postings_next(&postings)) {
            if (!postings.parts.position_width) {
                buffer_printf(&seen, " %ux%u", postings.row, postings_count(&postings));
                continue;
            }
            for (positions_t in = postings_positions(&postings); positions_next(&in);) {
                buffer_printf(&seen, " %u@%u", postings.row, in.position);
            }
        }
        buffer_printf(&seen, ";");
    }
    slice_t kept = arena_copy(test_arena(), buffer_slice(&seen));
    buffer_free(&seen);
    buffer_free(&word);
    return kept;
}

static void words_lengths_and_positions_read_back(void **state) {
    (void)state;
    const field_values_t rows[] = {
        {.count = 3, .texts = (slice_t[]){SLICE("Red apple, red"), SLICE("?"), SLICE("pear")}},
        {0},
        {.count = 1, .texts = (slice_t[]){SLICE("...")}},
        {.count = 1, .texts = (slice_t[]){SLICE("red")}},
    };
    fixture_file_t written = write_rows(&body, rows, COUNT_OF(rows));
    file_t *file = open_written(&written);
    text_index_t index = text_index_open(file, body.name);
    assert_int_equal(index.documents, 2);
    assert_int_equal(index.total_length, 5);
    for (uint32_t row = 0; row < COUNT_OF(rows); row++) {
        assert_int_equal(text_index_length(&index, row), ((uint32_t[]){4, 0, 0, 1})[row]);
    }
    assert_slice(list_words(&index, "b"), "pear/1 0@131;red/2 0@0 0@2 3@0;");
    assert_int_equal(text_index_open(file, SLICE("other")).documents, 0);
    assert_ok(file_check(file, &err));
    file_destroy(&file);
    fixture_file_close(&written);
}

static void other_terms_share_their_words_position_and_add_no_length(void **state) {
    (void)state;
    const field_values_t rows[] = {
        {.count = 2, .texts = (slice_t[]){SLICE("Run-s go_go"), SLICE("go")}}};
    fixture_file_t written = write_rows(&title, rows, 1);
    file_t *file = open_written(&written);
    text_index_t index = text_index_open(file, title.name);
    assert_int_equal(text_index_length(&index, 0), 4);
    assert_slice(list_words(&index, ""),
                 "\1go/1 0x2;\1go_go/1 0x1;\1gogo/1 0x1;\1run/1 0x1;\1runs/1 0x1;\1s/1 0x1;"
                 "\2go/1 0x1;\2runsgogo/1 0x1;"
                 "go/1 0@2 0@131;go_go/1 0@2;gogo/1 0@2;run/1 0@0;s/1 0@1;");
    packed_t extras = text_extras_open(file, title.name);
    assert_int_equal(text_extras_of(&extras, 0), 11);
    assert_ok(file_check(file, &err));
    file_destroy(&file);
    fixture_file_close(&written);
}

/* The text has more terms than a run takes. Its joined forms reach back over every cut. */
static void a_row_that_spans_runs_keeps_its_positions(void **state) {
    (void)state;
    enum { CHAINS = 90000 };
    buffer_t text = {0};
    for (int i = 0; i < CHAINS; i++) {
        buffer_append_slice(&text, SLICE("a-b-c "));
    }
    slice_t texts[] = {SLICE("abc"), buffer_slice(&text), SLICE("abc")};
    const field_values_t rows[] = {{.count = 3, .texts = texts}, {.count = 1, .texts = texts}};
    fixture_file_t written = write_rows(&title, rows, COUNT_OF(rows));
    file_t *file = open_written(&written);
    text_index_t index = text_index_open(file, title.name);
    assert_int_equal(text_index_length(&index, 0), 3 * CHAINS + 2);
    packed_t extras = text_extras_open(file, title.name);
    assert_int_equal(text_extras_of(&extras, 0), 9 * CHAINS + 4);
    dictionary_cursor_t word;
    assert_true(dictionary_find(&index.words, SLICE("abc"), &word));
    assert_int_equal(text_index_documents(&index, &word), 2);
    postings_t postings;
    text_index_postings(&index, &word, &postings);
    assert_int_equal(postings_count(&postings), CHAINS + 2);
    positions_t in = postings_positions(&postings);
    assert_true(positions_next(&in) && in.position == 0);
    for (uint32_t i = 0; i <= CHAINS; i++) {
        assert_true(positions_next(&in));
        assert_int_equal(in.position, 1 + 3 * i + (i < CHAINS ? 1U : 2U) * TEXT_VALUE_GAP);
    }
    assert_ok(file_check(file, &err));
    buffer_free(&text);
    file_destroy(&file);
    fixture_file_close(&written);
}

static void check_merge(const field_t *field, uint32_t count, random_t *random) {
    enum { SOURCES = 5 };
    field_values_t *rows = random_rows(random, count);
    field_values_t *dealt[SOURCES];
    uint32_t *new_rows[SOURCES];
    merge_source_t sources[SOURCES] = {0};
    for (size_t i = 0; i < SOURCES; i++) {
        dealt[i] = arena_array(test_arena(), field_values_t, count);
        sources[i].new_rows = new_rows[i] = arena_array(test_arena(), uint32_t, count);
    }
    struct row_origin *origins = arena_array(test_arena(), struct row_origin, count);
    uint32_t kept = 0;
    for (uint32_t row = 0; row < count; row++) {
        uint32_t source = random_below(random, SOURCES);
        uint32_t old_row = sources[source].rows++;
        dealt[source][old_row] = rows[row];
        new_rows[source][old_row] = random_below(random, 4) ? kept : ROW_NONE;
        if (new_rows[source][old_row] != ROW_NONE) {
            origins[kept] = (struct row_origin){source, old_row};
            rows[kept++] = rows[row];
        }
    }
    file_t *files[SOURCES];
    for (size_t i = 0; i < SOURCES; i++) {
        fixture_file_t written = write_rows(field, dealt[i], sources[i].rows);
        sources[i].file = files[i] = open_written(&written);
        fixture_file_close(&written);
    }
    fixture_file_t merged = fixture_file_new();
    schema_t schema = titled_schema();
    text_index_merge(merged.writer, &schema, field, &(merge_t){sources, SOURCES, origins, kept});
    fixture_file_finish(&merged);
    fixture_file_t direct = write_rows(field, rows, kept);
    assert_memory_equal(&merged.stamp, &direct.stamp, sizeof direct.stamp);
    for (size_t i = 0; i < SOURCES; i++) {
        assert_ok(file_check(files[i], &err));
        file_destroy(&files[i]);
    }
    fixture_file_close(&merged);
    fixture_file_close(&direct);
}

static void merging_gives_the_bytes_of_writing(void **state) {
    (void)state;
    for (uint32_t round = 0; round < 26; round++) {
        random_t random = test_random(round);
        field_t field = round % 3 ? body : title;
        field.positions = round % 2;
        check_merge(&field, 1U << round / 2, &random);
    }
}

static void read_everything(const file_t *file, random_t *random) {
    text_index_t index = text_index_open(file, body.name);
    for (dictionary_cursor_t at = dictionary_seek(&index.words, SLICE("w")); !dictionary_done(&at);
         dictionary_next(&at)) {
        postings_t postings;
        text_index_postings(&index, &at, &postings);
        for (uint32_t row; (row = postings.row) != ROW_NONE;) {
            assert_true(row < index.postings.rows && postings_count(&postings) > 0);
            text_index_length(&index, row);
            for (positions_t in = postings_positions(&postings); positions_next(&in);) {
            }
            uint32_t leap = random_below(random, 8) * 9;
            assert_true((leap ? postings_seek(&postings, row + leap) : postings_next(&postings)) >
                        row);
        }
    }
}

static void a_crafted_file_keeps_rows_ascending_and_in_range(void **state) {
    (void)state;
    random_t random = test_random(0);
    fixture_file_t written = write_rows(&body, random_rows(&random, 500), 500);
    size_t refused = 0;
    for (uint64_t offset = 0; offset < written.body_size; offset += 1 + random_below(&random, 3)) {
        uint8_t mask = (uint8_t)(1 + random_below(&random, 255));
        fixture_file_flip(&written, offset, mask, true);
        file_t *file = NULL;
        failure_t err;
        if (!file_open(&file, written.fd, "test", written.stamp, &err)) {
            read_everything(file, &random);
            refused += file_check(file, &err) == STATUS_CORRUPT;
        }
        file_destroy(&file);
        fixture_file_flip(&written, offset, mask, true);
    }
    assert_true(refused > 100);
    fixture_file_close(&written);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_lengths_and_positions_read_back),
        cmocka_unit_test(other_terms_share_their_words_position_and_add_no_length),
        cmocka_unit_test(a_row_that_spans_runs_keeps_its_positions),
        cmocka_unit_test(merging_gives_the_bytes_of_writing),
        cmocka_unit_test(a_crafted_file_keeps_rows_ascending_and_in_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
