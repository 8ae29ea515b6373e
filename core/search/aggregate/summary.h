/* The count and the aggregations of a set of documents. Each scanner summarises its own rows, and
 * the aggregator merges the summaries; the result does not depend on how the rows were divided. */
#pragma once

#include "core/search/aggregate/plan.h"
#include "core/search/collect/collector.h"

typedef struct summary summary_t;

/* The plan is lent for the summary's lifetime, and holds all that a summary needs of the schema. A
 * malformed plan is `corrupt`. */
MUST_CHECK status_t summary_new(summary_t **out, const summary_plan_t *plan, failure_t *err);
void summary_destroy(summary_t **handle);

/* Takes every row that it is offered, either all by `offer` or all by `offer_rows`. The spans must
 * stay where they are until the last row. */
collector_t *summary_collector(summary_t *summary);
/* For a caller that works in time slices. Once this has been called, a summary does a few
 * milliseconds of work in each slice and defers the rest, even within a row. Returns true if there
 * was deferred work, in which case this call has spent the slice on it. */
bool summary_begin_slice(summary_t *summary);
bool summary_has_deferred(const summary_t *summary);
/* The memory that is charged to its budget. */
uint64_t summary_held_bytes(const summary_t *summary);
/* Resets the counts, once they have been sent. Deferred work stays. */
void summary_clear(summary_t *summary);
/* `limit` once the summary has outgrown a limit, and stopped taking rows. */
MUST_CHECK status_t summary_check(const summary_t *summary, failure_t *err);

/* Serialises a summary, and adds a serialised one to this one. Any bytes are safe to merge, but
 * after a failure the summary can only be destroyed. */
void summary_append(buffer_t *out, summary_t *summary);
MUST_CHECK status_t summary_merge(summary_t *summary, slice_t bytes, failure_t *err);

uint64_t summary_total(const summary_t *summary);
/* The response's "aggregations". It borrows nothing. */
MUST_CHECK status_t summary_result(summary_t *summary, value_t *out, arena_t *arena,
                                   failure_t *err);
