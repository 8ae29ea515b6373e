/* The threshold algorithm (Fagin, Lotem and Naor), with codes in place of most random accesses.
 *
 * The source's pool is the *nearest* rows, which an earlier vector search has found. No other row's
 * vector scores more than the plan's ceiling. The scan makes three passes over its spans:
 *
 * 1. Find the nearest rows by their ids.
 * 2. Add their words and boosts, which brings the cutoff close to its last value.
 * 3. Scan the words and boosts for the rows that could reach the cutoff with a vector at the
 *    ceiling. Each of those *contenders* needs a certain score by its vector. Drop those
 *    whose codes fall short of it, and score the rest.
 *
 * The slow twin scores every row, and reads no pool. */
#include "core/search/plan/blend_scan.h"

#include <float.h>
#include <math.h>

#include "core/search/plan/pool_scan.h"
#include "core/search/plan/side_scorer.h"
#include "core/search/plan/source_tree.h"
#include "core/search/score/scan.h"
#include "core/search/vector/sieve.h"

/* Eight times what two roundings to float32 can add up to, relatively. */
#define MARGIN 0x1p-20

/* A step's effort is counted in numbers of vectors. A node of a tree counts as so many. */
enum { STEP_EFFORT = 1 << 18, NODE_EFFORT = 16 };

typedef struct {
    uint32_t row;
    float sum; /* of its words and boosts, in the units of the words */
} contender_t;

typedef struct {
    span_t *span;
    uint32_t row;
    float vector; /* its score */
    uint32_t match_detail;
} near_row_t;

typedef struct blend_scan {
    scan_t scan;
    collector_t gatherer; /* of the rows that `inner` offers */
    arena_t arena;
    const source_t *source;
    const blend_plan_t *plan;
    collector_t *collector;
    span_t *spans;
    size_t span_count;
    vector_span_t *vectors;   /* for each span */
    LIST(near_row_t) nearest; /* by span and row, after the first pass */
    uint64_t **is_near; /* for each span, a bit for each row of its segment; or NULL for none */

    /* Works on a span and returns it, or ends the pass by naming the next and returning NULL. */
    span_t *(*pass)(struct blend_scan *self);
    scan_t *inner;
    span_t *span;
    size_t position; /* of the next near row, contender, or row of the span */
    LIST(contender_t) contenders;

    side_scorer_t scorer;
    const span_t *opened; /* the span that the scorer is open on */
    score_tree_t sums;    /* gives each row its contender's `sum` */
    double words_factor;  /* a contender's `sum` times this bounds all but its vector's share */
    double most_share;    /* of the vector, in a row that is not among the nearest */
} blend_scan_t;

static blend_scan_t *scan_of(collector_t *gatherer) {
    return (blend_scan_t *)((char *)gatherer - offsetof(blend_scan_t, gatherer));
}

static void release_inner(blend_scan_t *self) {
    if (self->inner) {
        self->inner->destroy(self->inner);
        self->inner = NULL;
    }
}

/* Exact scores. */

/* Does a step's worth of opening the scorer on the span, and says whether it was open already. */
static bool is_open(blend_scan_t *self) {
    if (self->opened == self->span) {
        return true;
    }
    bool is_done = false;
    for (double cost = 0; cost < STEP_EFFORT && !is_done;) {
        is_done = side_scorer_open(&self->scorer, self->span, &cost);
    }
    self->opened = is_done ? self->span : NULL;
    return false;
}

static size_t row_effort(const blend_scan_t *self) {
    return self->scorer.similarity.dimensions + NODE_EFFORT * self->sums.count;
}

static void offer_row(blend_scan_t *self, uint32_t row, const side_scores_t *scores,
                      double boosts) {
    if (blend_admits(self->plan, scores)) {
        self->collector->offer(self->collector, self->span, row,
                               blend_score(self->plan, scores, boosts), side_scores_pack(scores));
    }
}

static void offer_rows(blend_scan_t *self, const uint32_t *rows, size_t count) {
    for (size_t first = 0; first < count; first += SCORE_BATCH) {
        size_t batch = MINIMUM(count - first, (size_t)SCORE_BATCH);
        side_scores_t scores[SCORE_BATCH];
        double boosts[SCORE_BATCH];
        side_scorer_score(&self->scorer, rows + first, batch, scores, boosts);
        for (size_t i = 0; i < batch; i++) {
            offer_row(self, rows[first + i], &scores[i], boosts[i]);
        }
    }
}

/* Bounds. */

/* A row whose shares add up to less than this scores below the cutoff. */
static double least_total(const blend_scan_t *self) {
    double cutoff = self->collector->score_cutoff;
    return cutoff > -FLT_MAX ? cutoff - fabs(cutoff) * MARGIN - FLT_MIN : -INFINITY;
}

/* The float32 below a number, or -INFINITY. */
static float float_below(double number) {
    number -= fabs(number) * MARGIN + FLT_MIN;
    return number > -FLT_MAX ? (float)MINIMUM(number, FLT_MAX) : -INFINITY;
}

/* The last term covers a sum so small that it has lost digits. */
static double most_without_vector(const blend_scan_t *self, float sum) {
    return self->words_factor * (sum * (1 + MARGIN) + 2 * (double)FLT_TRUE_MIN);
}

/* A row that is not among the nearest, and whose sum is below this, scores below the cutoff. */
static float least_sum(const blend_scan_t *self) {
    return float_below((least_total(self) - self->most_share) / self->words_factor / (1 + MARGIN));
}

/* A row whose vector scores below this is no hit, or has a share below `share`. */
static float least_vector(const blend_scan_t *self, double share) {
    const blend_plan_t *plan = self->plan;
    float least = plan->vector_weight > 0 && isfinite(share)
                      ? float_below(plan->base + plan->range * (share / plan->vector_weight))
                      : -INFINITY;
    return plan->has_min_vector ? MAXIMUM(least, plan->min_vector) : least;
}

/* A row with no vector has the share 0, which may be more than that of the ceiling. */
static double most_share_of(const blend_scan_t *self) {
    double share = blend_vector_share(self->plan, self->plan->ceiling);
    for (size_t i = 0; i < self->span_count; i++) {
        const vectors_t *vectors = &self->vectors[i].vectors;
        if (!vectors->count || !vectors_one_per_row(vectors)) {
            return MAXIMUM(share, 0);
        }
    }
    return share;
}

/* The third pass. */

static void add_contender(collector_t *gatherer, const span_t *span, uint32_t row, float sum,
                          uint64_t match_detail) {
    (void)match_detail;
    blend_scan_t *self = scan_of(gatherer);
    const uint64_t *is_near = self->is_near[span - self->spans];
    if (!is_near || !bitset_test(is_near, row)) {
        list_push(&self->contenders, (contender_t){row, sum});
    }
}

/* Takes as many contenders as the sieve does, and returns the effort. */
static size_t sieve_contenders(blend_scan_t *self) {
    uint32_t rows[SIEVE_ROWS];
    float cutoffs[SIEVE_ROWS];
    size_t count = 0;
    double total = least_total(self);
    float sum_cutoff = least_sum(self);
    for (; self->position < self->contenders.count && count < SIEVE_ROWS; self->position++) {
        contender_t contender = self->contenders.items[self->position];
        rows[count] = contender.row;
        cutoffs[count] = least_vector(self, total - most_without_vector(self, contender.sum));
        count += contender.sum >= sum_cutoff;
    }
    size_t kept = vector_span_sieve(&self->vectors[self->span - self->spans], rows, cutoffs, count);
    offer_rows(self, rows, kept);
    return count * (NODE_EFFORT + self->scorer.similarity.dimensions / 16) +
           kept * row_effort(self);
}

static span_t *score_contenders(blend_scan_t *self) {
    if (self->position == self->contenders.count) {
        self->position = self->contenders.count = 0;
        self->gatherer.score_cutoff = least_sum(self);
        self->span = self->inner->step(self->inner);
        self->pass = self->span ? score_contenders : NULL;
    } else if (is_open(self)) {
        for (size_t effort = 0; effort < STEP_EFFORT && self->position < self->contenders.count;) {
            effort += sieve_contenders(self);
        }
    }
    return self->span;
}

static void start_contenders(blend_scan_t *self) {
    const blend_plan_t *plan = self->plan;
    if (plan->has_min_vector && plan->ceiling < plan->min_vector) {
        self->pass = NULL;
        return;
    }
    self->most_share = most_share_of(self);
    self->gatherer = (collector_t){-INFINITY, collector_plain_cutoff, .offer = add_contender};
    self->inner = score_scan_new(self->sums, (arena_t){0}, true, self->spans, self->span_count,
                                 &self->gatherer);
    self->opened = NULL;
    self->position = 0;
    self->pass = score_contenders;
}

/* The second pass. */

/* Takes a batch of the span's near rows, and returns the effort. */
static size_t offer_near_rows(blend_scan_t *self) {
    const near_row_t *near = &self->nearest.items[self->position];
    size_t most = MINIMUM(self->nearest.count - self->position, (size_t)SCORE_BATCH);
    uint32_t rows[SCORE_BATCH];
    size_t count = 0;
    do {
        rows[count] = near[count].row;
    } while (++count < most && near[count].span == self->span);
    side_scores_t scores[SCORE_BATCH];
    double boosts[SCORE_BATCH];
    side_scorer_score_words(&self->scorer, rows, count, scores, boosts);
    for (size_t i = 0; i < count; i++) {
        scores[i].has_vector = true;
        scores[i].vector = near[i].vector;
        scores[i].match_detail = near[i].match_detail;
        offer_row(self, rows[i], &scores[i], boosts[i]);
    }
    self->position += count;
    return count * row_effort(self);
}

static span_t *next_near_span(const blend_scan_t *self) {
    return self->position < self->nearest.count ? self->nearest.items[self->position].span : NULL;
}

static span_t *score_nearest(blend_scan_t *self) {
    self->span = next_near_span(self);
    if (!self->span) {
        start_contenders(self);
    } else if (is_open(self)) {
        for (size_t effort = 0; effort < STEP_EFFORT && next_near_span(self) == self->span;) {
            effort += offer_near_rows(self);
        }
    }
    return self->span;
}

/* The first pass. */

static void add_near_row(collector_t *gatherer, const span_t *span, uint32_t row, float score,
                         uint64_t match_detail) {
    blend_scan_t *self = scan_of(gatherer);
    size_t index = (size_t)(span - self->spans);
    if (!self->is_near[index]) {
        self->is_near[index] = arena_array(&self->arena, uint64_t, bitset_words(span->end_row));
    }
    if (!bitset_test(self->is_near[index], row)) {
        bitset_set(self->is_near[index], row);
        list_push(&self->nearest,
                  (near_row_t){&self->spans[index], row, score, (uint32_t)match_detail});
    }
}

static int compare_near_rows(const void *left, const void *right) {
    const near_row_t *a = left;
    const near_row_t *b = right;
    return a->span != b->span ? COMPARE(a->span, b->span) : COMPARE(a->row, b->row);
}

static span_t *find_nearest(blend_scan_t *self) {
    span_t *span = self->inner->step(self->inner);
    if (!span) {
        release_inner(self);
        sort_array(self->nearest.items, self->nearest.count, sizeof(near_row_t), compare_near_rows);
        self->pass = score_nearest;
    }
    return span;
}

/* The slow twin. */

static size_t next_admitted(const span_t *span, size_t row) {
    return span->mask && row < span->end_row ? bitset_next(span->mask, row, span->end_row) : row;
}

static span_t *score_every_row(blend_scan_t *self) {
    span_t *span = self->span;
    if (span == self->spans + self->span_count) {
        self->pass = NULL;
        return NULL;
    }
    size_t row = next_admitted(span, MAXIMUM(self->position, span->first_row));
    if (row < span->end_row && !is_open(self)) {
        return span;
    }
    for (size_t effort = 0; effort < STEP_EFFORT && row < span->end_row;) {
        uint32_t rows[SCORE_BATCH];
        size_t count = 0;
        for (; count < SCORE_BATCH && row < span->end_row; row = next_admitted(span, row + 1)) {
            rows[count++] = (uint32_t)row;
        }
        offer_rows(self, rows, count);
        effort += count * row_effort(self);
    }
    self->position = row < span->end_row ? row : 0;
    self->span += row >= span->end_row;
    return span;
}

/* The scan. */

static span_t *step(scan_t *scan) {
    blend_scan_t *self = (blend_scan_t *)scan;
    span_t *span = NULL;
    while (self->pass && !span) {
        span = self->pass(self);
    }
    return span;
}

static void destroy(scan_t *scan) {
    blend_scan_t *self = (blend_scan_t *)scan;
    release_inner(self);
    free(self->nearest.items);
    free(self->contenders.items);
    arena_free(&self->arena);
    free(self);
}

static status_t begin(blend_scan_t *self, const schema_t *schema, const vector_search_t *search,
                      failure_t *err) {
    const source_t *source = self->source;
    TRY(blend_plan_check(self->plan, err));
    TRY(side_scorer_init(&self->scorer, source, schema, &self->arena, err));
    /* Where the words count for nothing, any positive factor is a bound. */
    const blend_plan_t *plan = self->plan;
    self->words_factor =
        plan->best_words > 0 ? MAXIMUM(1 - plan->vector_weight, MARGIN) / plan->best_words : 1;
    TRY(source_tree_of_all(&self->sums, source, true, 1 / self->words_factor, schema, &self->arena,
                           err));
    TRY(vector_spans_open(&self->vectors, search, &self->arena, err));
    self->is_near = arena_array(&self->arena, uint64_t *, self->span_count);
    self->pass = source->prune ? find_nearest : score_every_row;
    if (source->prune) {
        self->gatherer.offer = add_near_row;
        self->inner = pool_scan_new(source->pool, source->pool_count, self->spans, self->span_count,
                                    &self->gatherer);
    }
    return STATUS_OK;
}

status_t blend_scan_new(scan_t **out, const source_t *source, const schema_t *schema,
                        const vector_search_t *search, failure_t *err) {
    blend_scan_t *self = zalloc(sizeof *self);
    *self = (blend_scan_t){.scan = {step, destroy},
                           .source = source,
                           .plan = &source->blend,
                           .collector = search->collector,
                           .spans = search->spans,
                           .span_count = search->span_count,
                           .span = search->spans};
    if (begin(self, schema, search, err)) {
        destroy(&self->scan);
        return failure_code(err);
    }
    *out = &self->scan;
    return STATUS_OK;
}
