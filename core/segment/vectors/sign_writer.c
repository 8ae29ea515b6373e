#include "core/segment/vectors/sign_writer.h"

#include "core/base/spool.h"
#include "core/segment/vectors/format.h"

struct sign_writer {
    spool_t *tiles;
    size_t line_count;
    size_t count; /* of vectors in the tile below */
    sign_factors_t factors;
    uint8_t lines[][TILE_VECTORS];
};

sign_writer_t *sign_writer_new(const codec_t *codec, const char *scratch) {
    sign_writer_t *self = zalloc(sizeof *self + codec_sign_bytes(codec) * TILE_VECTORS);
    self->tiles = spool_new(scratch);
    self->line_count = codec_sign_bytes(codec);
    return self;
}

static void end_tile(sign_writer_t *self) {
    spool_append(self->tiles, &self->factors, sizeof self->factors);
    spool_append(self->tiles, self->lines, self->line_count * TILE_VECTORS);
    memset(&self->factors, 0, sizeof self->factors);
    memset(self->lines, 0, self->line_count * TILE_VECTORS);
    self->count = 0;
}

void sign_writer_add(sign_writer_t *writer, sign_code_t code) {
    writer->factors.offsets[writer->count] = code.offset;
    writer->factors.scales[writer->count] = code.scale;
    for (size_t i = 0, place = sign_place(writer->count); i < writer->line_count; i++) {
        writer->lines[i][place] = code.bytes[i * code.stride];
    }
    if (++writer->count == TILE_VECTORS) {
        end_tile(writer);
    }
}

void sign_writer_finish(sign_writer_t **writer, file_writer_t *file, slice_t field) {
    sign_writer_t *self = *writer;
    if (self->count) {
        end_tile(self);
    }
    file_writer_begin(file, VECTOR_SIGNS, field);
    file_writer_append_spool(file, self->tiles);
    spool_destroy(&self->tiles);
    free(self);
    *writer = NULL;
}
