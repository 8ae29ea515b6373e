/* Takes the spans in turn, and each a window at a time. The pruner finds a window's candidates, and
 * those are scored exactly, a batch at a time. A collector that needs no scores gets the matcher's
 * bitsets instead. */
#include "core/search/score/scan.h"

#include <math.h>

#include "core/search/score/costs.h"
#include "core/search/score/matcher.h"
#include "core/search/score/pruner.h"

#define STEP_COST 600e3
#define MOST_WINDOW_COST (3 * STEP_COST)
#define WINDOW_COST_PER_NODE 30.0

enum {
    /* The cutoff is given about this many units. It can then rise by a quarter within a byte. */
    CUTOFF_UNITS = 200,
    /* The first window has about this many matches. Each later one is twice as wide, since the
     * cutoff rises as much in it as in all before. */
    FIRST_WINDOW_MATCHES = 64,
};

typedef struct score_scan {
    scan_t scan;
    arena_t arena;
    score_tree_t tree;
    collector_t *collector;
    span_t *span; /* the current one */
    span_t *spans_end;
    bool is_open;
    /* Goes on in the span from `window.end_row`, and moves that. Returns about what it cost. */
    double (*search)(struct score_scan *scan);

    window_t window;
    uint32_t width;
    uint32_t widest;
    uint32_t batch_rows;
    double row_cost; /* to score one exactly */
    float row_cutoff;
    double threshold; /* a row whose bounds add up to less than this scores below `row_cutoff` */
    pruner_t *pruner;
    const bounded_rows_t *candidates; /* of the window, or NULL if all have been scored */
    size_t next_candidate;
    bool has_sums; /* false if there was no cutoff when they were found */
    matcher_t matcher;
} score_scan_t;

static double offer_batch(score_scan_t *self, const uint32_t *rows, size_t count) {
    double scores[SCORE_BATCH];
    uint64_t matches = count ? score_tree_score(&self->tree, rows, count, scores) : 0;
    for (; matches; matches &= matches - 1) {
        int i = __builtin_ctzll(matches);
        self->span->work.scored++;
        if ((float)scores[i] >= self->row_cutoff) {
            self->collector->offer(self->collector, self->span, rows[i], (float)scores[i], 0);
        }
    }
    return self->row_cost * (double)(count + 1);
}

/* The slow twin. */
static double score_every_row(score_scan_t *self) {
    const span_t *span = self->span;
    uint32_t rows[SCORE_BATCH];
    size_t count = 0;
    uint32_t row = self->window.end_row;
    for (uint32_t end = row + MINIMUM(span->end_row - row, self->batch_rows); row < end; row++) {
        if (!span->mask || bitset_test(span->mask, row)) {
            rows[count++] = row;
        }
    }
    self->window.end_row = row;
    return offer_batch(self, rows, count);
}

/* Windows. */

/* Moves on to the next rows that may match. False if the span has none. */
static bool next_window(score_scan_t *self) {
    const span_t *span = self->span;
    window_t *window = &self->window;
    uint32_t row = score_tree_advance(&self->tree, window->end_row);
    row = MINIMUM(row, span->end_row);
    window->first_row = span->mask ? (uint32_t)bitset_next(span->mask, row, span->end_row) : row;
    uint32_t base = window_base(window);
    window->end_row = base + MINIMUM(span->end_row - base, MINIMUM(self->width, self->widest));
    self->width = MINIMUM(2 * self->width, (uint32_t)WINDOW_ROWS);
    return window->first_row < window->end_row;
}

/* The width of a window that has about `wanted` of a `total` that is spread over the segment. */
static uint32_t width_for(const span_t *span, double wanted, double total) {
    double rows = wanted * segment_rows(span->view.segment) / MAXIMUM(total, 1);
    return rows < WINDOW_ROWS ? (uint32_t)rows / 64 * 64 + 64 : WINDOW_ROWS;
}

/* Sizes windows and batches so that none takes much longer than a step. */
static void fit_to_segment(score_scan_t *self) {
    extent_t whole = {segment_rows(self->span->view.segment), 1};
    double segment_cost = 0;
    self->row_cost = COST_OF_SCORE;
    for (size_t i = 0; i < self->tree.count; i++) {
        const scorer_t *scorer = self->tree.nodes[i].scorer;
        if (scorer) {
            double to_score = COST_OF_SCORE * scorer->score_effort;
            bool window_scores_it = scorer->is_approximate && self->collector->offer_rows;
            segment_cost +=
                cost_to_add(scorer, whole) + (window_scores_it ? to_score * scorer->matches : 0);
            self->row_cost += to_score;
        }
    }
    self->batch_rows =
        (uint32_t)MINIMUM(1 + MOST_WINDOW_COST / self->row_cost, (double)SCORE_BATCH);
    self->widest = width_for(self->span, MOST_WINDOW_COST, segment_cost);
    if (!self->width) {
        self->width =
            width_for(self->span, FIRST_WINDOW_MATCHES, (double)self->tree.nodes->cover_matches);
    }
}

static double open_span(score_scan_t *self) {
    double cost = 0;
    self->is_open = score_tree_open(&self->tree, self->span, &cost);
    if (self->is_open) {
        fit_to_segment(self);
        self->window.end_row = self->span->first_row;
    }
    if (self->is_open && self->pruner) {
        pruner_begin(self->pruner);
    }
    return cost;
}

static double offer_matches(score_scan_t *self) {
    double cost = WINDOW_COST_PER_NODE * (double)self->tree.count;
    if (next_window(self)) {
        uint64_t bits[WINDOW_WORDS];
        const window_t *window = &self->window;
        cost += matcher_run(&self->matcher, window, self->span, true, bits);
        self->collector->offer_rows(self->collector, self->span, window_base(window), bits,
                                    window_words(window));
        cost += window->end_row - window->first_row;
    }
    return cost;
}

/* The cutoff. */

/* A score rounds to `row_cutoff` or above only if it reaches halfway from the float32 below. */
static void set_cutoff(score_scan_t *self, float row_cutoff) {
    if (row_cutoff != self->row_cutoff) {
        self->row_cutoff = row_cutoff;
        self->threshold = row_cutoff > 0 ? ((double)row_cutoff + nextafterf(row_cutoff, 0)) / 2 *
                                               (1 - SCORE_MARGIN)
                                         : 0;
    }
}

/* What a row's bounds must add up to. A sum that has stopped at 255 always does. */
static uint8_t needed_sum(const score_scan_t *self) {
    double units = self->threshold / self->window.unit;
    return units < UINT8_MAX ? (uint8_t)((int)units + (units > (int)units)) : UINT8_MAX;
}

static void fit_unit(score_scan_t *self) {
    uint8_t needed = needed_sum(self);
    if (needed && (needed < CUTOFF_UNITS - 1 || needed == UINT8_MAX)) {
        self->window.unit = self->threshold / CUTOFF_UNITS;
    }
}

/* Candidates. */

static double find_candidates(score_scan_t *self) {
    collector_t *collector = self->collector;
    double cost = WINDOW_COST_PER_NODE * (double)self->tree.count;
    if (!next_window(self)) {
        return cost;
    }
    double most = pruner_enter(self->pruner, &self->window);
    set_cutoff(self, collector->score_cutoff);
    /* row_cutoff reads an id, which is worth it only when the window can at best tie. */
    if (most >= self->threshold && (float)most <= collector->score_cutoff) {
        set_cutoff(self, collector->row_cutoff(collector, self->span, self->window.first_row));
    }
    if (most >= self->threshold) {
        fit_unit(self);
        uint8_t needed = needed_sum(self);
        self->candidates = pruner_run(self->pruner, &self->window, self->span, needed, &cost);
        self->next_candidate = 0;
        self->has_sums = needed;
    }
    return cost;
}

static double score_candidates(score_scan_t *self) {
    const bounded_rows_t *candidates = self->candidates;
    set_cutoff(self, MAXIMUM(self->row_cutoff, self->collector->score_cutoff));
    uint8_t needed = self->has_sums ? needed_sum(self) : 0;
    uint32_t rows[SCORE_BATCH];
    size_t count = 0;
    size_t next = self->next_candidate;
    for (; next < candidates->count && count < self->batch_rows; next++) {
        rows[count] = candidates->rows[next];
        count += candidates->bounds[next] >= needed;
    }
    self->next_candidate = next;
    self->candidates = next < candidates->count ? candidates : NULL;
    return offer_batch(self, rows, count);
}

static double score_winners(score_scan_t *self) {
    return self->candidates ? score_candidates(self) : find_candidates(self);
}

/* The scan. */

static bool span_is_done(const score_scan_t *self) {
    return self->is_open && self->window.end_row >= self->span->end_row && !self->candidates;
}

static span_t *step(scan_t *scan) {
    score_scan_t *self = (score_scan_t *)scan;
    span_t *span = self->span;
    if (span == self->spans_end) {
        return NULL;
    }
    for (double cost = 0; cost < STEP_COST && !span_is_done(self);) {
        cost += self->is_open ? self->search(self) : open_span(self);
    }
    if (span_is_done(self)) {
        span->work.bytes_read += score_tree_bytes_read(&self->tree);
        self->span++;
        self->is_open = false;
    }
    return span;
}

static void destroy(scan_t *scan) {
    score_scan_t *self = (score_scan_t *)scan;
    pruner_destroy(&self->pruner);
    matcher_free(&self->matcher);
    arena_free(&self->arena);
    free(self);
}

scan_t *score_scan_new(score_tree_t tree, arena_t arena, bool prune, span_t *spans,
                       size_t span_count, collector_t *collector) {
    score_scan_t *self = zalloc(sizeof *self);
    *self = (score_scan_t){
        .scan = {step, destroy},
        .arena = arena,
        .tree = tree,
        .collector = collector,
        .span = spans,
        .spans_end = span_count ? spans + span_count : spans,
        .window.unit = 1,
        .row_cutoff = -INFINITY,
        .matcher.tree = &self->tree,
    };
    if (!prune) {
        self->search = score_every_row;
    } else if (collector->offer_rows) {
        self->search = offer_matches;
        self->width = WINDOW_ROWS;
    } else {
        self->search = score_winners;
        self->pruner = pruner_new(&self->tree);
    }
    return &self->scan;
}
