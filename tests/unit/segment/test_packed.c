#include "core/segment/file/packed.h"

#include "tests/fixture/segments.h"

static file_t *write_numbers(const uint64_t *numbers, size_t count) {
    fixture_file_t written = fixture_file_new();
    packed_writer_t *writer = packed_writer_new(written.writer);
    for (size_t i = 0; i < count; i++) {
        packed_writer_add(writer, numbers[i]);
    }
    packed_writer_finish(&writer, written.writer, "numbers", SLICE(""));
    fixture_file_finish(&written);
    file_t *file;
    assert_ok(file_open(&file, written.fd, "numbers", written.stamp, &err));
    fixture_file_close(&written);
    return file;
}

static void assert_block(const packed_t *packed, uint64_t block, const uint64_t *numbers,
                         size_t count) {
    uint64_t unpacked[PACKED_BLOCK];
    assert_int_equal(packed_block(packed, block, unpacked), count);
    assert_memory_equal(unpacked, numbers, count * sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(packed_get(packed, block * PACKED_BLOCK + i), numbers[i]);
    }
}

static void numbers_of_every_width_read_back(void **state) {
    (void)state;
    static const size_t counts[] = {0, 1, 127, 128, 129, 1000};
    random_t random = test_random(0);
    for (unsigned width = 0; width <= 64; width++) {
        uint64_t mask = width ? UINT64_MAX >> (64 - width) : 0;
        uint64_t base = random_next(&random) & ~mask;
        uint64_t numbers[1000];
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            numbers[i] = base + (random_next(&random) & mask);
        }
        for (size_t i = 0; i < COUNT_OF(counts); i++) {
            file_t *file = write_numbers(numbers, counts[i]);
            packed_t packed = packed_open(file, "numbers", SLICE(""));
            assert_int_equal(packed.count, counts[i]);
            for (size_t first = 0; first < counts[i]; first += PACKED_BLOCK) {
                assert_block(&packed, first / PACKED_BLOCK, numbers + first,
                             MINIMUM((size_t)PACKED_BLOCK, counts[i] - first));
            }
            assert_ok(file_check(file, &err));
            assert_int_equal(packed_get(&packed, counts[i]), 0);
            assert_fails(file_check(file, &err), STATUS_CORRUPT, "past the end");
            file_destroy(&file);
        }
    }
}

static void a_block_whose_first_index_would_wrap_is_damage(void **state) {
    (void)state;
    file_t *file = write_numbers((uint64_t[]){1, 2}, 2);
    packed_t packed = packed_open(file, "numbers", SLICE(""));
    uint64_t numbers[PACKED_BLOCK];
    assert_int_equal(packed_block(&packed, (uint64_t)1 << 57, numbers), 0);
    assert_fails(file_check(file, &err), STATUS_CORRUPT, "past the end");
    file_destroy(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_every_width_read_back),
        cmocka_unit_test(a_block_whose_first_index_would_wrap_is_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
