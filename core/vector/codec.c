/* A codec is a mean and a transform that keeps products. train.c finds them, encode.c applies them
 * to stored vectors and probe.c to queries. This file holds the stored form, and what those share.
 */
#include <math.h>

#include "core/base/bits.h"
#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/kernels/dispatch.h"
#include "core/vector/model.h"

static size_t width_of(size_t dimensions) {
    return divide_up(dimensions, UNIT_COORDINATES) * UNIT_COORDINATES;
}

static size_t leading_of(const codec_header_t *header) {
    size_t units = 0;
    for (size_t part = 0; part + 1 < header->part_count; part++) {
        units += header->part_units[part];
    }
    return units * UNIT_COORDINATES;
}

static size_t columns_of(const codec_header_t *header) {
    return header->dimensions > DENSE_MOST_DIMENSIONS ? leading_of(header)
                                                      : width_of(header->dimensions);
}

codec_t *codec_new(size_t dimensions, metric_t metric, code_form_t form) {
    codec_t *codec = zalloc(sizeof *codec);
    codec->header = (codec_header_t){.dimensions = (uint32_t)dimensions,
                                     .metric = metric,
                                     .code_bits = (uint16_t)form.bits,
                                     .stages_a_part = form.remainders ? 2 : 1};
    codec->padded = width_of(dimensions);
    codec->mean = zalloc_array(dimensions, sizeof *codec->mean);
    codec->axis = zalloc_array(dimensions, sizeof *codec->axis);
    codec->rotation = rotation_new(codec->padded);
    return codec;
}

void codec_add_matrix(codec_t *codec) {
    codec->columns = columns_of(&codec->header);
    codec->width = codec->padded + (codec_is_wide(codec) ? codec->columns : 0);
    codec->matrix = zalloc_array(codec->header.dimensions * codec->columns + 1, sizeof(float));
}

static void add_removal(codec_t *codec) {
    codec->removal = zalloc_array(codec->columns * codec->padded + 1, sizeof(float));
    for (size_t first = 0; first < codec->header.dimensions; first += UNIT_COORDINATES) {
        size_t end = MINIMUM(first + UNIT_COORDINATES, (size_t)codec->header.dimensions);
        for (size_t column = 0; column < codec->columns; column++) {
            for (size_t i = first; i < end; i++) {
                codec->removal[column * codec->padded + i] =
                    -codec->matrix[i * codec->columns + column];
            }
        }
    }
}

void codec_seal(codec_t *codec) {
    size_t dimensions = codec->header.dimensions;
    double length = codec->mean_length =
        sqrt(kernels_current()->dot(codec->mean, codec->mean, dimensions));
    for (size_t i = 0; i < dimensions; i++) {
        codec->axis[i] = length > 0 ? codec->mean[i] / length : 0;
    }
    if (codec_is_wide(codec)) {
        add_removal(codec);
    }
    buffer_t stored = {0};
    codec_append(&stored, codec);
    codec->digest = hash_bytes(buffer_slice(&stored)) | 1;
    buffer_free(&stored);
}

void codec_destroy(codec_t **codec) {
    codec_t *self = *codec;
    if (!self) {
        return;
    }
    free(self->mean);
    free(self->axis);
    free(self->matrix);
    free(self->removal);
    rotation_destroy(&self->rotation);
    free(self);
    *codec = NULL;
}

void codec_append(buffer_t *out, const codec_t *codec) {
    size_t dimensions = codec->header.dimensions;
    buffer_append(out, &codec->header, sizeof codec->header);
    buffer_append(out, codec->mean, dimensions * sizeof(float));
    buffer_append(out, codec->matrix, dimensions * codec->columns * sizeof(float));
}

static bool header_is_valid(const codec_header_t *header) {
    if (header->dimensions < 1 || header->dimensions > LIMIT_DIMENSIONS ||
        header->metric > METRIC_L2 || header->code_bits < CODE_LEAST_BITS ||
        header->code_bits > CODE_MOST_BITS || header->stages_a_part < 1 ||
        header->stages_a_part > 2 || header->part_count > CODEC_MOST_PARTS) {
        return false;
    }
    uint64_t units = 0;
    for (size_t part = 0; part < header->part_count; part++) {
        if (header->part_units[part] == 0) {
            return false;
        }
        units += header->part_units[part];
    }
    size_t leading = header->dimensions > DENSE_MOST_DIMENSIONS ? leading_of(header) : 0;
    return leading <= CODEC_MOST_LEADING &&
           units * UNIT_COORDINATES == leading + width_of(header->dimensions) &&
           header->skew >= 0 && header->skew <= SKEW_MOST;
}

/* Takes `count` floats off the front of `bytes`; false if one lies beyond `most`, or is NaN. */
static bool take_floats(slice_t *bytes, float *numbers, size_t count, float most) {
    memcpy(numbers, bytes->data, count * sizeof *numbers);
    *bytes = slice_from(*bytes, count * sizeof *numbers);
    size_t within = 0;
    for (size_t i = 0; i < count; i++) {
        within += fabsf(numbers[i]) <= most;
    }
    return within == count;
}

status_t codec_parse(codec_t **out, slice_t bytes, failure_t *err) {
    codec_header_t header;
    if (bytes.size < sizeof header) {
        return failure_set(err, STATUS_CORRUPT, "a codec of %zu bytes is cut short", bytes.size);
    }
    memcpy(&header, bytes.data, sizeof header);
    if (!header_is_valid(&header)) {
        return failure_set(err, STATUS_CORRUPT, "a codec's header makes no sense");
    }
    size_t dimensions = header.dimensions;
    size_t expected = sizeof header + dimensions * (1 + columns_of(&header)) * sizeof(float);
    if (bytes.size != expected) {
        return failure_set(err, STATUS_CORRUPT, "a codec has %zu bytes, expected %zu", bytes.size,
                           expected);
    }
    codec_t *codec = codec_new(dimensions, (metric_t)header.metric, CODE_FORM_DEFAULT);
    codec->header = header;
    codec_add_matrix(codec);
    bytes = slice_from(bytes, sizeof header);
    if (!take_floats(&bytes, codec->mean, dimensions, 1e19F) ||
        !take_floats(&bytes, codec->matrix, dimensions * codec->columns, 2)) {
        codec_destroy(&codec);
        return failure_set(err, STATUS_CORRUPT, "a codec holds a number that is out of range");
    }
    codec_seal(codec);
    *out = codec;
    return STATUS_OK;
}

uint64_t codec_digest(const codec_t *codec) {
    return codec->digest;
}

bool codec_fits(const codec_t *codec, size_t dimensions, metric_t metric) {
    return codec->header.dimensions == dimensions && codec->header.metric == metric;
}

size_t codec_part_count(const codec_t *codec) {
    return codec->header.part_count;
}

size_t codec_part_units(const codec_t *codec, size_t part) {
    return codec->header.part_units[part];
}

size_t codec_stage_count(const codec_t *codec) {
    return codec->header.stages_a_part * codec_part_count(codec);
}

size_t codec_stage_bytes(const codec_t *codec, size_t stage) {
    size_t part = stage < codec->header.part_count ? stage : stage - codec->header.part_count;
    return (size_t)codec->header.part_units[part] * codec->header.code_bits *
           (UNIT_COORDINATES / 8);
}

bool codec_has_signs(const codec_t *codec) {
    return codec->header.stages_a_part > 1;
}

size_t codec_sign_bytes(const codec_t *codec) {
    return codec->padded / 8;
}

const codec_t *codec_set_newest(const codec_set_t *set, slice_t field) {
    for (size_t i = set ? set->count : 0; i-- > 0;) {
        if (slice_equal(set->items[i].field, field)) {
            return set->items[i].codec;
        }
    }
    return NULL;
}

const codec_t *codec_set_find(const codec_set_t *set, uint64_t digest) {
    for (size_t i = 0; set && i < set->count; i++) {
        if (set->items[i].codec->digest == digest) {
            return set->items[i].codec;
        }
    }
    return NULL;
}

double wide_dot(const double *a, const double *b, size_t count) {
    double lanes[4] = {0};
    size_t at = 0;
    for (; at + 4 <= count; at += 4) {
        for (size_t i = 0; i < 4; i++) {
            lanes[i] += a[at + i] * b[at + i];
        }
    }
    for (; at < count; at++) {
        lanes[0] += a[at] * b[at];
    }
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

void codec_widen(const codec_t *codec, const float *vector, double *wide) {
    size_t dimensions = codec->header.dimensions;
    double factor = codec->header.metric == METRIC_COSINE
                        ? 1 / sqrt(kernels_current()->dot(vector, vector, dimensions))
                        : 1;
    for (size_t i = 0; i < dimensions; i++) {
        wide[i] = vector[i] * factor;
    }
}

void codec_centre(const codec_t *codec, const float *vector, double *wide) {
    codec_widen(codec, vector, wide);
    for (size_t i = 0; i < codec->header.dimensions; i++) {
        wide[i] -= codec->mean[i];
    }
}

double codec_direction(const codec_t *codec, const double *wide, float *direction) {
    size_t dimensions = codec->header.dimensions;
    double length = sqrt(wide_dot(wide, wide, dimensions));
    double factor = length > 0 ? 1 / length : 0;
    for (size_t i = 0; i < dimensions; i++) {
        direction[i] = (float)(wide[i] * factor);
    }
    return length;
}

static void transform_wide(const codec_t *codec, const float *directions, size_t count,
                           float *out) {
    const kernels_t *kernels = kernels_current();
    size_t dimensions = codec->header.dimensions;
    float *leading = zalloc_array(count * codec->width, sizeof *leading);
    float *rests = leading + count * codec->columns;
    for (size_t i = 0; i < count; i++) {
        memcpy(rests + i * codec->padded, directions + i * dimensions, dimensions * sizeof *rests);
    }
    kernels->multiply(directions, codec->matrix, count, dimensions, codec->columns, leading);
    kernels->multiply(leading, codec->removal, count, codec->columns, codec->padded, rests);
    for (size_t i = 0; i < count; i++, out += codec->width) {
        memcpy(out, leading + i * codec->columns, codec->columns * sizeof *out);
        memcpy(out + codec->columns, rests + i * codec->padded, codec->padded * sizeof *out);
        rotation_apply(codec->rotation, out + codec->columns);
    }
    free(leading);
}

void codec_transform(const codec_t *codec, const float *directions, size_t count, float *out) {
    if (codec_is_wide(codec)) {
        transform_wide(codec, directions, count, out);
        return;
    }
    memset(out, 0, count * codec->width * sizeof *out);
    kernels_current()->multiply(directions, codec->matrix, count, codec->header.dimensions,
                                codec->width, out);
}

void codec_rotate(const codec_t *codec, const float *direction, float *out) {
    size_t dimensions = codec->header.dimensions;
    memcpy(out, direction, dimensions * sizeof *out);
    memset(out + dimensions, 0, (codec->padded - dimensions) * sizeof *out);
    rotation_apply(codec->rotation, out);
}
