/* BM25 over spans. */
#pragma once

#include "core/search/collect/collector.h"
#include "core/search/keyword/plan.h"

/* All arguments are lent for the scan's lifetime. The plan came in a message, so a malformed one is
 * `corrupt`. Without `prune`, the slow twin runs, and offers every match. */
MUST_CHECK status_t keyword_scan_new(scan_t **out, const keyword_plan_t *plan, bool prune,
                                     span_t *spans, size_t span_count, collector_t *collector,
                                     failure_t *err);
