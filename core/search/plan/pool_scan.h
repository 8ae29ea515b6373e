/* Offers documents that have already been scored, so that a pool can be sorted, collapsed and
 * summarised on the shards, where its columns are. */
#pragma once

#include "core/search/collect/collector.h"

#define FIELDS_pooled(ONE, MANY) \
    ONE(text, id)                \
    ONE(uint32, shard)           \
    ONE(float32, score)          \
    ONE(uint32, vector)
RECORD(pooled);

/* All arguments are lent for the scan's lifetime. */
scan_t *pool_scan_new(const pooled_t *pool, size_t count, span_t *spans, size_t span_count,
                      collector_t *collector);
