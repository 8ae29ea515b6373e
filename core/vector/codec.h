/* A codec turns vectors into short codes, from which a scan proves that most rows cannot win. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/limits.h"
#include "core/vector/score.h"

/* A field with fewer vectors has no codec, and is scanned on its originals. */
enum { CODEC_LEAST_VECTORS = 2048 };

/* A training sample: the vectors whose ids hash lowest, so the order of arrival does not matter.
 * Its memory is bounded. */
typedef struct sample sample_t;

sample_t *sample_new(size_t dimensions, metric_t metric);
void sample_destroy(sample_t **sample);
/* False if sample_add would drop this document, so that the caller need not read it. */
bool sample_wants(const sample_t *sample, slice_t id);
/* Takes the `count` vectors of one document. An id that comes again replaces the earlier ones. */
void sample_add(sample_t *sample, slice_t id, const float *vectors, size_t count);

/* Immutable, so threads may share it. */
typedef struct codec codec_t;

/* The size of a code. Remainders serve only to spare the reading of originals. */
typedef struct {
    uint32_t bits; /* of a coordinate */
    bool remainders;
} code_form_t;

enum { CODE_LEAST_BITS = 2, CODE_MOST_BITS = 4 };
#define CODE_FORM_DEFAULT ((code_form_t){CODE_MOST_BITS, true})

/* The sample holds at least one vector. */
codec_t *codec_train(const sample_t *sample, code_form_t form);
void codec_destroy(codec_t **codec);

/* The stored form, and back. The codec borrows nothing from `bytes`. */
void codec_append(buffer_t *out, const codec_t *codec);
MUST_CHECK status_t codec_parse(codec_t **out, slice_t bytes, failure_t *err);

/* A hash of the stored form, never 0: the name by which a segment knows its codec. */
uint64_t codec_digest(const codec_t *codec);

/* Whether the codec was trained for vectors of these dimensions and this metric. */
bool codec_fits(const codec_t *codec, size_t dimensions, metric_t metric);

/* A code has stages, which a scan reads in order until it can rule the vector out: first each part
 * of the vector, and then, if the form has them, each part's remainder (its quantisation error). */
enum { CODEC_MOST_PARTS = 8, CODEC_MOST_STAGES = 2 * CODEC_MOST_PARTS };
/* The parts of a wide vector have up to so many more coordinates than it has dimensions. */
enum { CODEC_MOST_LEADING = 512, CODEC_MOST_WIDTH = LIMIT_DIMENSIONS + CODEC_MOST_LEADING };
size_t codec_part_count(const codec_t *codec);
size_t codec_part_units(const codec_t *codec, size_t part);
size_t codec_stage_count(const codec_t *codec);
size_t codec_stage_bytes(const codec_t *codec, size_t stage);
/* Sign codes (signs.h) go with remainders, since they too are of no use without the originals. */
bool codec_has_signs(const codec_t *codec);
size_t codec_sign_bytes(const codec_t *codec);

/* A collection's codecs, oldest first. */
typedef struct {
    struct field_codec {
        slice_t field;
        const codec_t *codec;
    } * items;
    size_t count;
} codec_set_t;

/* The codec that new segments use for a field, or NULL. */
const codec_t *codec_set_newest(const codec_set_t *set, slice_t field);
/* NULL if the set lacks it. */
const codec_t *codec_set_find(const codec_set_t *set, uint64_t digest);
