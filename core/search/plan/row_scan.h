/* The search with neither words nor a vector: every admitted row scores 0. */
#pragma once

#include "core/search/collect/collector.h"

/* All arguments are lent for the scan's lifetime. */
scan_t *row_scan_new(bool prune, span_t *spans, size_t span_count, collector_t *collector);
