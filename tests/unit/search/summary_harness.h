/* Runs aggregations as a fleet would, over a random division of the documents. */
#pragma once

#include "core/search/aggregate/summary.h"
#include "tests/fixture/segments.h"

/* The keyword k, int n, float x, bool b, date d, geo g and text t. */
const schema_t *summary_schema(void);

/* The plan, once it has travelled. */
summary_plan_t summary_plan_of(value_t aggregations);

/* Deals the array of documents to segments, their rows to scanners in a random order, and merges
 * the scanners' summaries. `sent`, unless NULL, receives the last scanner's bytes. */
MUST_CHECK status_t summarise(value_t *out, const summary_plan_t *plan, value_t documents,
                              random_t *random, buffer_t *sent, failure_t *err);
