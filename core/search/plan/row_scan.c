#include "core/search/plan/row_scan.h"

#include "core/base/bits.h"

enum { STEP_ROWS = 2048 };

typedef struct {
    scan_t scan;
    bool prune;
    span_t *span;
    span_t *end;
    uint32_t row; /* the next row, or 0 at the start of a span */
    collector_t *collector;
} row_scan_t;

static uint32_t next_admitted(const span_t *span, uint32_t row) {
    return span->mask ? (uint32_t)bitset_next(span->mask, row, span->end_row) : row;
}

static span_t *step(scan_t *base) {
    row_scan_t *scan = (row_scan_t *)base;
    if (scan->span == scan->end) {
        return NULL;
    }
    span_t *span = scan->span;
    collector_t *collector = scan->collector;
    uint32_t row = next_admitted(span, MAXIMUM(scan->row, span->first_row));
    for (unsigned offered = 0; offered < STEP_ROWS && row < span->end_row; offered++) {
        if (scan->prune && collector->row_cutoff(collector, span, row) > 0) {
            row = span->end_row;
            break;
        }
        collector->offer(collector, span, row, 0, 0);
        span->work.scored++;
        row = next_admitted(span, row + 1);
    }
    bool finished = row >= span->end_row;
    scan->span += finished;
    scan->row = finished ? 0 : row;
    return span;
}

static void destroy(scan_t *scan) {
    free(scan);
}

scan_t *row_scan_new(bool prune, span_t *spans, size_t span_count, collector_t *collector) {
    row_scan_t *scan = zalloc(sizeof *scan);
    *scan = (row_scan_t){{step, destroy}, prune, spans, spans + span_count, 0, collector};
    return &scan->scan;
}
