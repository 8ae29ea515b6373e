/* The inner loops of a search. scalar.c defines each; every other set gives the same bits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    CACHE_LINE_BYTES = 64,
    /* A float64 sum adds term i to lane i % SUM_LANES, then folds the lanes in halves. */
    SUM_LANES = 16,
    /* Codes come in units. Byte i of a unit holds coordinate i in its low four bits, and
     * coordinate i + UNIT_BYTES in its high four. */
    UNIT_COORDINATES = 64,
    UNIT_BYTES = 32,
    /* Code c stands for the odd number 2 * CODE_LEVELS[c] - LEVEL_MOST, times a scale. */
    LEVEL_MOST = 63,
    /* Kernels work on up to this many vectors at a time, so arrays need this much padding. */
    SIFT_GROUP = 16,
    /* Streams of codes are read in tiles, each of which has a word of a mask. */
    TILE_VECTORS = 64,
    /* The most queries, and the most parts of a code, that one call of `sweep` can serve. */
    MOST_SHARED_QUERIES = 32,
    MOST_PARTS = 8,
    /* From so many queries on, it pays `sweep` to decode the codes once for them all. */
    LEAST_SHARED_QUERIES = 3,
    /* The largest entry of a sign query's tables, so that eight of them add up in a byte. */
    SIGN_ENTRY_MOST = 31,
    /* Nibbles come in groups. Byte i of a group holds number i in its low four bits, and number
     * i + NIBBLE_GROUP / 2 in its high four. */
    NIBBLE_GROUP = 128,
    /* `look_up` is quicker for each slice of so many entries of its table that are all equal. */
    TABLE_SLICE = 16,
    /* How far `spread` may read past its last byte, and `list_bits` write past its last row. */
    BITS_PADDING = 16,
};

/* The Lloyd-Max quantiser of a normal distribution, on a grid of six bits. */
static const uint8_t CODE_LEVELS[16] = {0,  8,  13, 17, 21, 24, 27, 30,
                                        33, 36, 39, 42, 46, 50, 55, 63};

/* The upper half of a float32. */
typedef uint16_t bfloat_t;

static inline float bfloat_value(bfloat_t number) {
    uint32_t bits = (uint32_t)number << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Correction factors for the code of one part of a vector. The three lengths are rounded up. For a
 * part's remainder, `residual` is the change to that length, and the other two are 0. */
typedef struct {
    bfloat_t scale;
    bfloat_t residual; /* the distance from the part to its decoded code */
    bfloat_t length;   /* the length of the part */
    bfloat_t rest;     /* the length of all later parts together */
} part_shape_t;

/* One part of a query: its rounded coordinates, and a weight for each number of a shape. */
typedef struct {
    const int8_t *coordinates; /* from -127 to 127 */
    size_t units;
    int32_t bias; /* LEVEL_MOST times the sum of the coordinates */
    float scale;
    float residual;
    float length;
    float rest;
    float offset; /* the weight of a vector's offset */
} part_query_t;

/* One part of all the vectors of a segment. */
typedef struct {
    const uint8_t *codes;
    const part_shape_t *shapes;
    const float *offsets; /* NULL in all parts but the first */
} part_codes_t;

/* A vector's *lead* has all that is stored of its first part in adjacent cache lines: the code,
 * then these, then zeros. It suits a reader that jumps from vector to vector. */
typedef struct {
    part_shape_t shape;
    float offset;
} lead_factors_t;

static inline size_t lead_bytes(size_t units) {
    return (units * UNIT_BYTES + sizeof(lead_factors_t) + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES *
           CACHE_LINE_BYTES;
}

static inline const lead_factors_t *lead_factors(const uint8_t *lead, size_t units) {
    return (const lead_factors_t *)(lead + units * UNIT_BYTES);
}

/* Some vectors, ascending, each with the sum of a part's levels times a query's coordinates. Both
 * arrays may be read for SIFT_GROUP more than `count`. */
typedef struct {
    size_t count;
    const uint32_t *vectors;
    const int32_t *sums;
} summed_t;

/* The vectors that can still win. Each array has room for SIFT_GROUP more than `count`. */
typedef struct {
    size_t count;
    uint32_t *vectors; /* ascending */
    float *estimates;  /* from the parts read so far */
    float *slacks;     /* by how much those parts can exceed the estimate */
    float *bounds;     /* estimate plus slack, plus the most that the unread parts can add */
} shortlist_t;

/* How `split` divides a list. A vector whose bound is below `threshold` is dropped. Another is high
 * if it reaches `least` at `share` of the way from its estimate to its bound, or if `least` is
 * -INFINITY. */
typedef struct {
    float threshold;
    float least;
    float share;
} split_t;

/* Whole tiles of consecutive vectors. Each part's arrays begin at vector `first`. */
typedef struct {
    uint32_t first;
    size_t tiles;
    part_codes_t parts[MOST_PARTS];
} code_run_t;

/* A query in a sweep. Its list has room for all the run's vectors after those that it holds. */
typedef struct {
    const part_query_t *parts;
    size_t part_count;        /* that the sweep reads */
    const uint64_t *admitted; /* a word for each tile; NULL admits all */
    float threshold;
    shortlist_t list;
} sweep_query_t;

/* A tile of sign codes is this, and then a line of TILE_VECTORS bytes for each eight coordinates.
 * Each line has a vector's byte at its sign_place. */
typedef struct {
    float offsets[TILE_VECTORS];
    bfloat_t scales[TILE_VECTORS];
} sign_factors_t;

static inline size_t sign_tile_bytes(size_t lines) {
    return sizeof(sign_factors_t) + lines * TILE_VECTORS;
}

/* The order in which adding up bytes, and then widening them twice, leaves the vectors sorted. */
static inline size_t sign_place(size_t vector) {
    return vector % 16 * 4 + vector % TILE_VECTORS / 16;
}

/* The sign code of one vector, in a tile or by itself. */
typedef struct {
    const uint8_t *bytes;
    size_t stride; /* from each byte to the next */
    float offset;
    bfloat_t scale;
} sign_code_t;

static inline sign_code_t sign_code_in_tile(const uint8_t *tile, size_t vector) {
    const sign_factors_t *factors = (const sign_factors_t *)tile;
    return (sign_code_t){tile + sizeof *factors + sign_place(vector), TILE_VECTORS,
                         factors->offsets[vector % TILE_VECTORS],
                         factors->scales[vector % TILE_VECTORS]};
}

/* For each byte of a sign code, a table for its low four bits and one for its high four. */
typedef struct {
    const uint8_t (*tables)[2][16];
    size_t lines; /* a multiple of 8, and at most 512 */
    float step;   /* the weight of the sum of a code's entries */
    float lift;   /* added to that: a constant of the tables, and the error bar */
    float offset; /* the weight of a vector's offset */
} sign_query_t;

/* What a vector's sign code makes likely to be the most that it scores. */
static inline float sign_bound(const sign_query_t *query, sign_code_t code) {
    int32_t sum = 0;
    for (size_t i = 0; i < query->lines; i++) {
        uint8_t byte = code.bytes[i * code.stride];
        sum += query->tables[i][0][byte & 15] + query->tables[i][1][byte >> 4];
    }
    return code.offset * query->offset +
           bfloat_value(code.scale) * ((float)sum * query->step + query->lift);
}

/* Consecutive tiles of sign codes, from vector `first` on. */
typedef struct {
    uint32_t first;
    size_t tiles;
    const uint8_t *bytes;
    const uint64_t *admitted; /* a word for each tile */
} sign_run_t;

static inline unsigned nibble_at(const uint8_t *nibbles, size_t index) {
    enum { HALF = NIBBLE_GROUP / 2 };
    return nibbles[index / NIBBLE_GROUP * HALF + index % HALF] >> index / HALF % 2 * 4 & 15;
}

/* a + b, or 255 if that is less. */
static inline uint8_t byte_sum(uint8_t a, uint8_t b) {
    uint8_t sum = (uint8_t)(a + b);
    return sum | (uint8_t) - (sum < a);
}

/* A stored bitset, which can say how many set bits come before any bit. Neither array is aligned.
 */
typedef struct {
    const uint8_t *words; /* 64 bits each */
    const uint8_t *ranks; /* for each word, a 32-bit count of the set bits before it */
    uint32_t count;       /* of all set bits */
} ranked_bits_t;

typedef struct {
    const char *name;
    double (*dot)(const float *a, const float *b, size_t count);
    double (*squared_distance)(const float *a, const float *b, size_t count);
    /* The dot product of `a` and `b`, and in `squares` that of `b` with itself. */
    double (*dot_and_squares)(const float *a, const float *b, size_t count, double *squares);
    /* Adds the product of `left` (rows x inner) and `right` (inner x columns) to `out`, term by
     * term in order. All are row-major, and `columns` is a multiple of UNIT_COORDINATES. */
    void (*multiply)(const float *left, const float *right, size_t rows, size_t inner,
                     size_t columns, float *out);
    /* Sets sums[i] to the dot product of the query and the levels of vectors[i], in one part.
     * `count` is at least 1, and `sums` has room for SIFT_GROUP more. */
    void (*correlate)(const part_query_t *query, const part_codes_t *part, const uint32_t *vectors,
                      size_t count, int32_t *sums);
    /* Sets estimates[i] to what `sift` would for the first part of vectors[i], from an array of
     * leads. It prefetches nothing. `estimates` has room for `count` rounded up to four. */
    void (*estimate_leads)(const part_query_t *query, const uint8_t *leads, const uint32_t *vectors,
                           size_t count, float *estimates);
    /* Turns the sums into upper bounds, and leaves on `list` the vectors whose bound reaches
     * `threshold`. After the first part, `summed` must hold the vectors that are on `list`. */
    void (*sift)(const part_query_t *query, const part_codes_t *part, summed_t summed,
                 float threshold, shortlist_t *list);
    /* Adds the vectors of `list` to `high` or `low`, which have room for them all. Either may be
     * `list` itself, with a count of 0. */
    void (*split)(shortlist_t list, split_t how, shortlist_t *high, shortlist_t *low);
    /* Adds to each query's list the admitted vectors whose bound reaches its threshold after all
     * its parts, with the numbers that `sift` would give them. No query has more parts than the one
     * before it. */
    void (*sweep)(const code_run_t *run, sweep_query_t *queries, size_t count);
    /* Sets `list` to the admitted vectors whose sign_bound reaches `threshold`. That is both their
     * estimate and their bound, and their slack is 0. */
    void (*sweep_signs)(const sign_query_t *query, const sign_run_t *run, float threshold,
                        shortlist_t *list);

    /* Sets bytes[i] to the table's entry for nibble i. */
    void (*translate)(const uint8_t *nibbles, size_t groups, const uint8_t table[16],
                      uint8_t *bytes);
    /* Sets bytes[i] to the table's entry for indexes[i], for 64 times `words` of them. */
    void (*look_up)(const uint8_t *indexes, size_t words, const uint8_t table[256], uint8_t *bytes);
    /* Adds bytes[i] to sums[i], for 64 times `words` of them. A sum stops at 255. */
    void (*add_bytes)(const uint8_t *bytes, size_t words, uint8_t *sums);
    /* Adds bytes[n] to sums[i], where i is the n-th set bit. A sum stops at 255. */
    void (*spread)(const uint8_t *bits, size_t words, const uint8_t *bytes, uint8_t *sums);
    /* Sets bit i of `bits` if that of `mask` is set and bytes[i] is at least `least`, and clears it
     * otherwise. Returns how many it has set. `bits` may be `mask`. */
    size_t (*reaching)(const uint8_t *bytes, size_t words, uint8_t least, const uint64_t *mask,
                       uint64_t *bits);
    size_t (*count_bits)(const uint64_t *bits, size_t words);
    /* Lists `first` + i for each set bit i, and returns how many they are. */
    size_t (*list_bits)(const uint64_t *bits, size_t words, uint32_t first, uint32_t *rows);
    /* Sets ranks[i] to the number of set bits before bit rows[i], which is below bits->count
     * whatever is stored; or to UINT32_MAX if that bit is clear. */
    void (*rank)(const ranked_bits_t *bits, const uint32_t *rows, size_t count, uint32_t *ranks);
} kernels_t;

/* Each set gives its functions the names of the members. */
#define KERNELS_NAMED(name)                                                                      \
    {                                                                                            \
        name, dot, squared_distance, dot_and_squares, multiply, correlate, estimate_leads, sift, \
            split, sweep, sweep_signs, translate, look_up, add_bytes, spread, reaching,          \
            count_bits, list_bits, rank                                                          \
    }

/* Each set is defined only on the architecture that can run it. */
extern const kernels_t KERNELS_SCALAR, KERNELS_AVX2, KERNELS_AVX512, KERNELS_NEON, KERNELS_NEON_DOT;
