#include "core/search/plan/row_scan.h"

#include "core/base/bits.h"
#include "core/search/score/scorer.h"

enum { STEP_ROWS = 2048, STEP_BITS = 1 << 17 };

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

/* Each of these offers a step's worth of rows from `row` on, and returns the next row. */

static uint32_t offer_each(const row_scan_t *scan, span_t *span, uint32_t row) {
    collector_t *collector = scan->collector;
    for (unsigned offered = 0; offered < STEP_ROWS && row < span->end_row; offered++) {
        if (scan->prune && collector->row_cutoff(collector, span, row) > 0) {
            return span->end_row;
        }
        collector->offer(collector, span, row, 0, 0);
        span->work.scored++;
        row = next_admitted(span, row + 1);
    }
    return row;
}

static uint32_t offer_bits(const row_scan_t *scan, const span_t *span, uint32_t row) {
    if (row >= span->end_row) {
        return row;
    }
    window_t window = {.first_row = row};
    uint32_t base = window_base(&window);
    window.end_row = base + MINIMUM(span->end_row - base, (uint32_t)STEP_BITS);
    uint64_t bits[STEP_BITS / 64];
    window_admit(&window, span->mask, bits);
    scan->collector->offer_rows(scan->collector, span, base, bits, window_words(&window));
    return window.end_row;
}

static span_t *step(scan_t *base) {
    row_scan_t *scan = (row_scan_t *)base;
    if (scan->span == scan->end) {
        return NULL;
    }
    span_t *span = scan->span;
    uint32_t row = next_admitted(span, MAXIMUM(scan->row, span->first_row));
    row = scan->prune && scan->collector->offer_rows ? offer_bits(scan, span, row)
                                                     : offer_each(scan, span, row);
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
