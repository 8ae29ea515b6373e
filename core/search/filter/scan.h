/* Applies a filter to some spans. */
#pragma once

#include "core/search/collect/scan.h"
#include "core/search/filter/filter.h"

/* A scan that offers nothing: once it is done, each span's mask (now in `arena`) admits only those
 * of its rows that it admitted before and that pass. All arguments are lent for its lifetime. A
 * filter that makes no sense is `corrupt`. Without `prune`, the slow twin runs. */
MUST_CHECK status_t filter_scan_new(scan_t **out, const filter_t *filter, const schema_t *schema,
                                    bool prune, span_t *spans, size_t span_count, arena_t *arena,
                                    failure_t *err);
