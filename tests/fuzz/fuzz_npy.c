/* A .npy or .npz file, from its header to its last row. */
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "core/input/matrix.h"
#include "core/input/npy.h"
#include "tests/fuzz/harness.h"

static int fd;
static const char *path;
static const char *scratch;

/* One member with no name, stored as it is, and the start of the directory. */
static void seed_archive(slice_t member) {
    uint32_t size = (uint32_t)member.size;
    uint32_t rest[] = {(uint32_t)crc32(0, (const Bytef *)member.data, size), size, size, 0};
    buffer_t file = {0};
    buffer_append_slice(&file, SLICE("PK\x03\x04\x14\0\0\0\0\0\0\0\0\0"));
    buffer_append(&file, rest, sizeof rest);
    buffer_append_slice(&file, member);
    buffer_append_slice(&file, SLICE("PK\x01\x02"));
    fuzz_seed(buffer_slice(&file));
    buffer_free(&file);
}

static void seed(uint8_t version, const char *dtype, const char *shape, size_t data_bytes) {
    slice_t header = arena_printf(
        test_arena(), "{'descr': '%s', 'fortran_order': False, 'shape': %s, }  \n", dtype, shape);
    buffer_t file = {0};
    buffer_append_slice(&file, NPY_MAGIC);
    buffer_append(&file, (uint8_t[]){version, 0, (uint8_t)header.size, 0, 0, 0},
                  version == 1 ? 4 : 6);
    buffer_append_slice(&file, header);
    for (size_t i = 0; i < data_bytes; i++) {
        buffer_append_byte(&file, 0x3c);
    }
    fuzz_seed(buffer_slice(&file));
    seed_archive(buffer_slice(&file));
    buffer_free(&file);
}

void fuzz_prepare(void) {
    fd = memfd_create("input", MFD_CLOEXEC);
    expect(fd >= 0, "cannot make a file in memory");
    scratch = test_folder();
    path = arena_printf(test_arena(), "%s/input.npy", scratch).data;
    expect(symlink(arena_printf(test_arena(), "/proc/self/fd/%d", fd).data, path) == 0,
           "cannot make %s", path);
    seed(1, "<f4", "(2, 3)", 24);
    seed(2, ">f8", "(1, 2)", 16);
    seed(3, "<f2", "(4,)", 8);
    fuzz_words("'descr' 'fortran_order' 'shape' True False '<f2' '>f4' '|u1' '=f8' () , L 4096 "
               "4294967296 18446744073709551615");
}

void fuzz_run(slice_t input, arena_t *arena) {
    failure_t err;
    /* On its own too, for here a read past the input's end is caught. */
    npy_header_t header;
    fuzz_refused(npy_parse_header(&header, input, &err), &err);

    expect(ftruncate(fd, 0) == 0 && pwrite(fd, input.data, input.size, 0) == (ssize_t)input.size,
           "cannot write %s", path);
    matrix_t *matrix;
    if (fuzz_refused(matrix_open(&matrix, origin_of(path), scratch, &err), &err)) {
        return;
    }
    float *vector = arena_array(arena, float, matrix_dimensions(matrix));
    for (uint64_t row = 0; row < matrix_rows(matrix); row++) {
        fuzz_refused(matrix_read(matrix, row, vector, &err), &err);
    }
    matrix_destroy(&matrix);
}
