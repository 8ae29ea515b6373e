/* The part of wide.h that reads the codes of listed vectors. These lie apart, so their time is that
 * of fetching them. */
#pragma once

/* About as many cache lines as a core can wait for at once. */
enum { LINES_AHEAD = 32 };

/* Codes start on a whole or half cache line, so a request for each line's worth reaches all. */
INLINE void prefetch_lines(const void *start, size_t size) {
    for (size_t at = 0; at < size; at += CACHE_LINE_BYTES) {
        __builtin_prefetch((const char *)start + at, 0, 3);
    }
}

/* Also prefetches what `sift` will read next. */
INLINE void prefetch_vector(const part_codes_t *part, size_t code_bytes, uint32_t vector) {
    prefetch_lines(part->codes + vector * code_bytes, code_bytes);
    __builtin_prefetch(part->shapes + vector, 0, 2);
    if (part->offsets) {
        __builtin_prefetch(part->offsets + vector, 0, 2);
    }
}

/* The structs come by value, so that no store to `sums` can alias them and they stay in
 * registers. */
INLINE void correlate_of_width(part_query_t query, size_t units, part_codes_t part,
                               const uint32_t *restrict vectors, size_t count,
                               int32_t *restrict sums) {
    query.units = units;
    size_t code_bytes = units * UNIT_BYTES;
    size_t ahead = LINES_AHEAD / divide_up(code_bytes, CACHE_LINE_BYTES) + 4;
    for (size_t first = 0, fetched = 0; first < count; first += 4) {
        for (; fetched < MINIMUM(first + ahead, count); fetched++) {
            prefetch_vector(&part, code_bytes, vectors[fetched]);
        }
        const uint8_t *four[4];
        for (size_t i = 0; i < 4; i++) {
            four[i] = part.codes + vectors[MINIMUM(first + i, count - 1)] * code_bytes;
        }
        level_sums(&query, four, sums + first);
    }
}

/* Each narrow width gets a copy of the loop, unrolled and with the query in registers. */
static void correlate(const part_query_t *query, const part_codes_t *part, const uint32_t *vectors,
                      size_t count, int32_t *sums) {
    switch (query->units) {
    case 1:
        correlate_of_width(*query, 1, *part, vectors, count, sums);
        break;
    case 2:
        correlate_of_width(*query, 2, *part, vectors, count, sums);
        break;
    case 3:
        correlate_of_width(*query, 3, *part, vectors, count, sums);
        break;
    default:
        correlate_of_width(*query, query->units, *part, vectors, count, sums);
    }
}
