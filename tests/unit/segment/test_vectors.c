#include <math.h>

#include "core/segment/vectors/vectors.h"
#include "tests/fixture/segments.h"
#include "tests/support/vectors.h"

enum { DIMENSIONS = 70, ROWS = 200, SOURCES = 3 };

static const field_t FIELD = {
    .name = {"v", 1}, .type = FIELD_VECTOR, .dimensions = DIMENSIONS, .metric = METRIC_COSINE};

static codec_t *random_codec(random_t *random) {
    sample_t *sample = sample_new(DIMENSIONS, FIELD.metric);
    sample_add(sample, SLICE("a"), test_vectors(random, CLOUD_DECAYING, DIMENSIONS, 50), 50);
    codec_t *codec = codec_train(sample, CODE_FORM_DEFAULT);
    sample_destroy(&sample);
    return codec;
}

/* Each row has from `least` to `most` vectors. */
static field_values_t *random_rows(random_t *random, uint32_t least, uint32_t most) {
    field_values_t *rows = arena_array(test_arena(), field_values_t, ROWS);
    for (size_t row = 0; row < ROWS; row++) {
        rows[row].count = least + random_below(random, most - least + 1);
        rows[row].vectors = test_vectors(random, CLOUD_DECAYING, DIMENSIONS, rows[row].count);
    }
    return rows;
}

static file_t *finish(fixture_file_t *written, stamp_t *stamp) {
    fixture_file_finish(written);
    file_t *file;
    assert_ok(file_open(&file, written->fd, "vectors", written->stamp, &err));
    fixture_file_close(written);
    *stamp = written->stamp;
    return file;
}

static file_t *write_rows(const field_values_t *rows, uint32_t count, const codec_t *codec,
                          stamp_t *stamp) {
    field_rows_t field = {&FIELD, count, arena_array(test_arena(), struct field_entry, count), 0};
    for (uint32_t row = 0; row < count; row++) {
        if (rows[row].count) {
            field.entries[field.count++] = (struct field_entry){row, &rows[row]};
        }
    }
    fixture_file_t written = fixture_file_new();
    vectors_write(written.writer, &field, codec);
    return finish(&written, stamp);
}

static file_t *merge_rows(const merge_t *merge, const codec_t *codec, stamp_t *stamp) {
    fixture_file_t written = fixture_file_new();
    vectors_merge(written.writer, &FIELD, merge, codec);
    return finish(&written, stamp);
}

static void rows_come_back_as_they_were_given(void **state) {
    (void)state;
    random_t random = test_random(0);
    for (uint32_t most = 0; most < 4; most++) {
        const field_values_t *rows = random_rows(&random, most == 1, most);
        file_t *file = write_rows(rows, ROWS, NULL, &(stamp_t){0});
        vectors_t vectors = vectors_open(file, FIELD.name);
        assert_int_equal(vectors_one_per_row(&vectors), most <= 1);
        uint32_t total = 0;
        for (uint32_t row = 0; row < ROWS; row++) {
            const float *numbers;
            assert_int_equal(vectors_of_row(&vectors, row, &numbers), rows[row].count);
            assert_memory_equal(numbers, rows[row].vectors,
                                rows[row].count * DIMENSIONS * sizeof *numbers);
            for (size_t i = 0; i < rows[row].count; i++) {
                assert_int_equal(vectors_owner(&vectors, total++), row);
            }
        }
        assert_int_equal(vectors.count, total);
        assert_int_equal(vectors_open(file, SLICE("other")).count, 0);
        assert_ok(file_check(file, &err));
        file_destroy(&file);
    }
}

/* Deals the rows out to sources with different codecs, and merges most of them again. */
static void assert_merge_equals_write(random_t *random, const field_values_t *rows,
                                      codec_t *const codecs[SOURCES], const codec_t *codec) {
    field_values_t dealt[SOURCES][ROWS];
    field_values_t kept[ROWS];
    struct row_origin origins[ROWS];
    merge_source_t sources[SOURCES] = {0};
    merge_t merge = {sources, SOURCES, origins, 0};
    for (size_t row = 0; row < ROWS; row++) {
        uint32_t source = random_below(random, SOURCES);
        if (random_below(random, 5)) {
            kept[merge.rows] = rows[row];
            origins[merge.rows++] = (struct row_origin){source, sources[source].rows};
        }
        dealt[source][sources[source].rows++] = rows[row];
    }
    file_t *files[SOURCES + 2];
    for (size_t i = 0; i < SOURCES; i++) {
        files[i] = write_rows(dealt[i], sources[i].rows, codecs[i], &(stamp_t){0});
        sources[i].file = files[i];
    }
    stamp_t merged;
    stamp_t written;
    files[SOURCES] = merge_rows(&merge, codec, &merged);
    files[SOURCES + 1] = write_rows(kept, merge.rows, codec, &written);
    assert_memory_equal(&merged, &written, sizeof merged);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_ok(file_check(files[i], &err));
        file_destroy(&files[i]);
    }
}

static void a_merge_gives_the_bytes_of_a_write(void **state) {
    (void)state;
    random_t random = test_random(0);
    codec_t *codecs[SOURCES] = {random_codec(&random), random_codec(&random), NULL};
    for (uint32_t most = 0; most < 4; most++) {
        for (size_t target = 0; target < SOURCES; target++) {
            assert_merge_equals_write(&random, random_rows(&random, most == 1, most), codecs,
                                      codecs[target]);
        }
    }
    codec_destroy(&codecs[0]);
    codec_destroy(&codecs[1]);
}

static void a_merge_does_not_encode_what_cannot_be_scored(void **state) {
    (void)state;
    random_t random = test_random(0);
    codec_t *codec = random_codec(&random);
    const float numbers[DIMENSIONS] = {NAN};
    file_t *source =
        write_rows(&(field_values_t){.count = 1, .vectors = numbers}, 1, NULL, &(stamp_t){0});
    merge_t merge = {&(merge_source_t){source, 1, NULL}, 1, &(struct row_origin){0, 0}, 1};
    file_t *merged = merge_rows(&merge, codec, &(stamp_t){0});
    assert_fails(file_check(source, &err), STATUS_CORRUPT, "not finite");
    file_destroy(&merged);
    file_destroy(&source);
    codec_destroy(&codec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_come_back_as_they_were_given),
        cmocka_unit_test(a_merge_gives_the_bytes_of_a_write),
        cmocka_unit_test(a_merge_does_not_encode_what_cannot_be_scored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
