/* Runs a source: chooses its scans, and steps them. */
#pragma once

#include "core/search/collect/min_score.h"
#include "core/search/plan/source.h"

/* A source at work on some spans: first its filter narrows their masks, and then its scan runs.
 * Set all but the last three members, which start as zeros; the pointers are lent. */
typedef struct {
    const source_t *source;
    const schema_t *schema;
    span_t *spans;
    size_t span_count;
    collector_t *collector;
    struct shared_scan *shared_scan;
    arena_t *arena;

    scan_t *scan;
    bool filtered;
    min_score_t min_score;
} source_run_t;

/* Does a slice of work, checks for damage, and sets `span` to the span that it worked on, or to
 * NULL when all is done. A malformed source is `corrupt`. */
MUST_CHECK status_t source_run_step(source_run_t *run, const span_t **span, failure_t *err);
void source_run_release(source_run_t *run);

/* `corrupt` if a reader of any span has met damage. */
MUST_CHECK status_t spans_check(const span_t *spans, size_t count, failure_t *err);
