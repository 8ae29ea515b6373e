/* A collector that passes on to another only the rows that reach a score. That score is its first
 * cutoff, so a scan skips by it from the start. */
#pragma once

#include "core/search/collect/collector.h"

typedef struct {
    collector_t collector;
    collector_t *inner;
    float least;
} min_score_t;

/* `inner` is lent. */
min_score_t min_score_of(collector_t *inner, float least);

/* Call it before each step of the scan: the inner cutoff may have risen since the last. */
void min_score_update(min_score_t *min_score);
