/* The part of wide.h that streams the codes of consecutive vectors, a tile at a time. The sums of a
 * tile become bounds at once, so memory is never idle for long. */
#pragma once

#include "core/kernels/wide_panel.h"

/* The query comes by value, so that no store to `sums` can alias it and it stays in registers. */
INLINE void sum_tile_of_width(part_query_t query, size_t units, const uint8_t *codes,
                              int32_t *restrict sums) {
    query.units = units;
    size_t bytes = units * UNIT_BYTES;
    for (size_t first = 0; first < TILE_VECTORS; first += 8) {
        prefetch_stream(codes + first * bytes, 8 * bytes);
        for (size_t i = first; i < first + 8; i += 4) {
            const uint8_t *code = codes + i * bytes;
            const uint8_t *four[4] = {code, code + bytes, code + 2 * bytes, code + 3 * bytes};
            level_sums(&query, four, sums + i);
        }
    }
}

static void sum_tile(const part_query_t *query, const uint8_t *codes, tile_sums_t sums) {
    switch (query->units) {
    case 1:
        sum_tile_of_width(*query, 1, codes, sums);
        break;
    case 2:
        sum_tile_of_width(*query, 2, codes, sums);
        break;
    case 3:
        sum_tile_of_width(*query, 3, codes, sums);
        break;
    default:
        sum_tile_of_width(*query, query->units, codes, sums);
    }
}

/* One part of a tile, as all queries see it. */
typedef struct {
    lane_shapes_t shapes[TILE_GROUPS];
    const floats_t *offsets; /* NULL in all parts but the first */
} tile_part_t;

INLINE void load_tile_part(tile_part_t *out, const part_codes_t *part, size_t first) {
    enum { VECTORS_AHEAD = 4 * TILE_VECTORS };
    prefetch_lines(part->shapes + first + VECTORS_AHEAD, TILE_VECTORS * sizeof *part->shapes);
    out->offsets = part->offsets ? (const floats_t *)(part->offsets + first) : NULL;
    if (part->offsets) {
        prefetch_lines(part->offsets + first + VECTORS_AHEAD, TILE_VECTORS * sizeof *part->offsets);
    }
    for (size_t i = 0; i < TILE_GROUPS; i++) {
        out->shapes[i] = load_shapes(part->shapes + first + i * LANES);
    }
}

/* Adds a part to a query's numbers for a tile. After its last part, returns a bit for each vector
 * whose bound reaches the threshold. */
INLINE uint64_t bound_tile(part_query_t query, const tile_part_t *restrict part, bool is_last,
                           const int32_t *sums, float threshold, lane_bounds_t *restrict groups) {
    uint64_t bits = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < TILE_GROUPS; i++) {
        lane_bounds_t group = {0};
        if (part->offsets) {
            group.estimates = part->offsets[i] * query.offset;
        } else {
            group = groups[i];
        }
        group =
            group_bound(&query, part->shapes[i], sums + i * LANES, group.estimates, group.slacks);
        groups[i].estimates = group.estimates;
        groups[i].slacks = group.slacks;
        if (is_last) {
            groups[i].bounds = group.bounds;
            bits |= (uint64_t)lanes_reaching(group.bounds, threshold) << i * LANES;
        }
    }
    return bits;
}

INLINE uint64_t admitted_in(const sweep_query_t *query, size_t tile) {
    return query->admitted ? query->admitted[tile] : UINT64_MAX;
}

INLINE void sum_tile_for_all(const sweep_query_t *queries, size_t count, size_t part,
                             const uint8_t *codes, tile_sums_t sums[]) {
    const int8_t *coordinates[MOST_SHARED_QUERIES];
    for (size_t q = 0; q < count; q++) {
        coordinates[q] = queries[q].parts[part].coordinates;
        if (count < LEAST_SHARED_QUERIES) {
            sum_tile(&queries[q].parts[part], codes, sums[q]);
        }
    }
    if (count >= LEAST_SHARED_QUERIES) {
        sum_tile_by_panels(coordinates, count, queries->parts[part].units, codes, sums);
    }
}

static void sweep_tile(const code_run_t *run, size_t tile, sweep_query_t *queries, size_t count) {
    _Alignas(CACHE_LINE_BYTES) tile_sums_t sums[MOST_SHARED_QUERIES];
    _Alignas(CACHE_LINE_BYTES) lane_bounds_t groups[MOST_SHARED_QUERIES][TILE_GROUPS];
    _Alignas(CACHE_LINE_BYTES) tile_part_t loaded;
    size_t first = tile * TILE_VECTORS;
    for (size_t part = 0; count; part++) {
        size_t code_bytes = queries->parts[part].units * UNIT_BYTES;
        sum_tile_for_all(queries, count, part, run->parts[part].codes + first * code_bytes, sums);
        load_tile_part(&loaded, &run->parts[part], first);
        size_t going_on = 0;
        for (size_t q = 0; q < count; q++) {
            sweep_query_t *query = &queries[q];
            if (part + 1 < query->part_count) {
                bound_tile(query->parts[part], &loaded, false, sums[q], 0, groups[q]);
                going_on++;
                continue;
            }
            uint64_t bits =
                bound_tile(query->parts[part], &loaded, true, sums[q], query->threshold, groups[q]);
            append_tile(&query->list, run->first + (uint32_t)first, groups[q],
                        bits & admitted_in(query, tile));
        }
        count = going_on;
    }
}

static void sweep(const code_run_t *run, sweep_query_t *queries, size_t count) {
    for (size_t tile = 0; tile < run->tiles; tile++) {
        bool is_wanted = false;
        for (size_t q = 0; q < count && !is_wanted; q++) {
            is_wanted = admitted_in(&queries[q], tile);
        }
        if (is_wanted) {
            sweep_tile(run, tile, queries, count);
        }
    }
}
