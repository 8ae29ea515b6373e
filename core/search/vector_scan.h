/* The exact vector search over spans. */
#pragma once

#include "core/search/convoy.h"

/* All is lent for the scan's lifetime. */
typedef struct {
    const field_t *field;
    const float *query; /* has the field's dimensions, and has passed vector_check */
    bool prune;         /* if not, the slow twin runs, and offers every row that has a vector */
    span_t *spans;
    size_t span_count;
    collector_t *collector; /* which may also be offered rows in a step of another scan */
    convoy_t *convoy;
} vector_search_t;

MUST_CHECK status_t vector_scan_new(scan_t **out, const vector_search_t *search, failure_t *err);
