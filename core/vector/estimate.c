#include "core/vector/estimate.h"

#include "core/vector/model.h"
#include "core/vector/narrow.h"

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
    int32_t sums[CODEC_MOST_PARTS][MOST_ESTIMATES + SIFT_GROUP];
    for (size_t part = 0; part < probe->part_count; part++) {
        codec_correlate(coded->codec, &probe->parts[part], &coded->parts[part], vectors, count,
                        sums[part]);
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

void coded_lead(const coded_t *coded, uint32_t vector, uint8_t *lead) {
    const part_codes_t *first = &coded->parts[0];
    size_t units = codec_part_units(coded->codec, 0);
    memset(lead, 0, lead_bytes(units));
    units_widen(coded->codec->header.code_bits,
                first->codes + vector * codec_stage_bytes(coded->codec, 0), units, lead);
    memcpy(lead + units * UNIT_BYTES,
           &(lead_factors_t){first->shapes[vector], first->offsets[vector]},
           sizeof(lead_factors_t));
}
