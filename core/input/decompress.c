#include "core/input/decompress.h"

#include <inttypes.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "core/base/memory_cap.h"

enum { GZIP_WRAPPER = 16 }; /* added to zlib's window bits */

/* zstd remembers a window of what it has decompressed. It takes 128 MiB without being asked, and
 * `zstd --long=31` needs up to 2 GiB, which is granted within this share of the memory. */
enum { WIDEST_WINDOW_BITS = 31, USUAL_WINDOW_BYTES = 129 << 20, WINDOW_SHARE = 3 };

struct decompressor {
    bool inside_frame;
    ZSTD_DCtx *zstd; /* NULL for gzip and deflate */
    uint64_t output_bytes;
    uint64_t granted_bytes; /* for the window */
    z_stream gzip;
    bool is_bare;
};

decompressor_t *decompressor_new(compression_t compression) {
    decompressor_t *self = zalloc(sizeof *self);
    bool ready;
    if (compression == COMPRESSION_ZSTD) {
        self->zstd = ZSTD_createDCtx();
        self->granted_bytes = MAXIMUM(memory_cap_bytes() / WINDOW_SHARE, USUAL_WINDOW_BYTES);
        ready = self->zstd && !ZSTD_isError(ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax,
                                                                   WIDEST_WINDOW_BITS));
    } else {
        self->is_bare = compression == COMPRESSION_DEFLATE;
        ready = inflateInit2(&self->gzip, self->is_bare ? -MAX_WBITS : MAX_WBITS + GZIP_WRAPPER) ==
                Z_OK;
    }
    if (!ready) {
        abort(); /* out of memory */
    }
    return self;
}

void decompressor_destroy(decompressor_t **decompressor) {
    decompressor_t *self = *decompressor;
    if (!self) {
        return;
    }
    if (self->zstd) {
        ZSTD_freeDCtx(self->zstd);
    } else {
        inflateEnd(&self->gzip);
    }
    free(self);
    *decompressor = NULL;
}

static status_t refuse_window(const decompressor_t *self, failure_t *err) {
    return failure_set(err, STATUS_LIMIT,
                       "its zstd window does not fit the %" PRIu64 " MiB that this process can "
                       "spare; pipe it through `zstd -dc --long=31` and ingest -",
                       self->granted_bytes >> 20);
}

static status_t run_zstd(decompressor_t *self, slice_t *in, buffer_t *out, size_t most,
                         failure_t *err) {
    ZSTD_inBuffer from = {in->data, in->size, 0};
    ZSTD_outBuffer to = {buffer_reserve(out, most), most, 0};
    size_t result = ZSTD_decompressStream(self->zstd, &to, &from);
    if (ZSTD_isError(result)) {
        return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation
                   ? refuse_window(self, err)
                   : failure_set(err, STATUS_INVALID, "cannot decompress it: %s",
                                 ZSTD_getErrorName(result));
    }
    *in = slice_from(*in, from.pos);
    out->size += to.pos;
    self->output_bytes += to.pos;
    self->inside_frame = from.pos || to.pos ? result != 0 : self->inside_frame;
    /* Only the part of the window that has been written takes memory. */
    return MINIMUM(ZSTD_sizeof_DCtx(self->zstd), self->output_bytes) > self->granted_bytes
               ? refuse_window(self, err)
               : STATUS_OK;
}

static status_t run_gzip(decompressor_t *self, slice_t *in, buffer_t *out, size_t most,
                         failure_t *err) {
    while (!self->inside_frame && !self->is_bare && in->size &&
           !in->data[0]) { /* padding, which gzip allows */
        *in = slice_from(*in, 1);
    }
    if (!self->inside_frame && !in->size) {
        return STATUS_OK;
    }
    z_stream *gzip = &self->gzip;
    uInt offered = (uInt)MINIMUM(in->size, most);
    gzip->next_in = (const Bytef *)in->data;
    gzip->avail_in = offered;
    gzip->next_out = (Bytef *)buffer_reserve(out, most);
    gzip->avail_out = (uInt)most;
    int result = inflate(gzip, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
        return failure_set(err, STATUS_INVALID, "cannot decompress it: %s",
                           gzip->msg ? gzip->msg : zError(result));
    }
    *in = slice_from(*in, offered - gzip->avail_in);
    out->size += most - gzip->avail_out;
    self->inside_frame = result != Z_STREAM_END;
    if (!self->inside_frame) {
        inflateReset(gzip);
    }
    return STATUS_OK;
}

status_t decompressor_run(decompressor_t *decompressor, slice_t *in, buffer_t *out, size_t most,
                          failure_t *err) {
    return (decompressor->zstd ? run_zstd : run_gzip)(decompressor, in, out, most, err);
}

status_t decompressor_finish(const decompressor_t *decompressor, failure_t *err) {
    return decompressor->inside_frame ? failure_set(err, STATUS_INVALID, "its %s data is cut short",
                                                    decompressor->zstd ? "zstd" : "gzip")
                                      : STATUS_OK;
}
