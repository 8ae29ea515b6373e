#include <math.h>

#include "core/input/matrix.h"
#include "core/input/npy.h"
#include "tests/unit/input/ingest.h"

#define DICTIONARY(descr, fortran, shape) \
    "{'descr': '" descr "', 'fortran_order': " fortran ", 'shape': " shape ", }  \n"
#define ONE_TWO "\0\0\x80\x3f\0\0\0\x40"

static slice_t npy(uint8_t version, const char *dictionary, slice_t data) {
    buffer_t file = {0};
    uint32_t size = (uint32_t)strlen(dictionary);
    buffer_append_slice(&file, NPY_MAGIC);
    buffer_append(&file, (uint8_t[]){version, 0}, 2);
    buffer_append(&file, &size, version == 1 ? 2 : 4);
    buffer_append(&file, dictionary, size);
    buffer_append_slice(&file, data);
    slice_t kept = arena_copy(test_arena(), buffer_slice(&file));
    buffer_free(&file);
    return kept;
}

static const char *npy_file(const char *dictionary, slice_t data) {
    return file_of_bytes("v.npy", npy(1, dictionary, data));
}

static void every_format_gives_the_same_vectors(void **state) {
    (void)state;
    const slice_t files[] = {
        npy(1, DICTIONARY("<f4", "False", "(2, 1)"), SLICE(ONE_TWO)),
        npy(2, DICTIONARY(">f4", "False", "(2L, 1L)"), SLICE("\x3f\x80\0\0\x40\0\0\0")),
        npy(3, DICTIONARY("<f2", "True", "(2, 1)"), SLICE("\0\x3c\0\x40")),
        npy(1, "{\"shape\":(2,1),\"descr\":\">f2\",\"fortran_order\":False}",
            SLICE("\x3c\0\x40\0")),
        npy(1, DICTIONARY("<f8", "False", "(2, 1)"),
            SLICE("\0\0\0\0\0\0\xf0\x3f\0\0\0\0\0\0\0\x40")),
        npy(1, DICTIONARY(">f8", "False", "(2, 1)"),
            SLICE("\x3f\xf0\0\0\0\0\0\0\x40\0\0\0\0\0\0\0")),
        SLICE("\1\0\0\0\0\0\x80\x3f\1\0\0\0\0\0\0\x40"),
    };
    for (size_t i = 0; i < 2 * COUNT_OF(files); i++) {
        slice_t bytes = i % 2 ? compressed(files[i / 2]) : files[i / 2];
        ingested_t got = ingest(.values = "[{'id':1},{'v':null,'id':2}]",
                                .vectors = file_of_bytes("vectors", bytes));
        assert_string_equal(got.fields, "v:vector1");
        assert_string_equal(got.documents, "{'id':1,'v':[1.0]} {'v':[2.0],'id':2}");
    }
}

static void float16_is_exact_at_its_edges(void **state) {
    (void)state;
    static const uint16_t halves[] = {0x0001, 0x03ff, 0x0400, 0x7bff, 0xb555, 0xfc00, 0x7e00};
    static const float expected[] = {0x1p-24F, 0x3ffp-24F, 0x1p-14F, 65504, -0x555p-12F, -INFINITY};
    const char *path = npy_file(DICTIONARY("<f2", "False", "(7,)"),
                                (slice_t){(const char *)halves, sizeof halves});
    matrix_t *matrix;
    float vector[COUNT_OF(halves)];
    assert_ok(matrix_open(&matrix, origin_of(path), test_folder(), &err));
    assert_int_equal(matrix_rows(matrix), 1);
    assert_ok(matrix_read(matrix, 0, vector, &err));
    assert_memory_equal(vector, expected, sizeof expected);
    assert_true(isnan(vector[6]));
    matrix_destroy(&matrix);
}

static void other_arrays_are_refused_by_name(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {DICTIONARY("<i4", "False", "(2, 1)"), "v.npy: its dtype is '<i4'"},
        {DICTIONARY("|O", "False", "(2,)"), "numpy.stack"},
        {DICTIONARY("<f4", "False", "(1, 2, 1)"), "3 axes"},
        {DICTIONARY("<f4", "False", "(2, 0)"), "0 dimensions"},
        {DICTIONARY("<f4", "False", "(3, 1)"), "3 vectors of 1 dimensions take"},
        {DICTIONARY("<f4", "False", "(4611686018427387906, 1)"), "no file can hold"},
        {"{'descr': [('a', '<f4')]}", "not that of a plain array"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(STATUS_INVALID, cases[i][1],
                       .vectors = npy_file(cases[i][0], SLICE(ONE_TWO)));
    }
    assert_refused(STATUS_INVALID, "neither .npy, .npz nor .fvecs",
                   .vectors = file_of("v", "1,2,3"));
    assert_refused(STATUS_INVALID, "vector 2 has 2 dimensions, but the first has 1",
                   .values = "[{},{}]",
                   .vectors = file_of("v.fvecs", "\1\0\0\0\0\0\x80\x3f\2\0\0\0\0\0\0\x40"));
}

static void vectors_must_fit_the_rows_and_the_field(void **state) {
    (void)state;
    const char *path = npy_file(DICTIONARY("<f4", "False", "(1, 2)"), SLICE(ONE_TWO));
    assert_refused(STATUS_INVALID, "v.npy has 1 vectors, but there are 3 documents",
                   .values = "[{},{},{}]", .vectors = path);
    assert_refused(STATUS_INVALID, "field \"v\" has 3 dimensions, but these vectors have 2",
                   .values = "[{}]", .vectors = path,
                   .schema = "{'fields':{'v':{'type':'vector','dimensions':3}}}");
    assert_refused(STATUS_INVALID, "field \"v\" already has values", .values = "[{'v':1}]",
                   .vectors = path);
    assert_refused(STATUS_INVALID, "give it as --vectors", .files = {path});
    path = npy_file(DICTIONARY("<f4", "False", "(1, 1)"), SLICE("\0\0\xc0\x7f"));
    assert_refused(STATUS_INVALID, "id \"a\": field \"v\"", .values = "[{'id':'a'}]",
                   .vectors = path);
}

static void a_damaged_header_is_refused_or_sound(void **state) {
    (void)state;
    slice_t whole = npy(1, DICTIONARY("<f4", "False", "(12, 34)"), (slice_t){0});
    random_t random = test_random(0);
    for (int round = 0; round < 20000; round++) {
        size_t size = 10 + random_below(&random, (uint32_t)whole.size - 9);
        char *bytes = memcpy(zalloc(size), whole.data, size);
        bytes[8] = (char)(size - 10);
        bytes[random_below(&random, (uint32_t)size)] =
            whole.data[random_below(&random, (uint32_t)whole.size)];
        npy_header_t header;
        if (npy_parse_header(&header, (slice_t){bytes, size}, &(failure_t){0}) == STATUS_OK) {
            assert_in_range(header.data_offset, 12, size);
            assert_in_range(header.dimensions, 1, 4096);
        }
        free(bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_same_vectors),
        cmocka_unit_test(float16_is_exact_at_its_edges),
        cmocka_unit_test(other_arrays_are_refused_by_name),
        cmocka_unit_test(vectors_must_fit_the_rows_and_the_field),
        cmocka_unit_test(a_damaged_header_is_refused_or_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
