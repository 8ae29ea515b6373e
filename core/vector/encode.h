/* Turns vectors into what a scan reads in their place. */
#pragma once

#include "core/base/arena.h"
#include "core/kernels/kernels.h"
#include "core/vector/codec.h"

/* The transform is fastest on at least this many vectors at a time. */
enum { ENCODE_BATCH = 32 };

/* Each array has an entry for each vector. */
typedef struct {
    float *offsets; /* the term of a score that needs no code; see probe.c */
    struct {
        uint8_t *codes; /* codec_stage_bytes each */
        part_shape_t *shapes;
    } stages[CODEC_MOST_STAGES];
    sign_code_t *signs; /* NULL unless codec_has_signs */
} encoded_t;

/* `vectors` lie one after another and have passed vector_check. A vector's result depends on
 * neither the CPU nor the other vectors. */
encoded_t codec_encode(const codec_t *codec, const float *vectors, size_t count, arena_t *arena);

/* The same sign code by itself. It borrows `bytes`, which has room for codec_sign_bytes. */
sign_code_t codec_encode_signs(const codec_t *codec, const float *vector, uint8_t *bytes);

/* The most bytes that the parts of a vector's code take, under any codec for these settings. */
size_t codec_most_code_bytes(size_t dimensions, uint32_t bits);
