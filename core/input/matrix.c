/* Both formats are rows of one size at known offsets; a row of .fvecs begins with its number of
 * dimensions. A plain file is read in place, and anything else is copied to a spool first. A
 * matrix that is stored by columns is read a band of rows at a time. */
#include "core/input/matrix.h"

#include <inttypes.h>
#include <math.h>

#include "core/base/base64.h"
#include "core/base/bits.h"
#include "core/base/limits.h"
#include "core/base/spool.h"
#include "core/base/system.h"
#include "core/input/npy.h"
#include "core/input/npz.h"
#include "core/input/stream.h"

enum { BAND_BYTES = 16 << 20 };

struct matrix {
    stream_t *stream;
    spool_t *spool; /* NULL for a plain file */
    npy_header_t layout;
    size_t prefix_bytes; /* of each row */
    buffer_t row;
    buffer_t read;
    buffer_t band; /* of each column in turn, the numbers of `band_rows` rows */
    uint64_t band_start;
    uint64_t band_rows;
};

static size_t row_bytes(const matrix_t *matrix) {
    return matrix->prefix_bytes + (size_t)matrix->layout.dimensions * matrix->layout.number_bytes;
}

static status_t read_layout(matrix_t *matrix, const char *path, failure_t *err) {
    slice_t start = stream_window(matrix->stream);
    if (slice_starts_with(start, NPY_MAGIC) || path_has_extension(path, ".npy")) {
        return npy_parse_header(&matrix->layout, start, err);
    }
    uint32_t dimensions = start.size < sizeof dimensions ? 0 : load_u32(start.data);
    /* These two begin as .fvecs does, but hold integers. */
    bool integers = path_has_extension(path, ".ivecs") || path_has_extension(path, ".bvecs");
    if (integers || dimensions < 1 || dimensions > LIMIT_DIMENSIONS) {
        return failure_set(err, STATUS_INVALID,
                           "it is neither .npy, .npz nor .fvecs of 1 to %d dimensions",
                           LIMIT_DIMENSIONS);
    }
    matrix->layout = (npy_header_t){.dimensions = dimensions, .number_bytes = sizeof(float)};
    matrix->prefix_bytes = sizeof dimensions;
    return STATUS_OK;
}

static status_t copy_to_spool(matrix_t *matrix, const char *scratch, failure_t *err) {
    matrix->spool = spool_new(scratch);
    for (slice_t window; (window = stream_window(matrix->stream)).size;) {
        spool_append(matrix->spool, window.data, window.size);
        stream_skip(matrix->stream, window.size);
        TRY(stream_fill(matrix->stream, 1, err));
    }
    return STATUS_OK;
}

static status_t check_size(matrix_t *matrix, failure_t *err) {
    npy_header_t *layout = &matrix->layout;
    uint64_t size = matrix->spool ? spool_size(matrix->spool) : stream_total(matrix->stream);
    if (matrix->prefix_bytes) {
        layout->rows = divide_up(size, row_bytes(matrix));
    }
    uint64_t expected = layout->data_offset + layout->rows * row_bytes(matrix);
    if (size != expected) {
        return failure_set(
            err, STATUS_INVALID,
            "%s: it has %" PRIu64 " bytes, but %" PRIu64 " vectors of %u dimensions take %" PRIu64,
            stream_name(matrix->stream), size, layout->rows, layout->dimensions, expected);
    }
    return STATUS_OK;
}

static status_t prepare(matrix_t *matrix, stream_origin_t origin, const char *scratch,
                        failure_t *err) {
    TRY(stream_open(&matrix->stream, origin, err));
    TRY(stream_fill(matrix->stream, NPY_HEADER_BYTES, err));
    if (slice_starts_with(stream_window(matrix->stream), NPZ_MAGIC)) {
        matrix->spool = spool_new(scratch);
        return npz_unpack(matrix->stream, matrix->spool, &matrix->layout, err)
                   ? failure_wrap(err, "%s", stream_name(matrix->stream))
                   : check_size(matrix, err);
    }
    if (read_layout(matrix, origin.name, err)) {
        return failure_wrap(err, "%s", stream_name(matrix->stream));
    }
    if (stream_plain_file(matrix->stream) < 0) {
        TRY(copy_to_spool(matrix, scratch, err));
    }
    return check_size(matrix, err);
}

status_t matrix_open(matrix_t **out, stream_origin_t origin, const char *scratch, failure_t *err) {
    matrix_t *matrix = zalloc(sizeof *matrix);
    if (prepare(matrix, origin, scratch, err)) {
        matrix_destroy(&matrix);
        return failure_code(err);
    }
    *out = matrix;
    return STATUS_OK;
}

void matrix_destroy(matrix_t **matrix) {
    if (*matrix) {
        stream_destroy(&(*matrix)->stream);
        spool_destroy(&(*matrix)->spool);
        buffer_free(&(*matrix)->row);
        buffer_free(&(*matrix)->read);
        buffer_free(&(*matrix)->band);
        free(*matrix);
        *matrix = NULL;
    }
}

uint64_t matrix_rows(const matrix_t *matrix) {
    return matrix->layout.rows;
}

uint32_t matrix_dimensions(const matrix_t *matrix) {
    return matrix->layout.dimensions;
}

static float from_float16(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    float fraction = (float)(bits & 1023);
    float magnitude = exponent == 0   ? fraction * 0x1p-24F
                      : exponent < 31 ? ldexpf(fraction + 1024, exponent - 25)
                      : fraction != 0 ? NAN
                                      : INFINITY;
    return bits & 0x8000 ? -magnitude : magnitude;
}

static float decode_number(const char *bytes, const npy_header_t *layout) {
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } number = {0};
    size_t size = layout->number_bytes;
    for (size_t i = 0; i < size; i++) {
        number.bits = number.bits << 8 | (uint8_t)bytes[layout->big_endian ? i : size - 1 - i];
    }
    return size == 2 ? from_float16(number.bits) : size == 4 ? number.narrow : (float)number.wide;
}

static status_t read_bytes(matrix_t *matrix, uint64_t offset, size_t size, slice_t *bytes,
                           failure_t *err) {
    offset += matrix->layout.data_offset;
    if (matrix->spool) {
        return spool_read(matrix->spool, offset, size, bytes, err);
    }
    char *room = buffer_reserve(&matrix->read, size);
    *bytes = (slice_t){room, size};
    return fd_read_at(stream_plain_file(matrix->stream), room, size, offset,
                      stream_name(matrix->stream), err);
}

static status_t read_band(matrix_t *matrix, uint64_t start, failure_t *err) {
    const npy_header_t *layout = &matrix->layout;
    uint64_t rows = MINIMUM(BAND_BYTES / row_bytes(matrix), layout->rows - start);
    matrix->band.size = matrix->band_rows = 0;
    for (uint64_t column = 0; column < layout->dimensions; column++) {
        slice_t numbers;
        TRY(read_bytes(matrix, (column * layout->rows + start) * layout->number_bytes,
                       rows * layout->number_bytes, &numbers, err));
        buffer_append_slice(&matrix->band, numbers);
    }
    matrix->band_start = start;
    matrix->band_rows = rows;
    return STATUS_OK;
}

static status_t read_row(matrix_t *matrix, uint64_t row, slice_t *bytes, failure_t *err) {
    const npy_header_t *layout = &matrix->layout;
    if (!layout->by_columns) {
        return read_bytes(matrix, row * row_bytes(matrix), row_bytes(matrix), bytes, err);
    }
    if (row < matrix->band_start || row - matrix->band_start >= matrix->band_rows) {
        TRY(read_band(matrix, row, err));
    }
    matrix->row.size = 0;
    for (uint64_t column = 0; column < layout->dimensions; column++) {
        uint64_t number = column * matrix->band_rows + row - matrix->band_start;
        buffer_append(&matrix->row, matrix->band.data + number * layout->number_bytes,
                      layout->number_bytes);
    }
    *bytes = buffer_slice(&matrix->row);
    return STATUS_OK;
}

status_t matrix_read(matrix_t *matrix, uint64_t row, float *vector, failure_t *err) {
    const npy_header_t *layout = &matrix->layout;
    assert(row < layout->rows);
    slice_t bytes;
    TRY(read_row(matrix, row, &bytes, err));
    if (matrix->prefix_bytes && load_u32(bytes.data) != layout->dimensions) {
        return failure_set(
            err, STATUS_INVALID, "%s: vector %" PRIu64 " has %u dimensions, but the first has %u",
            stream_name(matrix->stream), row + 1, load_u32(bytes.data), layout->dimensions);
    }
    const char *numbers = bytes.data + matrix->prefix_bytes;
    if (layout->number_bytes == sizeof *vector && !layout->big_endian) {
        memcpy(vector, numbers, layout->dimensions * sizeof *vector);
        return STATUS_OK;
    }
    for (size_t i = 0; i < layout->dimensions; i++) {
        vector[i] = decode_number(numbers + i * layout->number_bytes, layout);
    }
    return STATUS_OK;
}

status_t matrix_read_base64(matrix_t *matrix, uint64_t row, value_t *vector, arena_t *arena,
                            failure_t *err) {
    size_t dimensions = matrix_dimensions(matrix);
    float *numbers = arena_array(arena, float, dimensions);
    TRY(matrix_read(matrix, row, numbers, err));
    *vector = value_text(
        base64_encode((slice_t){(const char *)numbers, dimensions * sizeof *numbers}, arena));
    return STATUS_OK;
}
