/* The best suggestions among some spans. */
#pragma once

#include "core/search/collect/collector.h"
#include "core/search/suggest/fit.h"

/* The arguments are lent for the scan's lifetime. A row's `match_detail` is its
 * suggestion_kind_t. */
MUST_CHECK status_t suggest_scan_new(scan_t **out, const suggest_plan_t *plan, span_t *spans,
                                     size_t span_count, collector_t *collector, failure_t *err);

/* Narrows a span's mask to the rows that have a title. */
void span_require_titles(span_t *span, arena_t *arena);
