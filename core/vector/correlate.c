/* Narrow codes are widened a few at a time, so that they are still in the cache for the kernel. */
#include "core/vector/correlate.h"

#include "core/kernels/dispatch.h"
#include "core/vector/model.h"
#include "core/vector/narrow.h"

enum { BATCH_BYTES = 16 << 10, BATCH_VECTORS = BATCH_BYTES / UNIT_BYTES, VECTORS_AHEAD = 16 };

static void correlate_narrow(unsigned bits, const part_query_t *query, const part_codes_t *stage,
                             const uint32_t *vectors, size_t count, int32_t *sums) {
    _Alignas(CACHE_LINE_BYTES) uint8_t wide[BATCH_BYTES];
    uint32_t places[BATCH_VECTORS];
    size_t units = query->units;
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
        kernels_current()->correlate(query, &(part_codes_t){.codes = wide, .shapes = stage->shapes},
                                     places, size, sums + first);
    }
}

void codec_correlate(const codec_t *codec, const part_query_t *query, const part_codes_t *stage,
                     const uint32_t *vectors, size_t count, int32_t *sums) {
    if (codec->header.code_bits == CODE_MOST_BITS) {
        kernels_current()->correlate(query, stage, vectors, count, sums);
    } else {
        correlate_narrow(codec->header.code_bits, query, stage, vectors, count, sums);
    }
}

/* One tile of a run, with its first `part_count` parts widened into `wide`. */
static code_run_t widen_tile(const codec_t *codec, const code_run_t *run, size_t tile,
                             size_t part_count, uint8_t *wide) {
    size_t first = tile * TILE_VECTORS;
    code_run_t out = {.first = run->first + (uint32_t)first, .tiles = 1};
    for (size_t i = 0; i < part_count; i++) {
        const part_codes_t *part = &run->parts[i];
        size_t units = (size_t)TILE_VECTORS * codec->header.part_units[i];
        units_widen(codec->header.code_bits, part->codes + first * codec_stage_bytes(codec, i),
                    units, wide);
        out.parts[i] =
            (part_codes_t){wide, part->shapes + first, i == 0 ? part->offsets + first : NULL};
        wide += units * UNIT_BYTES;
    }
    return out;
}

void codec_sweep(const codec_t *codec, const code_run_t *run, sweep_query_t *queries, size_t count,
                 buffer_t *scratch) {
    if (codec->header.code_bits == CODE_MOST_BITS) {
        kernels_current()->sweep(run, queries, count);
        return;
    }
    buffer_reserve(scratch, TILE_VECTORS * codec->width / 2);
    for (size_t tile = 0; tile < run->tiles; tile++) {
        code_run_t one =
            widen_tile(codec, run, tile, queries->part_count, (uint8_t *)scratch->data);
        kernels_current()->sweep(&one, queries, count);
        for (size_t q = 0; q < count; q++) {
            queries[q].admitted = queries[q].admitted ? queries[q].admitted + 1 : NULL;
        }
    }
}
