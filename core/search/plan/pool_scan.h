/* Offers documents that have already been scored, so that a pool can be sorted, collapsed and
 * summarised on the shards, where its columns are. */
#pragma once

#include "core/search/collect/collector.h"
#include "core/search/plan/source.h"

/* All arguments are lent for the scan's lifetime. */
scan_t *pool_scan_new(const pooled_t *pool, size_t count, span_t *spans, size_t span_count,
                      collector_t *collector);
