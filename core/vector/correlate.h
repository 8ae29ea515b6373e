/* The kernels that read codes, on codes of two, three or four bits as a codec stores them. */
#pragma once

#include "core/kernels/kernels.h"
#include "core/vector/codec.h"

_Static_assert((int)CODEC_MOST_PARTS <= (int)MOST_PARTS, "a sweep may read every part");

void codec_correlate(const codec_t *codec, const part_query_t *query, const part_codes_t *stage,
                     const uint32_t *vectors, size_t count, int32_t *sums);

/* Narrow codes pass through `scratch`. Only the lists of the queries are of use afterwards. */
void codec_sweep(const codec_t *codec, const code_run_t *run, sweep_query_t *queries, size_t count,
                 buffer_t *scratch);
