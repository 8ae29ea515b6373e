/* Applies a filter to some spans. */
#pragma once

#include "core/search/collect/scan.h"
#include "core/search/filter/filter.h"

/* A scan that offers no rows. It replaces each span's mask by one in `arena`, without the rows that
 * fail the filter. All arguments are lent for the scan's lifetime. A malformed filter is `corrupt`.
 * Without `prune`, the slow twin runs. */
MUST_CHECK status_t filter_scan_new(scan_t **out, const filter_t *filter, const schema_t *schema,
                                    bool prune, span_t *spans, size_t span_count, arena_t *arena,
                                    failure_t *err);
