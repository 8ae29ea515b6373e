/* The vector search that walks each segment's graph. */
#pragma once

#include "core/search/vector/span.h"

/* `spans` has an entry for each of the search's spans. The scan takes over `arena`. */
scan_t *graph_scan_new(const vector_search_t *search, vector_span_t *spans, arena_t arena);
