/* The archive is read from the front, by the header before each member, so a pipe will do. */
#include "core/input/npz.h"

#include <zlib.h>

#include "core/base/bits.h"
#include "core/input/decompress.h"

/* The parts of a member's header, as offsets, and the values that they may have. */
enum {
    AT_FLAGS = 6,
    AT_METHOD = 8,
    AT_CRC = 14,
    AT_SIZE = 18,
    AT_NAME_SIZE = 26,
    AT_EXTRA_SIZE = 28,
    HEADER_BYTES = 30
};
enum { FLAG_ENCRYPTED = 1, FLAG_SIZE_FOLLOWS = 8, METHOD_STORED = 0, METHOD_DEFLATE = 8 };
enum { ZIP64_TAG = 1, ZIP64_AT_SIZE = 12, ZIP64_BYTES = 20 };

enum { CHUNK_BYTES = 1 << 17 };

typedef struct {
    stream_t *archive;
    uint64_t left; /* of the member's bytes in the archive */
    uint32_t expected_crc;
    uint32_t crc;
    decompressor_t *decompressor; /* NULL if the member is stored */
    buffer_t bytes;
} member_reader_t;

static size_t load_short(const char *bytes) {
    return (size_t)(uint8_t)bytes[0] | (size_t)(uint8_t)bytes[1] << 8;
}

static status_t require_bytes(stream_t *archive, size_t size, failure_t *err) {
    TRY(stream_fill(archive, size, err));
    return stream_window(archive).size < size
               ? failure_set(err, STATUS_INVALID, "its archive is cut short")
               : STATUS_OK;
}

static status_t open_member(member_reader_t *self, failure_t *err) {
    TRY(require_bytes(self->archive, HEADER_BYTES, err));
    const char *header = stream_window(self->archive).data;
    size_t at_extra = HEADER_BYTES + load_short(header + AT_NAME_SIZE);
    size_t extra_size = load_short(header + AT_EXTRA_SIZE);
    TRY(require_bytes(self->archive, at_extra + extra_size, err));
    header = stream_window(self->archive).data;
    size_t method = load_short(header + AT_METHOD);
    if (load_short(header + AT_FLAGS) & (FLAG_ENCRYPTED | FLAG_SIZE_FOLLOWS) ||
        (method != METHOD_STORED && method != METHOD_DEFLATE)) {
        return failure_set(
            err, STATUS_INVALID,
            "its archive is not as numpy.savez writes one to a file; unzip it, and give the .npy");
    }
    bool is_zip64 = extra_size >= ZIP64_BYTES && load_short(header + at_extra) == ZIP64_TAG;
    self->left =
        is_zip64 ? load_u64(header + at_extra + ZIP64_AT_SIZE) : load_u32(header + AT_SIZE);
    self->expected_crc = load_u32(header + AT_CRC);
    self->decompressor = method == METHOD_DEFLATE ? decompressor_new(COMPRESSION_DEFLATE) : NULL;
    stream_skip(self->archive, at_extra + extra_size);
    return STATUS_OK;
}

/* Appends to the reader's bytes until they are a chunk, or the member ends. */
static status_t read_chunk(member_reader_t *self, failure_t *err) {
    self->bytes.size = 0;
    for (bool has_moved = true; has_moved && self->bytes.size < CHUNK_BYTES;) {
        TRY(require_bytes(self->archive, self->left > 0, err));
        slice_t window = stream_window(self->archive);
        window.size = MINIMUM(window.size, self->left);
        slice_t rest = window;
        size_t before = self->bytes.size;
        if (self->decompressor) {
            TRY(decompressor_run(self->decompressor, &rest, &self->bytes, CHUNK_BYTES, err));
        } else {
            buffer_append_slice(&self->bytes, window);
            rest.size = 0;
        }
        stream_skip(self->archive, window.size - rest.size);
        self->left -= window.size - rest.size;
        has_moved = rest.size < window.size || self->bytes.size > before;
    }
    if (self->bytes.size) {
        self->crc = (uint32_t)crc32_z(self->crc, (const Bytef *)self->bytes.data, self->bytes.size);
    }
    return STATUS_OK;
}

static status_t read_member(member_reader_t *self, spool_t *spool, npy_header_t *found,
                            failure_t *err) {
    TRY(open_member(self, err));
    TRY(read_chunk(self, err));
    npy_header_t header;
    failure_t other;
    bool is_matrix =
        !npy_parse_header(&header, buffer_slice(&self->bytes), &other) && !header.is_flat;
    if (is_matrix && spool_size(spool)) {
        return failure_set(
            err, STATUS_INVALID,
            "it has several matrices of floats; unzip it, and give the .npy of the one to use");
    }
    *found = is_matrix ? header : *found;
    while (self->bytes.size) {
        spool_append(spool, self->bytes.data, is_matrix ? self->bytes.size : 0);
        TRY(read_chunk(self, err));
    }
    return self->crc == self->expected_crc
               ? STATUS_OK
               : failure_set(err, STATUS_INVALID, "its archive is damaged");
}

status_t npz_unpack(stream_t *archive, spool_t *spool, npy_header_t *header, failure_t *err) {
    do {
        member_reader_t reader = {.archive = archive};
        status_t status = read_member(&reader, spool, header, err);
        decompressor_destroy(&reader.decompressor);
        buffer_free(&reader.bytes);
        TRY(status);
        TRY(require_bytes(archive, NPZ_MAGIC.size, err));
    } while (slice_starts_with(stream_window(archive), NPZ_MAGIC));
    return spool_size(spool) ? STATUS_OK
                             : failure_set(err, STATUS_INVALID,
                                           "it has no matrix of float16, float32 or float64, with "
                                           "a row for each document");
}
