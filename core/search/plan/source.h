/* Which documents a list ranks or a summary covers, and how each is scored. */
#pragma once

#include "core/search/filter/filter.h"
#include "core/search/keyword/plan.h"
#include "core/search/plan/pool_scan.h"
#include "core/search/suggest/fit.h"
#include "core/search/vector/search.h"

typedef enum {
    SOURCE_ALL, /* every document, scoring 0 */
    SOURCE_KEYWORDS,
    SOURCE_VECTOR,
    SOURCE_POOL,
    SOURCE_SUGGEST,
} source_kind_t;

/* `vector` is float32s, for the field `field`, in a vector_mode_t `mode`. With `titled`, it is only
 * for rows that have a title. */
#define FIELDS_source(ONE, MANY) \
    ONE(uint32, kind)            \
    ONE(flag, prune)             \
    ONE(filter, filter)          \
    ONE(keyword_plan, keywords)  \
    ONE(text, field)             \
    ONE(bytes, vector)           \
    MANY(pooled, pool)           \
    ONE(suggest_plan, suggest)   \
    ONE(flag, titled)            \
    ONE(uint32, mode)            \
    ONE(walk_plan, walk)
RECORD(source);

/* A source at work on some spans: first its filter narrows their masks, and then its scan runs.
 * Set all but the last two members, which start as zeros; the pointers are lent. */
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
} source_run_t;

/* Does a slice, and sets `span` to the one that it worked on, or to NULL when all is done. Damage
 * has been checked for. A source that makes no sense is `corrupt`. */
MUST_CHECK status_t source_run_step(source_run_t *run, const span_t **span, failure_t *err);
void source_run_release(source_run_t *run);

/* `corrupt` if any of them has met damage. */
MUST_CHECK status_t spans_check(const span_t *spans, size_t count, failure_t *err);
