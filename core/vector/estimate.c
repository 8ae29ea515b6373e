#include "core/vector/estimate.h"

#include "core/kernels/dispatch.h"
#include "core/vector/model.h"
#include "core/vector/narrow.h"

/* Narrow codes are widened a batch at a time, into the first-level cache. */
enum { BATCH_BYTES = 16 << 10, BATCH_VECTORS = BATCH_BYTES / UNIT_BYTES, VECTORS_AHEAD = 16 };

static void correlate_narrow(unsigned bits, const part_query_t *const queries[], size_t query_count,
                             const part_codes_t *stage, const uint32_t *vectors, size_t count,
                             int32_t *const sums[]) {
    _Alignas(CACHE_LINE_BYTES) uint8_t wide[BATCH_BYTES];
    uint32_t places[BATCH_VECTORS];
    size_t units = queries[0]->units;
    size_t code_bytes = units * bits * (UNIT_COORDINATES / 8);
    for (size_t first = 0, size; first < count; first += size) {
        size = MINIMUM(count - first, BATCH_VECTORS / units);
        for (size_t i = 0; i < size; i++) {
            uint32_t ahead = vectors[MINIMUM(first + i + VECTORS_AHEAD, count - 1)];
            __builtin_prefetch(stage->codes + ahead * code_bytes);
            __builtin_prefetch(stage->shapes + ahead);
            units_widen(bits, stage->codes + vectors[first + i] * code_bytes, units,
                        wide + i * units * UNIT_BYTES);
            places[i] = (uint32_t)i;
        }
        int32_t *batch_sums[MOST_SHARED_QUERIES];
        for (size_t q = 0; q < query_count; q++) {
            batch_sums[q] = sums[q] + first;
        }
        kernels_current()->correlate(queries, query_count,
                                     &(part_codes_t){.codes = wide, .shapes = stage->shapes},
                                     places, size, batch_sums);
    }
}

void codec_correlate(const codec_t *codec, const part_query_t *const queries[], size_t query_count,
                     const part_codes_t *stage, const uint32_t *vectors, size_t count,
                     int32_t *const sums[]) {
    if (codec->header.code_bits == CODE_MOST_BITS) {
        kernels_current()->correlate(queries, query_count, stage, vectors, count, sums);
    } else {
        correlate_narrow(codec->header.code_bits, queries, query_count, stage, vectors, count,
                         sums);
    }
}

void coded_prefetch(const coded_t *coded, size_t part_count, const uint32_t *vectors,
                    size_t count) {
    for (size_t part = 0; part < part_count; part++) {
        size_t code_bytes = codec_stage_bytes(coded->codec, part);
        part_codes_t codes = coded->parts[part];
        for (size_t i = 0; i < count; i++) {
            const uint8_t *code = codes.codes + vectors[i] * code_bytes;
            for (size_t at = 0; at < code_bytes; at += CACHE_LINE_BYTES) {
                __builtin_prefetch(code + at, 0, 2);
            }
            __builtin_prefetch(codes.shapes + vectors[i], 0, 2);
            if (part == 0) {
                __builtin_prefetch(codes.offsets + vectors[i], 0, 2);
            }
        }
    }
}

void coded_estimate(const coded_t *coded, const probe_t *probe, const uint32_t *vectors,
                    size_t count, float *estimates) {
    int32_t sums[CODEC_MOST_PARTS][MOST_ESTIMATES + 4 * SIFT_GROUP];
    for (size_t part = 0; part < probe->part_count; part++) {
        codec_correlate(coded->codec, &(const part_query_t *){&probe->parts[part]}, 1,
                        &coded->parts[part], vectors, count, &(int32_t *){sums[part]});
    }
    for (size_t i = 0; i < count; i++) {
        estimates[i] = coded->parts[0].offsets[vectors[i]] * probe->parts[0].offset;
    }
    for (size_t part = 0; part < probe->part_count; part++) {
        part_query_t query = probe->parts[part];
        const part_shape_t *shapes = coded->parts[part].shapes;
        for (size_t i = 0; i < count; i++) {
            estimates[i] += (float)(2 * sums[part][i] - query.bias) *
                            bfloat_value(shapes[vectors[i]].scale) * query.scale;
        }
    }
}

/* Decodes four-bit codes to their levels, and returns the sum of those. */
static int32_t decode_levels(const uint8_t *wide, size_t units, int8_t *restrict levels) {
    for (size_t unit = 0; unit < units; unit++) {
        for (size_t i = 0; i < UNIT_BYTES; i++) {
            uint8_t byte = wide[unit * UNIT_BYTES + i];
            levels[unit * UNIT_COORDINATES + i] = (int8_t)CODE_LEVELS[byte & 15];
            levels[unit * UNIT_COORDINATES + UNIT_BYTES + i] = (int8_t)CODE_LEVELS[byte >> 4];
        }
    }
    int32_t sum = 0;
    for (size_t i = 0; i < units * UNIT_COORDINATES; i++) {
        levels[i] = (int8_t)(2 * levels[i] - LEVEL_MOST);
        sum += levels[i];
    }
    return sum;
}

/* For two centred vectors a and b, the score is a·b plus a weight times the sum of their offsets,
 * up to a constant and a factor. */
void code_query_of(code_query_t *out, const coded_t *coded, uint32_t vector) {
    const codec_t *codec = coded->codec;
    float weight =
        (float)((codec->header.metric == METRIC_L2 ? -0.5 : codec->mean_length) * HEADROOM);
    out->probe.part_count = codec->header.part_count;
    out->own_share = weight * coded->parts[0].offsets[vector];
    int8_t *levels = out->coordinates;
    for (size_t part = 0; part < codec->header.part_count; part++) {
        uint8_t wide[LIMIT_DIMENSIONS / 2];
        size_t units = codec->header.part_units[part];
        units_widen(codec->header.code_bits,
                    coded->parts[part].codes + vector * codec_stage_bytes(codec, part), units,
                    wide);
        out->probe.parts[part] = (part_query_t){
            .coordinates = levels,
            .units = units,
            .bias = LEVEL_MOST * decode_levels(wide, units, levels),
            .scale = bfloat_value(coded->parts[part].shapes[vector].scale) * (float)HEADROOM,
            .offset = weight};
        levels += units * UNIT_COORDINATES;
    }
}
