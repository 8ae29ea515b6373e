/* With x the transform of a centred vector and q that of the query,
 *
 *     score = base + weight * offset + q·x
 *     q·x  <= q̂·x̂ + |q̂| |x - x̂| + |q - q̂| |x|     for a part that was read
 *     q·x  <= |q| |x|                              for all the other parts together
 *
 * where x̂ is what the code stands for and q̂ is q rounded to bytes. This file works out the query's
 * factor in each term, and widens them to cover rounding. docs/vectors.md has the proof. */
#include "core/vector/probe.h"

#include <float.h>
#include <math.h>

#include "core/kernels/dispatch.h"
#include "core/vector/model.h"
#include "core/vector/signs.h"

/* The most that rounding can move a bound computed in float32, or a score computed in float64,
 * relative to the lengths that went into it. */
static const double NARROW_ERROR = 0x1p-16;
static const double WIDE_ERROR = 0x1p-36;
/* More than probe_score can round an estimate up. */
static const double ESTIMATE_MARGIN = 0x1p-20;

/* The score of a vector c from the mean is at most base + weight * offset + `rest`·c. */
typedef struct {
    double *rest;
    double base;
    double weight;
    double offset_error; /* for each unit of |c| */
} score_terms_t;

/* -|Q - X|² = -|p|² - |c|² + 2 p·c, where p is the query less the mean. The offset is |c|². */
static score_terms_t split_distance(const codec_t *codec, const float *query, double *wide) {
    size_t dimensions = codec->header.dimensions;
    codec_centre(codec, query, wide);
    double squares = wide_dot(wide, wide, dimensions);
    for (size_t i = 0; i < dimensions; i++) {
        wide[i] *= 2;
    }
    return (score_terms_t){wide, -squares * (1 - WIDE_ERROR), -(1 - NARROW_ERROR), 0};
}

/* Q·X = Q·m + a (axis·c) + (Q - a axis)·c. Taking a = Q·axis leaves the least to be bounded. */
static score_terms_t split_product(const codec_t *codec, const float *query, double *wide) {
    size_t dimensions = codec->header.dimensions;
    codec_widen(codec, query, wide);
    double length = sqrt(wide_dot(wide, wide, dimensions));
    double along = wide_dot(wide, codec->axis, dimensions);
    for (size_t i = 0; i < dimensions; i++) {
        wide[i] -= along * codec->axis[i];
    }
    double base = (along + WIDE_ERROR * length) * codec->mean_length;
    return (score_terms_t){wide, base, along, NARROW_ERROR * fabs(along)};
}

/* The most that transforming two vectors can change their product, relative to their lengths. */
static double distortion(const codec_t *codec) {
    double dimensions = codec->header.dimensions;
    double leading = (double)codec->columns;
    double roundings = codec_is_wide(codec)
                           ? (1.5 * (dimensions + 2) + 2 * (leading + 2)) * sqrt(leading) + 20
                           : (dimensions + 2) * sqrt(dimensions);
    return 1.05 * (codec->header.skew + 2 * roundings * 0x1p-24);
}

/* Rounds a weight of the slack up, by more than the kernel's sums can lose of it, and never leaves
 * it so small that it has lost precision itself. */
static float slack_weight(double weight) {
    return (float)(weight * HEADROOM * (1 + NARROW_ERROR)) + FLT_MIN;
}

/* Rounds the part that is `length` times `direction`. `margin` is for each unit of |x|. */
static part_query_t round_part(const float *direction, size_t units, double length, double margin,
                               arena_t *arena) {
    size_t count = units * UNIT_COORDINATES;
    float largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = MAXIMUM(largest, fabsf(direction[i]));
    }
    int8_t *coordinates = arena_array(arena, int8_t, count);
    part_query_t part = {.coordinates = coordinates, .units = units};
    /* Up, so that no coordinate passes INT8_MAX. */
    part.scale = nextafterf((float)(largest * length * HEADROOM / INT8_MAX), INFINITY);

    double step = part.scale / HEADROOM;
    double squares = 0;
    double error_squares = 0;
    for (size_t i = 0; i < count; i++) {
        double exact = direction[i] * length;
        coordinates[i] = (int8_t)(exact / step + (exact < 0 ? -0.5 : 0.5));
        double rounded = coordinates[i] * step;
        part.bias += LEVEL_MOST * coordinates[i];
        squares += rounded * rounded;
        error_squares += (exact - rounded) * (exact - rounded);
    }
    part.residual = slack_weight(sqrt(squares));
    part.length = slack_weight(sqrt(error_squares) + margin);
    return part;
}

static score_terms_t split_score(const codec_t *codec, const float *query, arena_t *arena) {
    double *wide = arena_array(arena, double, codec->header.dimensions);
    return (codec->header.metric == METRIC_L2 ? split_distance : split_product)(codec, query, wide);
}

probe_t probe_of(const codec_t *codec, const float *query, arena_t *arena) {
    const codec_header_t *header = &codec->header;
    score_terms_t terms = split_score(codec, query, arena);
    float *direction = arena_array(arena, float, header->dimensions);
    float *transformed = arena_array(arena, float, codec->width);
    double length = codec_direction(codec, terms.rest, direction);
    codec_transform(codec, direction, 1, transformed);

    /* The last term covers underflow: in the stored offset, and in the kernel's products. */
    probe_t probe = {.part_count = header->part_count,
                     .base = terms.base + FLT_MIN * (1 + fabs(terms.weight))};
    double margin = (distortion(codec) + NARROW_ERROR) * length + terms.offset_error;
    size_t end = codec->width;
    for (size_t i = header->part_count; i-- > 0;) {
        const float *later = transformed + end;
        double rest = sqrt(kernels_current()->dot(later, later, codec->width - end)) * length;
        end -= (size_t)header->part_units[i] * UNIT_COORDINATES;
        probe.parts[i] =
            round_part(transformed + end, header->part_units[i], length, margin, arena);
        probe.parts[i].rest = slack_weight(rest + margin);
        probe.parts[i].offset = (float)(terms.weight * HEADROOM);
    }
    return probe;
}

void probe_add_signs(probe_t *probe, const codec_t *codec, const float *query, double recall,
                     arena_t *arena) {
    score_terms_t terms = split_score(codec, query, arena);
    probe->signs = sign_query_of(codec, terms.rest, recall, arena);
    probe->signs.offset = probe->parts->offset;
    probe->threshold_margin = ESTIMATE_MARGIN;
}

/* What the later parts add to an estimate is at most the length of their rounded query times the
 * length of their decoded codes, which are no longer than the parts. */
void probe_use_estimates(probe_t *probe) {
    double later_squares = 0;
    for (size_t i = probe->part_count; i-- > 0;) {
        part_query_t *part = &probe->parts[i];
        part->rest = nextafterf((float)(sqrt(later_squares) * (1 + NARROW_ERROR)), INFINITY);
        later_squares += (double)part->residual * part->residual;
        part->residual = part->length = 0;
    }
    probe->parts[probe->part_count - 1].rest = 0;
    probe->threshold_margin = ESTIMATE_MARGIN;
}

float probe_score(const probe_t *probe, float estimate) {
    double score = estimate / HEADROOM + probe->base;
    return (float)MINIMUM(MAXIMUM(score, -FLT_MAX), FLT_MAX);
}

float probe_threshold(const probe_t *probe, float score_cutoff) {
    /* A score that ties with the score cutoff once it is rounded lies above the float before it. */
    double losing = nextafterf(score_cutoff, -INFINITY);
    double threshold = (losing - probe->base) * HEADROOM;
    if (probe->threshold_margin > 0) {
        threshold -= fabs(threshold) * probe->threshold_margin + FLT_MIN;
    }
    return nextafterf((float)threshold, -INFINITY);
}
