/* The part of wide.h that the two sweeps share. */
#pragma once

#include "core/kernels/wide_sift.h"

enum { TILE_GROUPS = TILE_VECTORS / LANES };

/* A sweep that is about to read `size` bytes at `at` prefetches as many that lie further on. Cores
 * with AVX-512 read several pages side by side faster than one after another, so they take the next
 * stretch of pages a piece of each in turn. */
INLINE void prefetch_stream(const uint8_t *at, size_t size) {
    enum { PIECE_BYTES = 4 * CACHE_LINE_BYTES, AHEAD_BYTES = 2048 };
    enum { PAGE_BYTES = 4096, PAGES = 8, STRETCH_BYTES = PAGES * PAGE_BYTES };
    for (const uint8_t *end = at + size; at < end; at += PIECE_BYTES) {
        for (size_t line = 0; line < PIECE_BYTES; line += CACHE_LINE_BYTES) {
            if (REGISTER_BYTES == 64) {
                size_t within = (uintptr_t)at % STRETCH_BYTES;
                size_t piece = within / PIECE_BYTES;
                size_t place = piece % PAGES * PAGE_BYTES + piece / PAGES * PIECE_BYTES;
                __builtin_prefetch(at + (STRETCH_BYTES - within + place + line), 0, 2);
            } else {
                __builtin_prefetch(at + AHEAD_BYTES + line, 0, 3);
            }
        }
    }
}

/* Adds to the list those vectors of a tile whose bit is set. */
INLINE void append_tile(shortlist_t *out, uint32_t first, const lane_bounds_t groups[TILE_GROUPS],
                        uint64_t bits) {
    static const int32_t POSITIONS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    shortlist_t list = *out;
    if (__builtin_popcountll(bits) <= TILE_GROUPS) {
        for (; bits; bits &= bits - 1) {
            unsigned i = (unsigned)__builtin_ctzll(bits);
            list.vectors[list.count] = first + i;
            list.estimates[list.count] = groups[i / LANES].estimates[i % LANES];
            list.slacks[list.count] = groups[i / LANES].slacks[i % LANES];
            list.bounds[list.count++] = groups[i / LANES].bounds[i % LANES];
        }
    }
    for (size_t i = 0; bits && i < TILE_GROUPS; i++) {
        words_t vectors = *(const words_t *)POSITIONS + (uint32_t)(first + i * LANES);
        append_lanes(&list, (ints_t)vectors, groups[i], bits >> i * LANES & ((1U << LANES) - 1));
    }
    out->count = list.count;
}
