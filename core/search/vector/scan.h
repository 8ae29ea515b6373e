/* The vector search that considers every row. */
#pragma once

#include "core/search/vector/shared_scan.h"

/* It lists the `unlisted` of copies of `spans`, and takes over `arena`. To revise, it needs one for
 * each of the search's spans. */
scan_t *flat_scan_new(const vector_search_t *search, const vector_span_t *spans, size_t count,
                      arena_t arena);
