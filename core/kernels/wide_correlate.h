/* The part of wide.h that reads codes. One query is bound by memory, and many by arithmetic. */
#pragma once

enum {
    /* A core reads many distant runs of memory about a third faster than it reads one. */
    STREAMS = 16,
    STREAM_AHEAD_BYTES = 512,
    /* A panel is the levels of some vectors, a vector to a lane, and fits the first-level cache. */
    PANEL_REGISTERS = REGISTER_BYTES == 32 ? 2 : 4, /* AVX2 has only sixteen */
    PANEL_VECTORS = PANEL_REGISTERS * LANES,
    PANEL_UNITS = 4,
    UNIT_WORDS = UNIT_BYTES / sizeof(int32_t),
    PANEL_QUERIES = 4,
    /* With fewer queries, building panels costs more than it saves. */
    PANEL_LEAST_QUERIES = 3,
};

/* Codes start on a whole or half cache line, so a request for each line's worth reaches all. */
INLINE void prefetch_code(const uint8_t *code, size_t code_bytes) {
    for (size_t at = 0; at < code_bytes; at += CACHE_LINE_BYTES) {
        __builtin_prefetch(code + at, 0, 3);
    }
}

/* Prefetches what `sift` will read next. */
INLINE void prefetch_shapes(const part_codes_t *part, const uint32_t *vectors, size_t count) {
    size_t step = vectors[count - 1] - vectors[0] < 2 * count ? 8 : 1;
    for (size_t i = 0; i < count; i += step) {
        __builtin_prefetch(part->shapes + vectors[i], 0, 2);
        if (part->offsets && (step == 1 || i % 16 == 0)) {
            __builtin_prefetch(part->offsets + vectors[i], 0, 2);
        }
    }
}

INLINE void prefetch_four(const uint8_t *codes, size_t code_bytes, const uint32_t vectors[4]) {
    if (vectors[3] - vectors[0] == 3) {
        prefetch_code(codes + vectors[0] * code_bytes, 4 * code_bytes);
        return;
    }
    for (size_t i = 0; i < 4; i++) {
        prefetch_code(codes + vectors[i] * code_bytes, code_bytes);
    }
}

INLINE void correlate_four(const part_query_t *query, const uint8_t *codes,
                           const uint32_t vectors[4], int32_t sums[4]) {
    size_t code_bytes = query->units * UNIT_BYTES;
    const uint8_t *four[4] = {codes + vectors[0] * code_bytes, codes + vectors[1] * code_bytes,
                              codes + vectors[2] * code_bytes, codes + vectors[3] * code_bytes};
    level_sums(query, four, sums);
}

/* The structs come by value, so that no store to `sums` can alias them and they stay in
 * registers. */
INLINE void correlate_streams(part_query_t query, size_t units, part_codes_t part,
                              const uint32_t *restrict vectors, size_t count,
                              int32_t *restrict sums) {
    query.units = units;
    size_t code_bytes = units * UNIT_BYTES;
    size_t whole = count - count % 4;
    /* An odd multiple of four, so that the streams do not all fall in the same cache sets. */
    size_t length = 4 * ((count / 4 / STREAMS + 1) | 1);
    size_t ahead = 4 * (STREAM_AHEAD_BYTES / (4 * code_bytes) + 1);
    for (size_t along = 0; along < MINIMUM(ahead, length); along += 4) {
        for (size_t at = along; at < whole; at += length) {
            prefetch_four(part.codes, code_bytes, vectors + at);
        }
    }
    for (size_t along = 0, shaped = 0; along < length; along += 4) {
        for (size_t at = along; at < whole; at += length, shaped += 4) {
            if (along + ahead < length && at + ahead < whole) {
                prefetch_four(part.codes, code_bytes, vectors + at + ahead);
            }
            if (shaped % 16 == 0) {
                prefetch_shapes(&part, vectors + shaped, MINIMUM(count - shaped, (size_t)16));
            }
            correlate_four(&query, part.codes, vectors + at, sums + at);
        }
    }
    if (whole < count) {
        uint32_t last = vectors[count - 1];
        uint32_t four[4] = {vectors[whole], vectors[MINIMUM(whole + 1, count - 1)], last, last};
        correlate_four(&query, part.codes, four, sums + whole);
    }
}

/* Each narrow width gets a copy of the loop, unrolled and with the query in registers. */
static void correlate_one(const part_query_t *query, const part_codes_t *part,
                          const uint32_t *vectors, size_t count, int32_t *sums) {
    switch (query->units) {
    case 1:
        correlate_streams(*query, 1, *part, vectors, count, sums);
        break;
    case 2:
        correlate_streams(*query, 2, *part, vectors, count, sums);
        break;
    case 3:
        correlate_streams(*query, 3, *part, vectors, count, sums);
        break;
    default:
        correlate_streams(*query, query->units, *part, vectors, count, sums);
    }
}

typedef int32_t four_words_t __attribute__((vector_size(16), aligned(1), may_alias));

/* For each four bytes of code, the levels of their low halves and those of their high halves. */
typedef struct {
    _Alignas(REGISTER_BYTES) int32_t low[PANEL_UNITS * UNIT_WORDS][PANEL_VECTORS];
    int32_t high[PANEL_UNITS * UNIT_WORDS][PANEL_VECTORS];
    size_t first_unit;
    size_t units;
} panel_t;

/* Moves four words of each of four codes into four lanes. */
INLINE void panel_transpose(panel_t *panel, const uint8_t *const codes[4], size_t word,
                            size_t lane) {
    four_words_t rows[4];
    for (size_t i = 0; i < 4; i++) {
        rows[i] = *(const four_words_t *)(codes[i] + word * sizeof(int32_t));
    }
    four_words_t front_01 = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
    four_words_t front_23 = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
    four_words_t back_01 = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
    four_words_t back_23 = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
    *(four_words_t *)&panel->low[word][lane] =
        __builtin_shufflevector(front_01, front_23, 0, 1, 4, 5);
    *(four_words_t *)&panel->low[word + 1][lane] =
        __builtin_shufflevector(front_01, front_23, 2, 3, 6, 7);
    *(four_words_t *)&panel->low[word + 2][lane] =
        __builtin_shufflevector(back_01, back_23, 0, 1, 4, 5);
    *(four_words_t *)&panel->low[word + 3][lane] =
        __builtin_shufflevector(back_01, back_23, 2, 3, 6, 7);
}

INLINE void panel_fill(panel_t *panel, const uint8_t *codes, size_t code_bytes,
                       const uint32_t *vectors, size_t count) {
    size_t words = panel->units * UNIT_WORDS;
    for (size_t lane = 0; lane < PANEL_VECTORS; lane += 4) {
        const uint8_t *four[4];
        for (size_t i = 0; i < 4; i++) {
            four[i] = codes + vectors[MINIMUM(lane + i, count - 1)] * code_bytes +
                      panel->first_unit * UNIT_BYTES;
        }
        for (size_t word = 0; word < words; word += 4) {
            panel_transpose(panel, four, word, lane);
        }
    }
    for (size_t word = 0; word < words; word++) {
        for (size_t lane = 0; lane < PANEL_VECTORS; lane += LANES) {
            ints_t both = *(ints_t *)&panel->low[word][lane];
            *(ints_t *)&panel->low[word][lane] = levels_of(both);
            *(ints_t *)&panel->high[word][lane] = levels_of(both >> 4);
        }
    }
}

INLINE ints_t in_every_lane(const int8_t *four) {
    int32_t word;
    memcpy(&word, four, sizeof word);
    return (ints_t){0} + word;
}

/* Adds the panel's products to the sums of `count` queries, from position `first` on. */
INLINE void panel_multiply(const panel_t *panel, const part_query_t *const queries[], size_t count,
                           int32_t *const sums[], size_t first) {
    ints_t totals[PANEL_QUERIES][PANEL_REGISTERS];
    const int8_t *coordinates[PANEL_QUERIES];
    for (size_t q = 0; q < count; q++) {
        coordinates[q] = queries[q]->coordinates + panel->first_unit * UNIT_COORDINATES;
        for (size_t i = 0; i < PANEL_REGISTERS; i++) {
            totals[q][i] = panel->first_unit ? ((ints_t *)(sums[q] + first))[i] : (ints_t){0};
        }
    }
    for (size_t word = 0; word < panel->units * UNIT_WORDS; word++) {
        size_t at = word / UNIT_WORDS * UNIT_BYTES + word * sizeof(int32_t);
#pragma GCC unroll 4
        for (size_t q = 0; q < count; q++) {
            ints_t front = in_every_lane(coordinates[q] + at);
            ints_t back = in_every_lane(coordinates[q] + at + UNIT_BYTES);
#pragma GCC unroll 4
            for (size_t i = 0; i < PANEL_REGISTERS; i++) {
                totals[q][i] = add_products(totals[q][i], ((const ints_t *)panel->low[word])[i],
                                            front, ((const ints_t *)panel->high[word])[i], back);
            }
        }
    }
    for (size_t q = 0; q < count; q++) {
        for (size_t i = 0; i < PANEL_REGISTERS; i++) {
            ((ints_t *)(sums[q] + first))[i] = totals[q][i];
        }
    }
}

static void correlate_panels(const part_query_t *const queries[], size_t query_count,
                             const part_codes_t *part, const uint32_t *vectors, size_t count,
                             int32_t *const sums[]) {
    size_t units = queries[0]->units;
    size_t code_bytes = units * UNIT_BYTES;
    size_t batches = query_count / PANEL_QUERIES + query_count % PANEL_QUERIES;
    size_t fetch_each = PANEL_VECTORS / (batches * ((units + PANEL_UNITS - 1) / PANEL_UNITS)) + 1;
    panel_t panel;
    for (size_t first = 0; first < count; first += PANEL_VECTORS) {
        size_t fetched = MINIMUM(first + PANEL_VECTORS, count);
        size_t fetch_end = MINIMUM(fetched + PANEL_VECTORS, count);
        prefetch_shapes(part, vectors + first, fetched - first);
        for (panel.first_unit = 0; panel.first_unit < units; panel.first_unit += PANEL_UNITS) {
            panel.units = MINIMUM(units - panel.first_unit, (size_t)PANEL_UNITS);
            panel_fill(&panel, part->codes, code_bytes, vectors + first, count - first);
            for (size_t q = 0; q < query_count;) {
                /* The next panel's codes come in during the arithmetic. */
                for (size_t i = 0; i < fetch_each && fetched < fetch_end; i++) {
                    prefetch_code(part->codes + vectors[fetched++] * code_bytes, code_bytes);
                }
                if (q + PANEL_QUERIES <= query_count) {
                    panel_multiply(&panel, queries + q, PANEL_QUERIES, sums + q, first);
                    q += PANEL_QUERIES;
                } else {
                    panel_multiply(&panel, queries + q, 1, sums + q, first);
                    q++;
                }
            }
        }
    }
}

static void correlate(const part_query_t *const queries[], size_t query_count,
                      const part_codes_t *part, const uint32_t *vectors, size_t count,
                      int32_t *const sums[]) {
    if (query_count >= PANEL_LEAST_QUERIES) {
        correlate_panels(queries, query_count, part, vectors, count, sums);
        return;
    }
    for (size_t q = 0; q < query_count; q++) {
        correlate_one(queries[q], part, vectors, count, sums[q]);
    }
}
