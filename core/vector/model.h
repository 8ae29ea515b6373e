/* The inside of a codec and of a sample, for the files of this folder. */
#pragma once

#include "core/vector/codec.h"
#include "core/vector/rotation.h"

enum {
    /* Above this a dense transform costs a query too much, and only the leading directions have
     * one. */
    DENSE_MOST_DIMENSIONS = 1024,
};

/* Bounds are computed at this scale, where no term or sum can overflow float32. */
static const double HEADROOM = 0x1p-6;

/* The margins of probe.c are proven for a transform that is no further from orthogonal. */
static const double SKEW_MOST = 0.01;

struct sampled {
    uint64_t hash; /* of its document's id */
    float *vector;
};

struct sample {
    size_t dimensions;
    metric_t metric;
    size_t capacity;
    /* By hash, and a document's vectors in their own order. */
    LIST(struct sampled) entries;
};

/* The stored form is this, then the mean, then the matrix. */
typedef struct {
    uint32_t dimensions;
    uint32_t metric;
    uint16_t code_bits;
    uint16_t stages_a_part;
    uint32_t part_count;
    uint32_t part_units[CODEC_MOST_PARTS];
    double skew; /* at least the 2-norm of T Tᵀ - I, for the transform T */
} codec_header_t;

struct codec {
    codec_header_t header;
    size_t padded;  /* the dimensions, rounded up to whole units */
    size_t columns; /* of the matrix: `padded`, or in a wide codec the leading directions */
    size_t width;   /* of a transformed vector */
    float *mean;
    double mean_length;
    double *axis;         /* the mean's direction, or zeros */
    float *matrix;        /* dimensions x columns */
    float *removal;       /* in a wide codec, minus its transpose: columns x padded */
    rotation_t *rotation; /* of `padded` coordinates */
    uint64_t digest;
};

/* A wide codec turns a vector into its coordinates along the leading directions, and then all that
 * those leave of it, rotated. That is more coordinates than dimensions, but products are kept. */
static inline bool codec_is_wide(const codec_t *codec) {
    return codec->header.dimensions > DENSE_MOST_DIMENSIONS;
}

/* A codec whose mean is zeros. Fill in that and the header, add and fill the matrix, and seal it.
 */
codec_t *codec_new(size_t dimensions, metric_t metric, code_form_t form);
/* Adds a matrix of zeros that suits the header's parts. */
void codec_add_matrix(codec_t *codec);
void codec_seal(codec_t *codec);

/* The vector in float64, at unit length if the metric is cosine. */
void codec_widen(const codec_t *codec, const float *vector, double *wide);

/* As codec_widen, less the mean. */
void codec_centre(const codec_t *codec, const float *vector, double *wide);

/* Returns the length of `wide`, and sets `direction` to `wide` over it, or to zeros. Only
 * directions are transformed, so that no magnitude can overflow or underflow float32 there. */
double codec_direction(const codec_t *codec, const double *wide, float *direction);

/* Applies the transform: `directions` is count x dimensions, and `out` is count x width. */
void codec_transform(const codec_t *codec, const float *directions, size_t count, float *out);

/* Applies the rotation alone, for sign codes: `out` has room for `padded` coordinates. */
void codec_rotate(const codec_t *codec, const float *direction, float *out);

/* A float64 dot product, summed in a fixed order. */
double wide_dot(const double *a, const double *b, size_t count);
