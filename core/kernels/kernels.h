/* The inner loops of vector search. scalar.c defines each; every other set gives the same bits. */
#pragma once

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
    /* The most queries that one call of `correlate` can serve. */
    MOST_SHARED_QUERIES = 32,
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

typedef struct {
    const char *name;
    double (*dot)(const float *a, const float *b, size_t count);
    double (*squared_distance)(const float *a, const float *b, size_t count);
    /* Adds the product of `left` (rows x inner) and `right` (inner x columns) to `out`, term by
     * term in order. All are row-major, and `columns` is a multiple of UNIT_COORDINATES. */
    void (*multiply)(const float *left, const float *right, size_t rows, size_t inner,
                     size_t columns, float *out);
    /* Sets sums[q][i] to the dot product of query q and the levels of vectors[i], in one part.
     * `count` is at least 1, the queries have equal width, and each sums[q] has room for 4 *
     * SIFT_GROUP more than `count`. */
    void (*correlate)(const part_query_t *const queries[], size_t query_count,
                      const part_codes_t *part, const uint32_t *vectors, size_t count,
                      int32_t *const sums[]);
    /* Turns the sums into upper bounds, and leaves on `list` the vectors whose bound reaches
     * `threshold`. After the first part, `summed` must hold the vectors that are on `list`. */
    void (*sift)(const part_query_t *query, const part_codes_t *part, summed_t summed,
                 float threshold, shortlist_t *list);
} kernels_t;

/* Each set is defined only on the architecture that can run it. */
extern const kernels_t KERNELS_SCALAR, KERNELS_AVX2, KERNELS_AVX512, KERNELS_NEON, KERNELS_NEON_DOT;
