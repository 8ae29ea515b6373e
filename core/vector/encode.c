/* Each part of a transformed vector gets the nearest levels at a scale that suits a normal
 * distribution, then the scale that best fits those levels. The residual is measured last, against
 * the scale as stored, so the bound holds however poor the code is. The remainder is then coded in
 * the same way. */
#include "core/vector/encode.h"

#include <assert.h>
#include <math.h>

#include "core/base/bits.h"
#include "core/base/limits.h"
#include "core/kernels/dispatch.h"
#include "core/vector/model.h"
#include "core/vector/narrow.h"
#include "core/vector/signs.h"

/* The levels, as odd numbers from -63 to 63, suit a normal distribution of this deviation. */
static const double LEVEL_DEVIATIONS[] = {[2] = 19.3, [3] = 28.4, [4] = 23.06};

/* Entry i has the nearest code to a number in [i - 64, i - 63). Levels' midpoints are integers. */
typedef struct {
    unsigned bits;
    uint8_t codes[2 * (LEVEL_MOST + 1)];
    float levels[2 * (LEVEL_MOST + 1)];
} grid_t;

static grid_t grid_new(unsigned bits) {
    grid_t grid = {.bits = bits};
    unsigned code = 0;
    for (size_t cell = 0; cell < COUNT_OF(grid.codes); cell++) {
        code += code + 1 < 1U << bits && cell > (size_t)CODE_LEVELS[code_widened(bits, code)] +
                                                    CODE_LEVELS[code_widened(bits, code + 1)];
        grid.codes[cell] = code_widened(bits, code);
        grid.levels[cell] = (float)(2 * CODE_LEVELS[grid.codes[cell]] - LEVEL_MOST);
    }
    return grid;
}

static bfloat_t bfloat_towards_zero(double number) {
    float narrow = (float)number;
    return (bfloat_t)(load_u32(&narrow) >> 16);
}

/* A negative number may come out lower, by the rounding of a float32. */
static bfloat_t bfloat_at_least(double number) {
    bfloat_t cut = bfloat_towards_zero(number);
    return (bfloat_t)(cut + (number > 0 && bfloat_value(cut) < number));
}

/* Writes the code of `coordinates` times `factor`, and the levels that it stands for. */
static void quantise(const grid_t *grid, const float *coordinates, float factor, size_t count,
                     uint8_t *code, float *levels) {
    for (size_t first = 0; first < count;
         first += UNIT_COORDINATES, code += (size_t)grid->bits * UNIT_COORDINATES / 8) {
        int32_t cells[UNIT_COORDINATES];
        for (size_t i = 0; i < UNIT_COORDINATES; i++) {
            int32_t cell = (int32_t)(coordinates[first + i] * factor + (LEVEL_MOST + 1));
            cells[i] = MINIMUM(MAXIMUM(cell, 0), 2 * LEVEL_MOST + 1);
        }
        for (size_t i = 0; i < UNIT_COORDINATES; i++) {
            levels[first + i] = grid->levels[cells[i]];
        }
        uint8_t unit[UNIT_BYTES];
        for (size_t i = 0; i < UNIT_BYTES; i++) {
            unit[i] = (uint8_t)(grid->codes[cells[i]] | grid->codes[cells[i + UNIT_BYTES]] << 4);
        }
        units_narrow(grid->bits, unit, 1, code);
    }
}

/* The part is `length` times `coordinates`, whose squares add up to `squares`. */
static part_shape_t encode_part(const grid_t *grid, const float *coordinates, size_t count,
                                double squares, double length, uint8_t *code, float *levels) {
    const kernels_t *kernels = kernels_current();
    double deviation = sqrt(squares / (double)count);

    quantise(grid, coordinates, (float)(LEVEL_DEVIATIONS[grid->bits] / MAXIMUM(deviation, 0x1p-64)),
             count, code, levels);

    double overlap = kernels->dot(coordinates, levels, count) * length;
    double level_squares = kernels->dot(levels, levels, count);
    part_shape_t shape = {.scale = bfloat_towards_zero(MAXIMUM(overlap, 0) / level_squares)};
    double scale = bfloat_value(shape.scale);
    double part_squares = squares * length * length;
    /* The three terms cancel, so what they may have lost to rounding is added back. */
    double residual_squares = part_squares - 2 * scale * overlap + scale * scale * level_squares;
    shape.residual = bfloat_at_least(sqrt(residual_squares + 0x1p-38 * part_squares));
    shape.length = bfloat_at_least(sqrt(part_squares));
    return shape;
}

/* `part` and `levels` are what encode_part made of the coordinates. */
static part_shape_t encode_remainder(const grid_t *grid, const float *coordinates, size_t count,
                                     double length, part_shape_t part, float *levels,
                                     uint8_t *code) {
    double step = length > 0 ? bfloat_value(part.scale) / length : 0;
    float remainder[LIMIT_DIMENSIONS];
    for (size_t i = 0; i < count; i++) {
        remainder[i] = (float)(coordinates[i] - step * levels[i]);
    }
    double squares = kernels_current()->dot(remainder, remainder, count);
    part_shape_t shape = encode_part(grid, remainder, count, squares, length, code, levels);
    double change = (double)bfloat_value(shape.residual) - bfloat_value(part.residual);
    return (part_shape_t){shape.scale, bfloat_at_least(change), 0, 0};
}

static void encode_parts(const codec_t *codec, const grid_t *grid, const float *direction,
                         double length, const encoded_t *out, size_t position) {
    size_t end = codec->width;
    double later_squares = 0;
    for (size_t part = codec->header.part_count; part-- > 0;) {
        size_t count = (size_t)codec->header.part_units[part] * UNIT_COORDINATES;
        end -= count;
        assert(out->stages[part].shapes);
        double squares = kernels_current()->dot(direction + end, direction + end, count);
        size_t at = position * codec_stage_bytes(codec, part);
        size_t remainder = codec->header.part_count + part;
        float levels[LIMIT_DIMENSIONS];
        part_shape_t shape = encode_part(grid, direction + end, count, squares, length,
                                         out->stages[part].codes + at, levels);
        shape.rest = bfloat_at_least(sqrt(later_squares) * length);
        out->stages[part].shapes[position] = shape;
        if (remainder < codec_stage_count(codec)) {
            out->stages[remainder].shapes[position] =
                encode_remainder(grid, direction + end, count, length, shape, levels,
                                 out->stages[remainder].codes + at);
        }
        later_squares += squares;
    }
}

/* Sets a vector's direction from the mean and its offset, and returns its distance from there. */
static double split_vector(const codec_t *codec, const float *vector, float *direction,
                           float *offset) {
    double centred[LIMIT_DIMENSIONS];
    codec_centre(codec, vector, centred);
    double length = codec_direction(codec, centred, direction);
    *offset = (float)(codec->header.metric == METRIC_L2
                          ? length * length
                          : wide_dot(centred, codec->axis, codec->header.dimensions));
    return length;
}

sign_code_t codec_encode_signs(const codec_t *codec, const float *vector, uint8_t *bytes) {
    float direction[LIMIT_DIMENSIONS];
    sign_code_t code = {.bytes = bytes, .stride = 1};
    double length = split_vector(codec, vector, direction, &code.offset);
    code.scale = signs_encode(codec, direction, length, bytes);
    return code;
}

encoded_t codec_encode(const codec_t *codec, const float *vectors, size_t count, arena_t *arena) {
    size_t dimensions = codec->header.dimensions;
    encoded_t out = {.offsets = arena_array(arena, float, count)};
    for (size_t stage = 0; stage < codec_stage_count(codec); stage++) {
        out.stages[stage].codes = arena_alloc(arena, count, codec_stage_bytes(codec, stage));
        out.stages[stage].shapes = arena_array(arena, part_shape_t, count);
    }

    out.signs = codec_has_signs(codec) ? arena_array(arena, sign_code_t, count) : NULL;
    double *lengths = arena_array(arena, double, count);
    float *directions = arena_array(arena, float, count *dimensions);
    for (size_t i = 0; i < count; i++) {
        float *direction = directions + i * dimensions;
        lengths[i] = split_vector(codec, vectors + i * dimensions, direction, &out.offsets[i]);
        if (out.signs) {
            uint8_t *bytes = arena_alloc(arena, codec_sign_bytes(codec), 1);
            out.signs[i] = (sign_code_t){bytes, 1, out.offsets[i],
                                         signs_encode(codec, direction, lengths[i], bytes)};
        }
    }
    float *transformed = arena_array(arena, float, count * codec->width);
    codec_transform(codec, directions, count, transformed);
    grid_t grid = grid_new(codec->header.code_bits);
    for (size_t i = 0; i < count; i++) {
        encode_parts(codec, &grid, transformed + i * codec->width, lengths[i], &out, i);
    }
    return out;
}

size_t codec_most_code_bytes(size_t dimensions, uint32_t bits) {
    size_t leading = dimensions > DENSE_MOST_DIMENSIONS ? CODEC_MOST_LEADING : 0;
    return (leading + divide_up(dimensions, UNIT_COORDINATES) * UNIT_COORDINATES) * bits / 8;
}
