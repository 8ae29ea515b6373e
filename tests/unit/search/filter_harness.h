/* Runs a filter on a segment. */
#pragma once

#include "core/base/bits.h"
#include "core/search/filter/scan.h"
#include "tests/fixture/segments.h"

/* Compiled, and then sent through msgpack as it is on its way to a shard. */
filter_t filter_from(value_t given, const schema_t *schema);

/* The span's mask after the filter. */
const uint64_t *filter_mask(const filter_t *filter, const schema_t *schema, span_t span,
                            bool prune);

/* All the live rows of a view. */
span_t filter_span(view_t view);
