/* The flat (brute-force) vector search, which considers every row. */
#pragma once

#include "core/search/vector/shared_scan.h"

/* Scans the `unlisted` range of each of `spans`, and takes over `arena`. */
scan_t *flat_scan_new(const vector_search_t *search, const vector_span_t *spans, size_t count,
                      arena_t arena);
