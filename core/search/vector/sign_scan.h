/* The first pass of the mode "rescore". It streams sign codes, and gives a refiner the vectors
 * whose sign_bound reaches the score cutoff. */
#pragma once

#include "core/search/vector/refiner.h"

typedef struct {
    refiner_t *refiner;
    /* The spans that it has yet to stream, as positions among the refiner's. Each has sign codes
     * and some unlisted vectors. */
    const uint32_t *spans;
    size_t span_count;

    vector_backlog_t nominees;
    uint64_t streamed;   /* admitted vectors so far */
    uint64_t last_round; /* that count, when the best nominees were last refined */
} sign_scan_t;

sign_scan_t sign_scan_of(refiner_t *refiner, const uint32_t *spans, size_t count);
/* Does a step of work, and returns its span; NULL when done. */
span_t *sign_scan_step(sign_scan_t *self);
void sign_scan_free(sign_scan_t *self);
