#include "core/search/plan/pool_scan.h"

enum { STEP_LOOKUPS = 256 };

typedef struct {
    scan_t scan;
    const pooled_t *pool;
    size_t count;
    size_t next;
    span_t *span;
    span_t *end;
    collector_t *collector;
} pool_scan_t;

static span_t *step(scan_t *base) {
    pool_scan_t *scan = (pool_scan_t *)base;
    if (scan->span == scan->end) {
        return NULL;
    }
    span_t *span = scan->span;
    for (unsigned lookups = 0; lookups < STEP_LOOKUPS && scan->next < scan->count; scan->next++) {
        const pooled_t *pooled = &scan->pool[scan->next];
        if (pooled->shard != span->shard) {
            continue;
        }
        lookups++;
        uint32_t row;
        if (view_find_at(&span->view, pooled->id, pooled->row, &row) && row >= span->first_row &&
            row < span->end_row) {
            scan->collector->offer(scan->collector, span, row, pooled->score, pooled->match_detail);
        }
    }
    if (scan->next == scan->count) {
        scan->next = 0;
        scan->span++;
    }
    return span;
}

static void destroy(scan_t *scan) {
    free(scan);
}

scan_t *pool_scan_new(const pooled_t *pool, size_t count, span_t *spans, size_t span_count,
                      collector_t *collector) {
    pool_scan_t *scan = zalloc(sizeof *scan);
    *scan = (pool_scan_t){{step, destroy}, pool, count, 0, spans, spans + span_count, collector};
    return &scan->scan;
}
