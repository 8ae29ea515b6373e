/* A walk of the graph only nominates rows. The exact scan's refiner then ranks them, so every hit
 * has its exact score, and the score cutoff comes from real, distinct rows.
 *
 * The walks of the spans take turns, so that each gains from the cutoff that the others raise. Once
 * a walk's beam is full (the ascent gate), it may stop at the cutoff, but never above its *core*,
 * the best part of its beam. A walk that was held to its quota, and whose beam turns out to be
 * mostly hits, runs again with a wider beam. Where a walk would cost as much as a scan, or cannot
 * fill its beam, the span is scanned.
 *
 * Twins take one place in the beam, or a few kinds of them would fill it and end the walk. The
 * others are nominated along with the first, up to as many as the beam is wide.
 *
 * The quota, the gate and the greediness follow Lucene's pull request 16357. */
#include "core/search/vector/graph_scan.h"

#include <math.h>

#include "core/search/vector/scan.h"
#include "core/search/vector/shared_scan.h"
#include "core/segment/vectors/graph_walk.h"

enum {
    STEP_COMPARISONS = 1024,
    CUTOFF_COMPARISONS = 256, /* in a step, where walks share a score cutoff */
    CUTOFF_LEAST_K = 100,     /* below this the score cutoff saves little, and risks the most */
    CORE_LEAST = 16,
    QUOTA_DEVIATIONS = 16,
    SCOUT_ONE_IN = 16,
    COMPARISONS_A_PLACE = 16, /* roughly, for each place in the beam */
    NODES_A_PLACE = 4,        /* and so many of those enter it for a time */
    WIDENING = 4,
    COARSE_PLACES_A_HIT = 3,
};

typedef enum { WALKING, NOMINATED, TO_SCAN, DONE } walker_state_t;

typedef struct {
    vector_span_t *rows;
    uint64_t admitted; /* how many rows the span's mask admits */
    double share;      /* the span's share of the collection's rows */
    walker_state_t state;
    graph_t graph;
    walk_t walk;
    probe_t probe;     /* the walk's own, which may read only the first part */
    uint64_t reported; /* how many of the walk's comparisons the span's work includes */

    size_t width;
    size_t core_width; /* 0 if the walk ignores the score cutoff */
    beam_t beam;       /* the first node found of each of the best rows */
    beam_t core;
    uint64_t *counted; /* the rows already offered to the beam, if rows have several vectors */
    LIST(scored_node_t) nodes; /* of admitted rows, and in reach of the beam when found */
    uint64_t twins_tie;        /* of the twins that were met last */
    size_t twin_count;         /* of those */
    LIST(uint32_t) held_out;   /* vectors */

    beam_t nominees;        /* the rows that the refiner has yet to take, lowest first */
    vector_range_t current; /* what is left of the row that it is taking */
} walker_t;

typedef struct {
    scan_t scan;
    vector_search_t search;
    arena_t arena;
    scan_member_t member; /* streams nothing, and joins for the scratch space */
    refiner_t refiner;
    walker_t *walkers;
    size_t turn;
    uint32_t ranked; /* how many walkers the refiner has had all the nominees of */
    scan_t *exact;   /* the scout, or the scan of the spans that are not walked; or NULL */
} graph_scan_t;

static void count_twin(walker_t *walker, uint64_t tie) {
    walker->twin_count = tie == walker->twins_tie ? walker->twin_count + 1 : 1;
    walker->twins_tie = tie;
    if (walker->twin_count > walker->width) {
        walker->walk.spent_tie = tie;
    }
}

static void take_node(walker_t *walker, scored_node_t node) {
    uint32_t row = vectors_owner(&walker->rows->vectors, scored_node_vector(node));
    if (row == ROW_NONE ||
        (walker->rows->span->mask && !bitset_test(walker->rows->span->mask, row))) {
        return;
    }
    list_push(&walker->nodes, node);
    if (walker->counted) {
        if (bitset_test(walker->counted, row)) {
            return;
        }
        bitset_set(walker->counted, row);
    }
    if (scored_node_tie(node) == walker->walk.source_tie) {
        count_twin(walker, walker->walk.source_tie);
        return;
    }
    beam_offer(&walker->beam, walker->width, node);
    if (walker->core_width) {
        beam_offer(&walker->core, walker->core_width, node);
    }
}

static double density_of(const walker_t *walker) {
    return (double)walker->admitted / walker->rows->vectors.rows;
}

/* A walk needs 1 / density as many steps to fill its beam from the rows that a mask admits. */
static bool is_narrow(const walker_t *walker, size_t width) {
    return walker->admitted <= width ||
           (walker->rows->span->mask &&
            (double)walker->admitted * density_of(walker) <= COMPARISONS_A_PLACE * (double)width);
}

static void begin_walk(graph_scan_t *self, walker_t *walker, size_t width, double greediness) {
    walker->state = walker->graph.count && !is_narrow(walker, width) ? WALKING : TO_SCAN;
    if (walker->state == TO_SCAN) {
        return;
    }
    size_t core_width = MAXIMUM((size_t)((1 - greediness) * (double)width), (size_t)CORE_LEAST);
    walker->width = width;
    walker->current = (vector_range_t){0};
    /* Reading only the first part halves the cost of a step, and a wide beam absorbs the errors. */
    uint32_t k = self->search.walk.k;
    bool is_coarse = k < CUTOFF_LEAST_K && width >= (size_t)COARSE_PLACES_A_HIT * k;
    walker->probe.part_count = is_coarse ? 1 : walker->rows->probe->part_count;
    walker->core_width = core_width < width ? core_width : 0;
    walker->beam.count = walker->core.count = walker->nodes.count = walker->twin_count = 0;
    list_reserve(&walker->beam, width);
    list_reserve(&walker->nodes, NODES_A_PLACE * width);
    if (!vectors_one_per_row(&walker->rows->vectors)) {
        walker->counted =
            arena_array(&self->arena, uint64_t, bitset_words(walker->rows->vectors.rows));
    }
    take_node(walker, walk_enter(&walker->walk, 0));
}

static scored_node_t cutoff_as_node(const graph_scan_t *self, const walker_t *walker) {
    return scored_node_of(
        probe_threshold(walker->rows->probe, self->search.collector->score_cutoff), 0);
}

static void drop_nodes_out_of_reach(walker_t *walker) {
    scored_node_t reach = beam_cutoff(&walker->beam, walker->width);
    size_t kept = 0;
    for (size_t i = 0; i < walker->nodes.count; i++) {
        walker->nodes.items[kept] = walker->nodes.items[i];
        kept += walker->nodes.items[i] >= reach;
    }
    walker->nodes.count = kept;
}

/* After a walk on the first part alone, estimates its nodes again from all parts. */
static void refine_nodes(walker_t *walker) {
    const probe_t *probe = walker->rows->probe;
    scored_node_t *nodes = walker->nodes.items;
    for (size_t first = 0, count;
         probe->part_count > walker->probe.part_count && first < walker->nodes.count;
         first += count) {
        uint32_t vectors[MOST_ESTIMATES];
        float estimates[MOST_ESTIMATES];
        count = MINIMUM(walker->nodes.count - first, (size_t)MOST_ESTIMATES);
        for (size_t i = 0; i < count; i++) {
            vectors[i] = scored_node_vector(nodes[first + i]);
        }
        if (!graph_fetch_codes(&walker->graph, probe->part_count, vectors, count)) {
            return;
        }
        graph_estimate(&walker->graph, probe, vectors, count, estimates);
        for (size_t i = 0; i < count; i++) {
            nodes[first + i] = scored_node_of(estimates[i], vectors[i]);
        }
    }
}

/* Scores the walk's best nodes exactly, since that is what raises the cutoff that the walks share:
 * as many as its share of the hits would be, and a few more. */
static void offer_best(graph_scan_t *self, walker_t *walker) {
    double mean = self->search.walk.k * walker->share;
    size_t most = (size_t)(mean + sqrt(mean * (1 - walker->share))) + 1;
    beam_t best = {0};
    scored_node_t cutoff = cutoff_as_node(self, walker);
    for (size_t i = 0; i < walker->nodes.count; i++) {
        if (walker->nodes.items[i] >= cutoff) {
            beam_offer(&best, most, walker->nodes.items[i]);
        }
    }
    uint32_t *vectors = zalloc_array(best.count + 1, sizeof *vectors);
    size_t count = 0;
    for (size_t i = 0; i < best.count; i++) {
        vectors[count] = scored_node_vector(best.items[i]);
        count += !bitset_test(walker->rows->offered,
                              vectors_owner(&walker->rows->vectors, vectors[count]));
    }
    for (size_t i = 0; i < count; i++) {
        vector_span_prefetch(walker->rows, vectors, count, i);
        vector_span_offer(walker->rows, vectors[i], &self->refiner.similarity,
                          self->search.collector);
    }
    free(vectors);
    free(best.items);
}

static void nominate(walker_t *walker) {
    list_reserve(&walker->nominees, walker->nodes.count);
    for (size_t i = 0; i < walker->nodes.count; i++) {
        uint32_t vector = scored_node_vector(walker->nodes.items[i]);
        beam_push(&walker->nominees, vectors_owner(&walker->rows->vectors, vector));
    }
    walker->state = NOMINATED;
}

/* Lists the next vectors of the nominees, ascending, and returns how many. */
static size_t list_nominees(walker_t *walker, uint32_t vectors[BLOCK_VECTORS]) {
    beam_t *rows = &walker->nominees;
    vector_range_t *current = &walker->current;
    size_t count = 0;
    while (count < BLOCK_VECTORS && (current->first < current->end || rows->count)) {
        if (current->first < current->end) {
            vectors[count++] = current->first++;
            continue;
        }
        uint32_t row = (uint32_t)beam_pop(rows);
        vector_range_t next = vectors_of_rows(&walker->rows->vectors, row, row + 1);
        /* This skips a row that came twice, and whatever a crafted file has out of order. */
        *current = next.first >= current->end ? next : *current;
    }
    return count;
}

/* A step of ranking the nominees of all walks; NULL if none is left. */
static span_t *rank_nominees(graph_scan_t *self) {
    shortlist_t list = SHORTLIST_IN(self->refiner.scratch->streamed[0], 0);
    for (; self->ranked < self->search.span_count; self->ranked++) {
        walker_t *walker = &self->walkers[self->ranked];
        list.count = list_nominees(walker, list.vectors);
        if (list.count == 0) {
            continue;
        }
        if (walker->graph.leads.size) {
            vector_span_count_bytes(walker->rows, 0, list.count);
            graph_sift_leads(&walker->graph, walker->rows->probe, &list);
            refiner_take(&self->refiner, self->ranked, &list, 1, false);
        } else {
            refiner_take_unread(&self->refiner, self->ranked, &list);
        }
        return walker->rows->span;
    }
    return refiner_finish(&self->refiner);
}

static void walk_on(graph_scan_t *self, walker_t *walker) {
    walk_t *walk = &walker->walk;
    scored_node_t cutoff = walker->core_width ? cutoff_as_node(self, walker) : 0;
    uint64_t end = walk->compared + (walker->core_width ? CUTOFF_COMPARISONS : STEP_COMPARISONS);
    bool goes_on = true;
    while (goes_on && walk->compared < end) {
        scored_node_t reach = beam_cutoff(&walker->beam, walker->width);
        if (reach && walker->core_width) {
            reach = MAXIMUM(reach, MINIMUM(cutoff, beam_cutoff(&walker->core, walker->core_width)));
        }
        scored_node_t found[GRAPH_LINKS];
        size_t count = 0;
        goes_on = walk_advance(walk, reach, found, &count);
        for (size_t i = 0; i < count; i++) {
            take_node(walker, found[i]);
        }
    }
    walker->rows->span->work.compared += walk->compared - walker->reported;
    walker->reported = walk->compared;
    bool is_full = walker->beam.count == walker->width;
    bool is_too_costly = walker->rows->span->mask &&
                         (double)walk->compared > density_of(walker) * walker->graph.count;
    if (is_too_costly || (!goes_on && !is_full)) {
        walker->state = TO_SCAN;
    } else if (!goes_on || (is_full && walker->core_width)) {
        drop_nodes_out_of_reach(walker);
        if (walker->core_width) {
            offer_best(self, walker);
        }
    }
    if (!goes_on && walker->state == WALKING) {
        nominate(walker);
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

/* Starts the exact scan of the spans that wait for it; or with `scouts`, of the first rows of the
 * spans that are still walking. NULL if there are no such spans. */
static scan_t *start_exact(graph_scan_t *self, bool scouts) {
    arena_t arena = {0};
    vector_span_t *spans = arena_array(&arena, vector_span_t, self->search.span_count);
    size_t count = 0;
    for (size_t i = 0; i < self->search.span_count; i++) {
        walker_t *walker = &self->walkers[i];
        if (walker->state == (scouts ? WALKING : TO_SCAN)) {
            walker->state = scouts ? WALKING : DONE;
            spans[count] = *walker->rows;
            spans[count++].unlisted.end /= scouts ? SCOUT_ONE_IN : 1;
        }
    }
    if (count == 0) {
        arena_free(&arena);
        return NULL;
    }
    return flat_scan_new(&self->search, spans, count, arena);
}

/* Whether over three quarters of a walk's beam are hits, so that more may lie beyond. */
static bool is_saturated(const graph_scan_t *self, walker_t *walker) {
    refine_nodes(walker);
    scored_node_t cutoff = cutoff_as_node(self, walker);
    size_t hits = 0;
    for (size_t i = 0; i < walker->nodes.count; i++) {
        hits += walker->nodes.items[i] >= cutoff;
    }
    return 4 * hits > 3 * walker->width;
}

/* Runs after the nominees are ranked. With no score cutoff, there are not yet k hits. Returns
 * whether any span is searched again. */
static bool widen_saturated(graph_scan_t *self) {
    bool any = false;
    bool has_cutoff = self->search.collector->score_cutoff > -INFINITY;
    for (size_t i = 0; i < self->search.span_count; i++) {
        walker_t *walker = &self->walkers[i];
        size_t wider = has_cutoff
                           ? MINIMUM(WIDENING * walker->width, (size_t)self->search.walk.width)
                           : WIDENING * walker->width;
        bool goes_again =
            walker->state == NOMINATED && wider > walker->width && is_saturated(self, walker);
        walker->state = DONE;
        if (goes_again) {
            begin_walk(self, walker, wider, 0);
            any = true;
        }
    }
    self->ranked = 0;
    return any;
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
        }
        walker_t *walker = next_to_walk(self);
        if (walker) {
            walk_on(self, walker);
            return walker->rows->span;
        }
        span_t *span = rank_nominees(self);
        if (span) {
            return span;
        }
        self->exact = start_exact(self, false);
        if (!self->exact && !widen_saturated(self)) {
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
        free(walker->nodes.items);
        free(walker->nominees.items);
        free(walker->held_out.items);
    }
    refiner_free(&self->refiner);
    shared_scan_leave(self->search.shared_scan, &self->member);
    arena_free(&self->arena);
    free(self);
}

/* A bound, rarely exceeded, on how many of the best `width` rows fall in a random share of all. */
static size_t quota_of(uint32_t width, double share) {
    double mean = width * share;
    return (size_t)MINIMUM(MAXIMUM(mean + QUOTA_DEVIATIONS * sqrt(mean * (1 - share)), 1), width);
}

static void exclude_held_out(const graph_scan_t *self, walker_t *walker) {
    for (size_t i = 0; i < self->search.held_out_count; i++) {
        held_out_t held = self->search.held_out[i];
        if (held.span != walker->rows->span) {
            continue;
        }
        vector_range_t range = vectors_of_rows(&walker->rows->vectors, held.row, held.row + 1);
        for (uint32_t vector = range.first; vector < range.end; vector++) {
            list_push(&walker->held_out, vector);
        }
    }
    walker->walk.excluded = walker->held_out.items;
    walker->walk.excluded_count = walker->held_out.count;
}

static void open_walker(graph_scan_t *self, walker_t *walker, vector_span_t *rows) {
    const walk_plan_t *plan = &self->search.walk;
    const span_t *span = rows->span;
    uint32_t count = rows->vectors.rows;
    *walker = (walker_t){.rows = rows,
                         .admitted = span->mask ? 0 : count,
                         .share = (double)count / (double)MAXIMUM(plan->rows, count + 0ULL)};
    if (!rows->probe || !rows->offered || span->first_row || span->end_row != count) {
        walker->state = TO_SCAN;
        return;
    }
    for (size_t i = 0; span->mask && i < bitset_words(count); i++) {
        walker->admitted += (uint64_t)__builtin_popcountll(span->mask[i]);
    }
    walker->graph = graph_open(&walker->rows->vectors, &walker->rows->codes);
    walker->walk = (walk_t){.graph = &walker->graph, .probe = &walker->probe};
    walker->probe = *rows->probe;
    exclude_held_out(self, walker);
    bool shares_cutoff = plan->k >= CUTOFF_LEAST_K && walker->share < 1;
    begin_walk(self, walker, plan->quota ? quota_of(plan->width, walker->share) : plan->width,
               shares_cutoff ? plan->greediness : 0);
}

scan_t *graph_scan_new(const vector_search_t *search, vector_span_t *spans, arena_t arena) {
    graph_scan_t *self = zalloc(sizeof *self);
    *self = (graph_scan_t){.scan = {step, destroy}, .search = *search, .arena = arena};
    shared_scan_join(search->shared_scan, &self->member);
    self->refiner = refiner_of(search, spans, search->shared_scan->scratch);
    self->walkers = arena_array(&self->arena, walker_t, search->span_count);
    for (size_t i = 0; i < search->span_count; i++) {
        open_walker(self, &self->walkers[i], &spans[i]);
    }
    self->exact = search->walk.scout ? start_exact(self, true) : NULL;
    return &self->scan;
}
