/* The scan of a blend, which offers the rows that can win with their exact scores. */
#pragma once

#include "core/search/plan/source.h"
#include "core/search/vector/search.h"

/* `source` is a SOURCE_BLEND, and `search` is its exact vector search, with the spans and the
 * collector. All is lent for the scan's lifetime. A malformed source is `corrupt`. A row's
 * `match_detail` is from side_scores_pack. */
MUST_CHECK status_t blend_scan_new(scan_t **out, const source_t *source, const schema_t *schema,
                                   const vector_search_t *search, failure_t *err);
