#include "core/segment/file/file.h"

#include <fcntl.h>
#include <unistd.h>

#include "tests/fixture/segments.h"

enum { LARGE_BYTES = (2 << 20) + 12345 };

static const char *pattern(void) {
    static char bytes[LARGE_BYTES];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (char)(i % 251);
    }
    return bytes;
}

static fixture_file_t write_sample(size_t large_bytes) {
    fixture_file_t file = fixture_file_new();
    file_writer_begin(file.writer, "small", SLICE("b"));
    file_writer_append(file.writer, "abc", 3);
    file_writer_begin(file.writer, "empty", SLICE("b"));
    file_writer_begin(file.writer, "large", SLICE("a"));
    file_writer_append(file.writer, pattern(), large_bytes);
    assert_int_equal(file_writer_offset(file.writer), large_bytes);
    fixture_file_finish(&file);
    return file;
}

static file_t *open_sample(const fixture_file_t *written) {
    file_t *file;
    assert_ok(file_open(&file, written->fd, "sample", written->stamp, &err));
    return file;
}

static void sections_read_back_aligned(void **state) {
    (void)state;
    fixture_file_t written = write_sample(LARGE_BYTES);
    file_t *file = open_sample(&written);
    fixture_file_close(&written);
    section_t small = file_section(file, "small", SLICE("b"));
    section_t large = file_section(file, "large", SLICE("a"));
    assert_true(small.size == 3 && large.size == LARGE_BYTES);
    assert_memory_equal(section_read(&small, 1, 2), "bc", 2);
    assert_memory_equal(section_read(&large, 0, LARGE_BYTES), pattern(), LARGE_BYTES);
    assert_int_equal((uintptr_t)section_read(&large, 0, 1) % FILE_ALIGNMENT, 0);
    assert_int_equal(file_section(file, "empty", SLICE("b")).size, 0);
    assert_int_equal(file_section(file, "small", SLICE("a")).size, 0);
    assert_ok(file_verify(file, &err));

    assert_null(section_read(&small, 1, 3));
    assert_null(section_read(&small, UINT64_MAX, 2));
    assert_null(section_read(&small, 2, UINT64_MAX));
    assert_fails(file_check(file, &err), STATUS_CORRUPT, "sample is damaged");
    file_destroy(&file);
}

static void damage_is_found_when_its_chunk_is_first_read(void **state) {
    (void)state;
    fixture_file_t written = write_sample(5 * FILE_CHUNK_BYTES);
    fixture_file_flip(&written, 2 * FILE_CHUNK_BYTES, 1, false);
    file_t *file = open_sample(&written);
    section_t large = file_section(file, "large", SLICE("a"));
    uint64_t sound = 2 * FILE_CHUNK_BYTES - large.offset;
    assert_non_null(section_read(&large, 0, sound));
    assert_ok(file_check(file, &err));
    assert_null(section_read(&large, sound - 1, 2));
    assert_fails(file_check(file, &err), STATUS_CORRUPT, "bytes 8192 to 12288");
    file_destroy(&file);
    fixture_file_close(&written);
}

static status_t open_and_verify(int fd, stamp_t stamp, failure_t *err) {
    file_t *file;
    TRY(file_open(&file, fd, "sample", stamp, err));
    status_t status = file_verify(file, err);
    file_destroy(&file);
    return status;
}

static void every_flipped_byte_is_corrupt(void **state) {
    (void)state;
    fixture_file_t file = write_sample(FILE_CHUNK_BYTES);
    for (uint64_t offset = 0; offset < file.stamp.size; offset++) {
        uint8_t mask = (uint8_t)(1 << offset % 8);
        fixture_file_flip(&file, offset, mask, false);
        assert_fails(open_and_verify(file.fd, file.stamp, &err), STATUS_CORRUPT, "sample");
        fixture_file_flip(&file, offset, mask, false);
    }
    assert_ok(open_and_verify(file.fd, file.stamp, &err));
    fixture_file_close(&file);
}

static void the_wrong_file_is_refused(void **state) {
    (void)state;
    fixture_file_t file = write_sample(100);
    stamp_t other = {file.stamp.size, file.stamp.checksum + 1};
    assert_fails(open_and_verify(file.fd, other, &err), STATUS_CORRUPT, "checksum");
    fixture_file_flip(&file, 8, 0x40, true);
    assert_fails(open_and_verify(file.fd, file.stamp, &err), STATUS_MISMATCH,
                 "sample has format 66, and this tutti reads format 2");
    fixture_file_flip(&file, 0, 1, true);
    assert_fails(open_and_verify(file.fd, file.stamp, &err), STATUS_CORRUPT, "not a tutti file");
    assert_int_equal(ftruncate(file.fd, 200), 0);
    assert_fails(open_and_verify(file.fd, file.stamp, &err), STATUS_CORRUPT, "has 200 bytes");
    fixture_file_close(&file);
}

static void a_failed_write_is_reported_at_the_end(void **state) {
    (void)state;
    const char *folder = test_folder();
    int fd = open(arena_printf(test_arena(), "%s/file", folder).data, O_RDONLY | O_CREAT, 0600);
    file_writer_t *writer = file_writer_new(fd, folder);
    file_writer_begin(writer, "large", SLICE(""));
    file_writer_append(writer, pattern(), LARGE_BYTES);
    stamp_t stamp;
    assert_fails(file_writer_finish(writer, &stamp, &err), STATUS_IO, "a new file");
    file_writer_destroy(&writer);
    close(fd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sections_read_back_aligned),
        cmocka_unit_test(damage_is_found_when_its_chunk_is_first_read),
        cmocka_unit_test(every_flipped_byte_is_corrupt),
        cmocka_unit_test(the_wrong_file_is_refused),
        cmocka_unit_test(a_failed_write_is_reported_at_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
