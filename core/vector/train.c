/* Finds a codec's mean and transform.
 *
 * Orthogonal iteration orders a basis roughly by variance; only the subspaces matter, so a few
 * rounds do. The basis is cut into parts and rotated at random inside each, so that one fixed
 * quantiser fits all of a part's coordinates (as in TurboQuant). Every operation has a fixed order
 * and IEEE 754 defines its result, so each CPU finds the same bits. */
#include <math.h>

#include "core/base/cancel.h"
#include "core/base/limits.h"
#include "core/base/random.h"
#include "core/kernels/dispatch.h"
#include "core/vector/model.h"

enum { ROUNDS = 8, BATCH = 64 };

/* Added to the diagonal of a covariance whose trace is 1. It keeps the eigenvectors, and gives the
 * matrix full rank by a margin that float32 can see, whatever the sample. */
static const float RIDGE = 0x1p-14F;

/* A part ends once the parts after it hold this share of the variance that it started with. */
static const double SHARE_LEFT = 0.25;

static void find_mean(codec_t *codec, const sample_t *sample) {
    double sums[LIMIT_DIMENSIONS] = {0};
    double wide[LIMIT_DIMENSIONS] = {0};
    for (size_t entry = 0; entry < sample->entries.count; entry++) {
        codec_widen(codec, sample->entries.items[entry].vector, wide);
        for (size_t i = 0; i < sample->dimensions; i++) {
            sums[i] += wide[i];
        }
    }
    for (size_t i = 0; i < sample->dimensions; i++) {
        codec->mean[i] = (float)(sums[i] / (double)sample->entries.count);
    }
}

/* Every matrix below has a row for each dimension, padded with zeros to the codec's width. */
static float *matrix_new(const codec_t *codec) {
    return zalloc_array(codec->header.dimensions * codec->width, sizeof(float));
}

/* The covariance of the directions from the mean, so that a few long vectors cannot decide it. */
static float *find_covariance(const codec_t *codec, const sample_t *sample) {
    size_t dimensions = sample->dimensions;
    size_t width = codec->width;
    float *covariance = matrix_new(codec);
    float *batch = zalloc_array(BATCH * width, sizeof *batch);
    float *transposed = zalloc_array(dimensions * BATCH, sizeof *transposed);
    for (size_t first = 0; first < sample->entries.count && !cancel_requested(); first += BATCH) {
        size_t count = MINIMUM(sample->entries.count - first, (size_t)BATCH);
        for (size_t row = 0; row < count; row++) {
            double wide[DENSE_MOST_DIMENSIONS];
            codec_centre(codec, sample->entries.items[first + row].vector, wide);
            codec_direction(codec, wide, batch + row * width);
            for (size_t i = 0; i < dimensions; i++) {
                transposed[i * count + row] = batch[row * width + i] / (float)sample->entries.count;
            }
        }
        kernels_current()->multiply(transposed, batch, dimensions, count, width, covariance);
    }
    for (size_t i = 0; i < dimensions; i++) {
        covariance[i * width + i] += RIDGE;
    }
    free(batch);
    free(transposed);
    return covariance;
}

/* Gram-Schmidt on the rows. One pass leaves what cancellation lost, and a second removes it. */
static void orthonormalise(float *basis, size_t dimensions, size_t width) {
    const kernels_t *kernels = kernels_current();
    float overlaps[DENSE_MOST_DIMENSIONS] = {0};
    for (size_t row = 0; row < dimensions; row++) {
        float *vector = basis + row * width;
        for (size_t pass = 0; pass < 2; pass++) {
            for (size_t earlier = 0; earlier < row; earlier++) {
                overlaps[earlier] = (float)-kernels->dot(vector, basis + earlier * width, width);
            }
            kernels->multiply(overlaps, basis, 1, row, width, vector);
        }
        double factor = 1 / sqrt(kernels->dot(vector, vector, width));
        for (size_t i = 0; i < width; i++) {
            vector[i] = (float)(vector[i] * factor);
        }
    }
}

/* Returns the rows of `basis`, each times the covariance. */
static float *stretch(const codec_t *codec, const float *basis, const float *covariance) {
    size_t dimensions = codec->header.dimensions;
    float *stretched = matrix_new(codec);
    float *batch = zalloc_array(BATCH * dimensions, sizeof *batch);
    for (size_t first = 0; first < dimensions; first += BATCH) {
        size_t count = MINIMUM(dimensions - first, (size_t)BATCH);
        for (size_t row = 0; row < count; row++) {
            memcpy(batch + row * dimensions, basis + (first + row) * codec->width,
                   dimensions * sizeof *batch);
        }
        kernels_current()->multiply(batch, covariance, count, dimensions, codec->width,
                                    stretched + first * codec->width);
    }
    free(batch);
    return stretched;
}

static float *find_basis(const codec_t *codec, const float *covariance) {
    size_t dimensions = codec->header.dimensions;
    float *basis = matrix_new(codec);
    random_t random = {0};
    for (size_t row = 0; row < dimensions; row++) {
        for (size_t i = 0; i < dimensions; i++) {
            basis[row * codec->width + i] = (float)(random_unit(&random) - 0.5);
        }
    }
    orthonormalise(basis, dimensions, codec->width);
    for (size_t round = 0; round < ROUNDS && !cancel_requested(); round++) {
        float *stretched = stretch(codec, basis, covariance);
        free(basis);
        basis = stretched;
        orthonormalise(basis, dimensions, codec->width);
    }
    return basis;
}

/* A scan stops after a part when the rest is too short to matter, so that is where parts end. */
static void cut_into_parts(codec_t *codec, const float *basis, const float *covariance) {
    codec_header_t *header = &codec->header;
    size_t units = codec->width / UNIT_COORDINATES;
    float *stretched = stretch(codec, basis, covariance);
    double variance_from[DENSE_MOST_DIMENSIONS + 1] = {0};
    for (size_t row = header->dimensions; row-- > 0;) {
        size_t at = row * codec->width;
        double variance = kernels_current()->dot(basis + at, stretched + at, codec->width) - RIDGE;
        variance_from[row] = variance_from[row + 1] + variance;
    }
    free(stretched);

    for (size_t first = 0, end = 1; end <= units; end++) {
        bool enough = variance_from[end * UNIT_COORDINATES] <=
                      SHARE_LEFT * variance_from[first * UNIT_COORDINATES];
        bool spares_much = 3 * (units - end) >= units - first;
        if (end == units || (enough && spares_much && header->part_count < CODEC_MOST_PARTS - 1)) {
            header->part_units[header->part_count++] = (uint32_t)(end - first);
            first = end;
        }
    }
}

/* Row i of the matrix is what becomes of dimension i. */
static void fill_matrix(codec_t *codec, const float *basis) {
    size_t dimensions = codec->header.dimensions;
    for (size_t row = 0; row < dimensions; row++) {
        for (size_t i = 0; i < dimensions; i++) {
            codec->matrix[row * codec->width + i] = basis[i * codec->width + row];
        }
    }
    float *columns = codec->matrix;
    for (size_t part = 0; part < codec->header.part_count; part++) {
        size_t coordinates = (size_t)codec->header.part_units[part] * UNIT_COORDINATES;
        rotation_t *rotation = rotation_new(coordinates);
        for (size_t row = 0; row < dimensions; row++) {
            rotation_apply(rotation, columns + row * codec->width);
        }
        rotation_destroy(&rotation);
        columns += coordinates;
    }
}

/* The Frobenius norm of T Tᵀ - I, which bounds its 2-norm, and 2^-30 for the rounding here. */
static double measure_skew(const codec_t *codec) {
    double squares = 0;
    for (size_t row = 0; row < codec->header.dimensions; row++) {
        for (size_t other = 0; other <= row; other++) {
            double entry =
                kernels_current()->dot(codec->matrix + row * codec->width,
                                       codec->matrix + other * codec->width, codec->width);
            squares += other == row ? (entry - 1) * (entry - 1) : 2 * entry * entry;
        }
    }
    return sqrt(squares) + 0x1p-30;
}

static void find_transform(codec_t *codec, const sample_t *sample) {
    float *covariance = find_covariance(codec, sample);
    float *basis = find_basis(codec, covariance);
    cut_into_parts(codec, basis, covariance);
    fill_matrix(codec, basis);
    codec->header.skew = measure_skew(codec);
    assert(codec->header.skew <= SKEW_MOST);
    free(basis);
    free(covariance);
}

codec_t *codec_train(const sample_t *sample, code_form_t form) {
    assert(sample->entries.count > 0);
    codec_t *codec = codec_new(sample->dimensions, sample->metric, form);
    find_mean(codec, sample);
    if (codec->matrix) {
        find_transform(codec, sample);
    } else {
        /* A rotation puts no direction first, so a scan could not stop early. */
        codec->header.part_count = 1;
        codec->header.part_units[0] = (uint32_t)(codec->width / UNIT_COORDINATES);
    }
    codec_seal(codec);
    return codec;
}
