/* Takes the spans in turn, with window.c or with its slow twin, which is here. */
#include "core/search/keyword/scan.h"

#include "core/search/keyword/window.h"

enum { STEP_EFFORT = 32768 }; /* postings, at a few nanoseconds each */

typedef struct {
    scan_t scan;
    arena_t arena;
    keyword_leaves_t leaves;
    keyword_window_t *window; /* NULL for the slow twin */
    collector_t *collector;
    span_t *spans;
    size_t span_count;
    size_t current;
    bool begun;
    uint32_t row;
} keyword_scan_t;

/* The slow twin: scores every leaf on one row, and offers the row if it matches. */
static uint32_t scan_row(keyword_scan_t *self, span_t *span, uint32_t row, size_t *effort) {
    keyword_leaves_t *leaves = &self->leaves;
    *effort += leaves->plan->clauses_count;
    if (span->mask && !bitset_test(span->mask, row)) {
        return row + 1;
    }
    for (keyword_leaf_t *leaf = leaves->items; leaf < leaves->items + leaves->count; leaf++) {
        leaves->contributions[leaf->index] = keyword_leaf_score(leaf, row);
    }
    double score = keyword_plan_score(leaves->plan, 0, leaves->contributions);
    if (score >= 0) {
        span->work.scored++;
        self->collector->offer(self->collector, span, row, (float)score, 0);
    }
    return row + 1;
}

static void begin_span(keyword_scan_t *self, span_t *span) {
    keyword_leaves_open(&self->leaves, segment_file(span->view.segment));
    if (self->window) {
        keyword_window_begin(self->window, span);
    }
    self->row = span->first_row;
    self->begun = true;
}

static span_t *step(scan_t *scan) {
    keyword_scan_t *self = (keyword_scan_t *)scan;
    if (self->current == self->span_count) {
        return NULL;
    }
    span_t *span = &self->spans[self->current];
    if (!self->begun) {
        begin_span(self, span);
    }
    for (size_t effort = 0; self->row < span->end_row && effort < STEP_EFFORT;) {
        self->row = self->window ? keyword_window_scan(self->window, self->row, &effort)
                                 : scan_row(self, span, self->row, &effort);
    }
    span->work.bytes_read += keyword_leaves_take_bytes_read(&self->leaves);
    if (self->row >= span->end_row) {
        self->current++;
        self->begun = false;
    }
    return span;
}

static void destroy(scan_t *scan) {
    keyword_scan_t *self = (keyword_scan_t *)scan;
    keyword_window_destroy(&self->window);
    arena_free(&self->arena);
    free(self);
}

status_t keyword_scan_new(scan_t **out, const keyword_plan_t *plan, bool prune, span_t *spans,
                          size_t span_count, collector_t *collector, failure_t *err) {
    TRY(keyword_plan_check(plan, err));
    keyword_scan_t *self = zalloc(sizeof *self);
    self->scan = (scan_t){step, destroy};
    self->leaves = keyword_leaves_new(plan, &self->arena);
    self->window = prune ? keyword_window_new(&self->leaves, collector) : NULL;
    self->collector = collector;
    self->spans = spans;
    self->span_count = span_count;
    *out = &self->scan;
    return STATUS_OK;
}
