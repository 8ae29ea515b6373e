/* Estimates scores from codes of two, three or four bits. */
#pragma once

#include "core/base/limits.h"
#include "core/vector/correlate.h"
#include "core/vector/probe.h"

/* The codes of some vectors, part by part. */
typedef struct {
    const codec_t *codec;
    part_codes_t parts[CODEC_MOST_PARTS];
} coded_t;

enum { MOST_ESTIMATES = 256 };

/* Prefetches the first `part_count` parts of scattered vectors. */
void coded_prefetch(const coded_t *coded, size_t part_count, const uint32_t *vectors, size_t count);

/* Estimates 1 to MOST_ESTIMATES vectors, to the same bits as sifting all the probe's parts. */
void coded_estimate(const coded_t *coded, const probe_t *probe, const uint32_t *vectors,
                    size_t count, float *estimates);

/* A coded vector as a query. Its estimates rise with the other vector's score, and are symmetric
 * but for rounding. It bounds nothing. */
typedef struct {
    probe_t probe;
    float own_share; /* add this to compare the estimates of different code queries */
    int8_t coordinates[CODEC_MOST_WIDTH];
} code_query_t;

void code_query_of(code_query_t *out, const coded_t *coded, uint32_t vector);

/* Writes a vector's lead, of lead_bytes. Its code has four bits, whatever the codec's have. */
void coded_lead(const coded_t *coded, uint32_t vector, uint8_t *lead);
