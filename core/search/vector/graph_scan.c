/* A walk only nominates rows. The exact scan then ranks them, so every hit has its exact score, and
 * the score cutoff comes from real, distinct rows.
 *
 * The walks of a run take turns, so that each gains from the score cutoff that the others raise.
 * Once a walk's beam is full (the ascent gate), it may stop at the score cutoff, but never above
 * its core, the best part of its beam. A walk that was held to its quota and turns out to be rich
 * goes again, wider. Where a walk would cost as much as a scan, or cannot fill its beam, the span
 * is scanned.
 *
 * The quota, the gate and the greediness follow the shared score cutoff of Lucene's pull request
 * 16357. */
#include "core/search/vector/graph_scan.h"

#include <math.h>

#include "core/search/vector/scan.h"
#include "core/segment/vectors/graph.h"

enum {
    STEP_COMPARISONS = 1024,
    CUTOFF_COMPARISONS = 256, /* of a step, where walks share a score cutoff */
    CUTOFF_LEAST_K = 100,     /* below this the score cutoff saves little, and risks the most */
    CORE_LEAST = 16,
    QUOTA_DEVIATIONS = 16,
    SCOUT_ONE_IN = 16,
    COMPARISONS_A_PLACE = 16, /* about, for each place in the beam */
    WIDENING = 4,
    COARSE_PLACES_A_HIT = 3,
};

typedef enum { WALKING, NOMINATED, TO_SCAN, DONE } state_t;

typedef struct {
    vector_span_t rows;
    const uint64_t *mask; /* the span's own, which gives way to the nominees */
    uint64_t admitted;    /* rows */
    double share;         /* of the collection */
    state_t state;
    graph_t graph;
    walk_t walk;
    probe_t probe;     /* the walk's, which may read the first part alone */
    uint64_t reported; /* of its comparisons */
    uint64_t compared; /* by the span, before its nominees were read again */

    size_t width;
    size_t core_width; /* 0 if it heeds no score cutoff */
    beam_t beam;       /* the first lead of each of the best rows */
    beam_t core;
    uint64_t *counted; /* the rows that have had a place there, if one can have several vectors */
    LIST(scored_node_t)
    leads; /* of admitted rows, that were in reach of the beam when they were found */
} walker_t;

typedef struct {
    scan_t scan;
    vector_search_t search;
    arena_t arena;
    scorer_t scorer;
    walker_t *walkers;
    size_t turn;
    scan_t *exact; /* the scout, or the scan of the nominees; NULL between them */
} graph_scan_t;

static void take_lead(walker_t *walker, scored_node_t lead) {
    uint32_t row = vectors_owner(&walker->rows.vectors, scored_node_vector(lead));
    if (row == ROW_NONE || (walker->mask && !bitset_test(walker->mask, row))) {
        return;
    }
    list_push(&walker->leads, lead);
    if (walker->counted) {
        if (bitset_test(walker->counted, row)) {
            return;
        }
        bitset_set(walker->counted, row);
    }
    beam_offer(&walker->beam, walker->width, lead);
    if (walker->core_width) {
        beam_offer(&walker->core, walker->core_width, lead);
    }
}

static double density_of(const walker_t *walker) {
    return (double)walker->admitted / walker->rows.vectors.rows;
}

/* A walk needs 1 / density as many steps to fill its beam from the rows that a mask admits. */
static bool is_narrow(const walker_t *walker, size_t width) {
    return walker->admitted <= width ||
           (walker->mask &&
            (double)walker->admitted * density_of(walker) <= COMPARISONS_A_PLACE * (double)width);
}

static void begin_walk(graph_scan_t *self, walker_t *walker, size_t width, double greediness) {
    walker->state = walker->graph.count && !is_narrow(walker, width) ? WALKING : TO_SCAN;
    if (walker->state == TO_SCAN) {
        return;
    }
    size_t core_width = MAXIMUM((size_t)((1 - greediness) * (double)width), (size_t)CORE_LEAST);
    walker->width = width;
    /* The first part halves the cost of a step, and a beam with room to spare forgives its errors.
     */
    uint32_t k = self->search.walk.k;
    bool is_coarse = k < CUTOFF_LEAST_K && width >= (size_t)COARSE_PLACES_A_HIT * k;
    walker->probe.part_count = is_coarse ? 1 : walker->rows.probe->part_count;
    walker->core_width = core_width < width ? core_width : 0;
    walker->beam.count = walker->core.count = walker->leads.count = 0;
    if (!vectors_one_per_row(&walker->rows.vectors)) {
        walker->counted =
            arena_array(&self->arena, uint64_t, bitset_words(walker->rows.vectors.rows));
    }
    take_lead(walker, walk_enter(&walker->walk, 0));
}

static scored_node_t score_cutoff_as_lead(const graph_scan_t *self, const walker_t *walker) {
    return scored_node_of(probe_threshold(walker->rows.probe, self->search.collector->score_cutoff),
                          0);
}

static void drop_leads_out_of_reach(walker_t *walker) {
    scored_node_t row_cutoff = beam_cutoff(&walker->beam, walker->width);
    size_t kept = 0;
    for (size_t i = 0; i < walker->leads.count; i++) {
        walker->leads.items[kept] = walker->leads.items[i];
        kept += walker->leads.items[i] >= row_cutoff;
    }
    walker->leads.count = kept;
}

/* Gives the leads of a coarse walk their estimates from all parts. */
static void refine_leads(walker_t *walker) {
    const probe_t *probe = walker->rows.probe;
    scored_node_t *leads = walker->leads.items;
    for (size_t first = 0, count;
         probe->part_count > walker->probe.part_count && first < walker->leads.count;
         first += count) {
        uint32_t vectors[MOST_ESTIMATES];
        float estimates[MOST_ESTIMATES];
        count = MINIMUM(walker->leads.count - first, (size_t)MOST_ESTIMATES);
        for (size_t i = 0; i < count; i++) {
            vectors[i] = scored_node_vector(leads[first + i]);
        }
        if (!graph_estimate(&walker->graph, probe, vectors, count, estimates)) {
            return;
        }
        for (size_t i = 0; i < count; i++) {
            leads[first + i] = scored_node_of(estimates[i], vectors[i]);
        }
    }
}

/* Scores as many of its best leads as the walk can expect to have among the hits, and a few more,
 * since that is what raises the score cutoff. */
static void offer_best(graph_scan_t *self, walker_t *walker) {
    double mean = self->search.walk.k * walker->share;
    size_t most = (size_t)(mean + sqrt(mean * (1 - walker->share))) + 1;
    beam_t best = {0};
    scored_node_t score_cutoff = score_cutoff_as_lead(self, walker);
    for (size_t i = 0; i < walker->leads.count; i++) {
        if (walker->leads.items[i] >= score_cutoff) {
            beam_offer(&best, most, walker->leads.items[i]);
        }
    }
    uint32_t *vectors = zalloc_array(best.count + 1, sizeof *vectors);
    size_t count = 0;
    for (size_t i = 0; i < best.count; i++) {
        vectors[count] = scored_node_vector(best.items[i]);
        count += !bitset_test(walker->rows.offered,
                              vectors_owner(&walker->rows.vectors, vectors[count]));
    }
    for (size_t i = 0; i < count; i++) {
        vector_span_prefetch(&walker->rows, vectors, count, i);
        vector_span_offer(&walker->rows, vectors[i], &self->scorer, self->search.collector);
    }
    free(vectors);
    free(best.items);
}

static void nominate(graph_scan_t *self, walker_t *walker) {
    uint64_t *nominees =
        arena_array(&self->arena, uint64_t, bitset_words(walker->rows.vectors.rows));
    for (size_t i = 0; i < walker->leads.count; i++) {
        bitset_set(nominees, vectors_owner(&walker->rows.vectors,
                                           scored_node_vector(walker->leads.items[i])));
    }
    walker->rows.span->mask = nominees;
    walker->compared = walker->rows.span->work.compared;
    walker->state = NOMINATED;
}

static void walk_on(graph_scan_t *self, walker_t *walker) {
    walk_t *walk = &walker->walk;
    scored_node_t score_cutoff = walker->core_width ? score_cutoff_as_lead(self, walker) : 0;
    uint64_t end = walk->compared + (walker->core_width ? CUTOFF_COMPARISONS : STEP_COMPARISONS);
    bool goes_on = true;
    while (goes_on && walk->compared < end) {
        scored_node_t row_cutoff = beam_cutoff(&walker->beam, walker->width);
        if (row_cutoff && walker->core_width) {
            row_cutoff = MAXIMUM(
                row_cutoff, MINIMUM(score_cutoff, beam_cutoff(&walker->core, walker->core_width)));
        }
        scored_node_t found[GRAPH_LINKS];
        size_t count = 0;
        goes_on = walk_advance(walk, row_cutoff, found, &count);
        for (size_t i = 0; i < count; i++) {
            take_lead(walker, found[i]);
        }
    }
    walker->rows.span->work.compared += walk->compared - walker->reported;
    walker->reported = walk->compared;
    bool is_full = walker->beam.count == walker->width;
    bool is_lost =
        walker->mask && (double)walk->compared > density_of(walker) * walker->graph.count;
    if (is_lost || (!goes_on && !is_full)) {
        walker->state = TO_SCAN;
    } else if (!goes_on || (is_full && walker->core_width)) {
        drop_leads_out_of_reach(walker);
        refine_leads(walker);
        offer_best(self, walker);
    }
    if (!goes_on && walker->state == WALKING) {
        nominate(self, walker);
    }
}

static walker_t *next_to_walk(graph_scan_t *self) {
    for (size_t tried = 0; tried < self->search.span_count; tried++) {
        walker_t *walker = &self->walkers[self->turn++ % self->search.span_count];
        if (walker->state == WALKING) {
            return walker;
        }
    }
    return NULL;
}

/* The exact scan of the spans that wait for it, or with `scouts`, of the first rows of the others.
 * NULL if there are none. */
static scan_t *start_exact(graph_scan_t *self, bool scouts) {
    arena_t arena = {0};
    vector_span_t *spans = arena_array(&arena, vector_span_t, self->search.span_count);
    size_t count = 0;
    for (size_t i = 0; i < self->search.span_count; i++) {
        walker_t *walker = &self->walkers[i];
        if (walker->state != DONE && scouts == (walker->state == WALKING)) {
            spans[count] = walker->rows;
            spans[count++].unlisted.end /= scouts ? SCOUT_ONE_IN : 1;
        }
    }
    if (count == 0) {
        arena_free(&arena);
        return NULL;
    }
    return flat_scan_new(&self->search, spans, count, arena);
}

/* Whether over three quarters of its beam are hits, so that more may lie beyond. */
static bool is_rich(const graph_scan_t *self, const walker_t *walker) {
    scored_node_t score_cutoff = score_cutoff_as_lead(self, walker);
    size_t hits = 0;
    for (size_t i = 0; i < walker->leads.count; i++) {
        hits += walker->leads.items[i] >= score_cutoff;
    }
    return 4 * hits > 3 * walker->width;
}

/* After the nominees are ranked. With no score cutoff, the list is not full. */
static void widen_the_rich(graph_scan_t *self) {
    bool has_score_cutoff = self->search.collector->score_cutoff > -INFINITY;
    for (size_t i = 0; i < self->search.span_count; i++) {
        walker_t *walker = &self->walkers[i];
        size_t wider = has_score_cutoff
                           ? MINIMUM(WIDENING * walker->width, (size_t)self->search.walk.width)
                           : WIDENING * walker->width;
        bool goes_again =
            walker->state == NOMINATED && wider > walker->width && is_rich(self, walker);
        if (walker->state == NOMINATED) {
            walker->rows.span->work.compared = walker->compared;
            walker->rows.span->mask = walker->mask;
        }
        walker->state = DONE;
        if (goes_again) {
            begin_walk(self, walker, wider, 0);
        }
    }
}

static span_t *step(scan_t *scan) {
    graph_scan_t *self = (graph_scan_t *)scan;
    for (;;) {
        if (self->exact) {
            span_t *span = self->exact->step(self->exact);
            if (span) {
                return span;
            }
            self->exact->destroy(self->exact);
            self->exact = NULL;
            if (self->turn) { /* and so it was not the scout */
                widen_the_rich(self);
            }
        }
        walker_t *walker = next_to_walk(self);
        if (walker) {
            walk_on(self, walker);

            return walker->rows.span;
        }
        self->exact = start_exact(self, false);
        if (!self->exact) {
            return NULL;
        }
    }
}

static void destroy(scan_t *scan) {
    graph_scan_t *self = (graph_scan_t *)scan;
    if (self->exact) {
        self->exact->destroy(self->exact);
    }
    for (size_t i = 0; i < self->search.span_count; i++) {
        walker_t *walker = &self->walkers[i];
        walk_free(&walker->walk);
        free(walker->beam.items);
        free(walker->core.items);
        free(walker->leads.items);
    }
    arena_free(&self->arena);
    free(self);
}

/* How many of the best `width` a random share of the rows has at most, but for a rare chance. */
static size_t quota_of(uint32_t width, double share) {
    double mean = width * share;
    return (size_t)MINIMUM(MAXIMUM(mean + QUOTA_DEVIATIONS * sqrt(mean * (1 - share)), 1), width);
}

static void open_walker(graph_scan_t *self, walker_t *walker, const vector_span_t *rows) {
    const walk_plan_t *plan = &self->search.walk;
    const span_t *span = rows->span;
    uint32_t count = rows->vectors.rows;
    *walker = (walker_t){.rows = *rows,
                         .mask = span->mask,
                         .admitted = span->mask ? 0 : count,
                         .share = (double)count / (double)MAXIMUM(plan->rows, count + 0ULL)};
    if (!rows->probe || !rows->offered || span->first_row || span->end_row != count) {
        walker->state = TO_SCAN;
        return;
    }
    for (size_t i = 0; span->mask && i < bitset_words(count); i++) {
        walker->admitted += (uint64_t)__builtin_popcountll(span->mask[i]);
    }
    walker->graph = graph_open(&walker->rows.vectors, &walker->rows.codes);
    walker->walk = (walk_t){.graph = &walker->graph, .probe = &walker->probe};
    walker->probe = *rows->probe;
    if (span == self->search.held_out_span) {
        uint32_t row = self->search.held_out_row;
        walker->walk.excluded = vectors_of_rows(&rows->vectors, row, row + 1);
    }
    bool shares_score_cutoff = plan->k >= CUTOFF_LEAST_K && walker->share < 1;
    begin_walk(self, walker, plan->quota ? quota_of(plan->width, walker->share) : plan->width,
               shares_score_cutoff ? plan->greediness : 0);
}

scan_t *graph_scan_new(const vector_search_t *search, const vector_span_t *spans, arena_t arena) {
    graph_scan_t *self = zalloc(sizeof *self);
    const field_t *field = search->field;
    *self = (graph_scan_t){.scan = {step, destroy},
                           .search = *search,
                           .arena = arena,
                           .scorer = scorer_of(search->query, field->dimensions, field->metric)};
    self->walkers = arena_array(&self->arena, walker_t, search->span_count);
    for (size_t i = 0; i < search->span_count; i++) {
        open_walker(self, &self->walkers[i], &spans[i]);
    }
    self->exact = search->walk.scout ? start_exact(self, true) : NULL;
    return &self->scan;
}
