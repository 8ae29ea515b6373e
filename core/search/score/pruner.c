/* MaxScore (Turtle and Flood), a term at a time, on bounds of one byte.
 *
 * The leaves are ordered by their bound for each posting. A row that can win has one of the first
 * few, the *essential* leaves, since the bounds of the rest cannot reach the cutoff. It also has a
 * leaf of the tree's cover. Each window gets its candidates in the cheaper of two ways:
 *  - by sums, for many postings. Leaves add their bounds to a byte for each row, which takes a few
 *    cycles a posting, or for a bitmap a few cycles in 32 rows. One pass then finds the rows whose
 *    sum is high enough. Further leaves are added for as long as that is cheaper than probing them;
 *  - by lists, for few. The essential leaves, or the cover, list their rows, and those are merged.
 * The remaining leaves are then probed for the candidates' bounds, one leaf at a time, and after
 * each the candidates that can no longer reach the cutoff are dropped.
 *
 * A dense leaf, such as a boost, has a bound for most rows. Sums add it before all others, so that
 * its bound leaves as few leaves essential as if it were not there. For lists it comes last, so
 * that it is seldom essential, but is probed first, since it drops the most candidates. */
#include "core/search/score/pruner.h"

#include <math.h>

#include "core/kernels/dispatch.h"
#include "core/search/score/costs.h"
#include "core/search/score/matcher.h"

enum { NEGLIGIBLE_UNITS = 4 };

/* A leaf that may have a row in the window. It starts with its node, for compare_leaves. */
typedef struct {
    const score_node_t *node;
    scorer_t *scorer;
    int bound;
    int rest; /* the bounds of the leaves after it */
} pruner_leaf_t;

struct pruner {
    const score_tree_t *tree;
    const kernels_t *kernels;
    bool matches_a_union;
    LIST(const score_node_t *) order; /* the leaves that can add to a score */
    LIST(pruner_leaf_t) leaves;       /* those in the window, in that order */
    LIST(pruner_leaf_t) cover_first;  /* the same, in the order for a search by the cover */
    LIST(pruner_leaf_t) dense_first;  /* the same, in the order for sums */

    const window_t *window;
    const span_t *span;
    extent_t extent;
    int needed;
    double cost;

    bounded_rows_t candidates;
    bounded_rows_t found; /* scratch space, as are the rest */
    bounded_rows_t merged;
    matcher_t matcher;
    LIST(uint8_t) sums;
    LIST(uint64_t) admitted;
    LIST(uint64_t) reaching;
};

/* Whether a group matches wherever one union does: itself, or its only child that is no `should`.
 */
static bool matches_a_union(score_node_t *group) {
    size_t deciding = 0;
    bool is_union = false;
    FOR_EACH_CHILD_NODE(child, group) {
        deciding += child->occur != OCCUR_SHOULD;
        is_union |= child->occur == OCCUR_MUST && child->is_union;
    }
    return group->is_union || (is_union && deciding == 1);
}

pruner_t *pruner_new(const score_tree_t *tree) {
    pruner_t *self = zalloc(sizeof *self);
    self->tree = self->matcher.tree = tree;
    self->kernels = kernels_current();
    self->matches_a_union = matches_a_union(tree->nodes);
    for (const score_node_t *node = tree->nodes; node < tree->nodes + tree->count; node++) {
        if (node->scorer && !node->is_excluded) {
            list_push(&self->order, node);
        }
    }
    return self;
}

void pruner_destroy(pruner_t **pruner) {
    pruner_t *self = *pruner;
    if (self) {
        free(self->order.items);
        free(self->leaves.items);
        free(self->cover_first.items);
        free(self->dense_first.items);
        bounded_rows_free(&self->candidates);
        bounded_rows_free(&self->found);
        bounded_rows_free(&self->merged);
        matcher_free(&self->matcher);
        free(self->sums.items);
        free(self->admitted.items);
        free(self->reaching.items);
        free(self);
        *pruner = NULL;
    }
}

/* Ordering the leaves. */

static int compare_leaves(const void *a, const void *b) {
    const score_node_t *nodes[] = {*(const score_node_t *const *)a,
                                   *(const score_node_t *const *)b};
    const scorer_t *first = nodes[0]->scorer;
    const scorer_t *second = nodes[1]->scorer;
    if (first->is_dense != second->is_dense) {
        return COMPARE(first->is_dense, second->is_dense);
    }
    int order =
        COMPARE(second->most / (second->matches + 1.0), first->most / (first->matches + 1.0));
    return order ? order : COMPARE(nodes[0], nodes[1]);
}

void pruner_begin(pruner_t *pruner) {
    sort_array(pruner->order.items, pruner->order.count, sizeof *pruner->order.items,
               compare_leaves);
}

double pruner_enter(pruner_t *pruner, const window_t *window) {
    double most = 0;
    pruner->leaves.count = 0;
    for (size_t i = 0; i < pruner->order.count; i++) {
        const score_node_t *node = pruner->order.items[i];
        if (node->next_row < window->end_row) {
            list_push(&pruner->leaves, (pruner_leaf_t){.node = node, .scorer = node->scorer});
            most += node->scorer->most;
        }
    }
    return most;
}

static void sum_rests(pruner_leaf_t *leaves, size_t count) {
    for (int rest = 0; count--; rest += leaves[count].bound) {
        leaves[count].rest = rest;
    }
}

/* How many leaves, from the first, are essential. There must be a cutoff. */
static size_t count_essential(const pruner_t *self, const pruner_leaf_t *leaves) {
    size_t count = 0;
    while (count < self->leaves.count && leaves[count].bound + leaves[count].rest >= self->needed) {
        count++;
    }
    return count;
}

/* Orders the leaves with the cover first, and then the required ones, which drop the most
 * candidates. Returns how many the cover has. */
static size_t order_cover_first(pruner_t *self) {
    size_t cover_count = 0;
    self->cover_first.count = 0;
    for (int stage = 0; stage < 3; stage++) {
        for (size_t i = 0; i < self->leaves.count; i++) {
            const score_node_t *node = self->leaves.items[i].node;
            if (stage == (node->covers ? 0 : node->is_required ? 1 : 2)) {
                list_push(&self->cover_first, self->leaves.items[i]);
                cover_count += node->covers;
            }
        }
    }
    sum_rests(self->cover_first.items, self->cover_first.count);
    return cover_count;
}

/* A bound of a few units is not worth a pass over the window. */
static bool is_added_first(const pruner_leaf_t *leaf) {
    return leaf->scorer->is_dense && leaf->bound > NEGLIGIBLE_UNITS;
}

static const pruner_leaf_t *order_dense_first(pruner_t *self) {
    size_t count = self->leaves.count;
    if (!count || !self->leaves.items[count - 1].scorer->is_dense) {
        return self->leaves.items;
    }
    self->dense_first.count = 0;
    for (int stage = 0; stage < 2; stage++) {
        for (size_t i = 0; i < count; i++) {
            if (is_added_first(&self->leaves.items[i]) == (stage == 0)) {
                list_push(&self->dense_first, self->leaves.items[i]);
            }
        }
    }
    sum_rests(self->dense_first.items, count);
    return self->dense_first.items;
}

/* Probing. */

static void probe(pruner_t *self, const pruner_leaf_t *leaf) {
    bounded_rows_t *candidates = &self->candidates;
    size_t count = candidates->count;
    if (!count || !(self->needed || leaf->node->is_required)) {
        return;
    }
    self->found.count = 0;
    bounded_rows_reserve(&self->found, count);
    const uint8_t *bounds = self->found.bounds;
    leaf->scorer->kind->probe_bounds(leaf->scorer, self->window, candidates->rows, count,
                                     self->found.bounds);
    self->cost += cost_to_probe(leaf->scorer, self->extent, (double)count);

    uint32_t *rows = candidates->rows;
    uint8_t *sums = candidates->bounds;
    int least_sum = self->needed - leaf->rest;
    int least_bound = leaf->node->is_required;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint8_t sum = byte_sum(sums[i], bounds[i]);
        bool stays = (sum >= least_sum) & (bounds[i] >= least_bound);
        rows[kept] = rows[i];
        sums[kept] = sum;
        kept += stays;
    }
    candidates->count = kept;
}

/* Probes the leaves from `first` on. */
static void probe_rest(pruner_t *self, const pruner_leaf_t *leaves, size_t first) {
    size_t count = self->leaves.count;
    int rest = first < count ? leaves[first].bound + leaves[first].rest : 0;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = first; i < count; i++) {
            pruner_leaf_t leaf = leaves[i];
            if (is_added_first(&leaf) == (pass == 0)) {
                leaf.rest = rest -= leaf.bound;
                probe(self, &leaf);
            }
        }
    }
}

/* Candidates by lists. */

/* The least bound with which a row can win if this is the first leaf that it has. */
static int least_bound_of(const pruner_t *self, const pruner_leaf_t *leaf) {
    return MAXIMUM(self->needed - leaf->rest, 1);
}

/* About how many of a leaf's rows reach that. Most bounds are near half the greatest. */
static double expected_rows(const pruner_t *self, const pruner_leaf_t *leaf) {
    double share = (leaf->bound + 1 - least_bound_of(self, leaf)) / (0.6 * leaf->bound);
    share = MINIMUM(MAXIMUM(share, 0), 1);
    return leaf->scorer->matches * self->extent.share * share * share * share;
}

/* With the first `listed` leaves listed, and up to the probe of the leaf after them. */
static double cost_by_lists(const pruner_t *self, const pruner_leaf_t *leaves, size_t listed) {
    double cost = 0;
    double rows = 0;
    for (size_t i = 0; i < self->leaves.count && i <= listed; i++) {
        const scorer_t *scorer = leaves[i].scorer;
        cost += cost_to_probe(scorer, self->extent, rows);
        if (i < listed) {
            double more = expected_rows(self, &leaves[i]);
            rows += more;
            cost += cost_to_unpack(scorer, self->extent, more) + COST_OF_CANDIDATE * rows;
        }
    }
    return cost;
}

/* The mask's first bit is that of the row `base`. */
static void keep_admitted(bounded_rows_t *list, const uint64_t *mask, uint32_t base) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        uint32_t row = list->rows[kept] = list->rows[i];
        list->bounds[kept] = list->bounds[i];
        kept += bitset_test(mask, row - base);
    }
    list->count = kept;
}

static void swap_lists(bounded_rows_t *a, bounded_rows_t *b) {
    bounded_rows_t first = *a;
    *a = *b;
    *b = first;
}

/* A row that is on both lists keeps the candidate's sum. */
static void merge_found(pruner_t *self) {
    bounded_rows_t old = self->candidates;
    bounded_rows_t found = self->found;
    self->merged.count = 0;
    bounded_rows_reserve(&self->merged, old.count + found.count);
    bounded_rows_t merged = self->merged;
    old.rows[old.count] = found.rows[found.count] = ROW_NONE; /* in the padding */
    old.bounds[old.count] = found.bounds[found.count] = 0;
    for (size_t i = 0, j = 0; i < old.count || j < found.count; merged.count++) {
        uint32_t row = MINIMUM(old.rows[i], found.rows[j]);
        bool is_old = old.rows[i] == row;
        merged.bounds[merged.count] = is_old ? old.bounds[i] : found.bounds[j];
        merged.rows[merged.count] = row;
        i += is_old;
        j += found.rows[j] == row;
    }
    self->merged = old;
    self->candidates = merged;
}

/* A row that an earlier leaf has dropped may come back here with too low a sum. That is harmless,
 * since it could not win with the right one. */
static void list_leaf(pruner_t *self, const pruner_leaf_t *leaf) {
    int least = least_bound_of(self, leaf);
    if (least > leaf->bound) {
        return;
    }
    leaf->scorer->kind->list_bounds(leaf->scorer, self->window, (uint8_t)least, &self->found);
    self->cost += cost_to_add(leaf->scorer, self->extent);
    if (self->span->mask) {
        keep_admitted(&self->found, self->span->mask, 0);
    }
    if (!self->candidates.count) {
        swap_lists(&self->candidates, &self->found);
    } else if (self->found.count) {
        merge_found(self);
    }
}

static void search_by_lists(pruner_t *self, const pruner_leaf_t *leaves, size_t listed) {
    for (size_t i = 0; i < listed; i++) {
        probe(self, &leaves[i]);
        list_leaf(self, &leaves[i]);
    }
    probe_rest(self, leaves, listed);
}

/* Candidates by sums. */

/* Whether the sums alone will do to find candidates, which is so for a union once it has a cutoff.
 */
static bool sums_come_first(const pruner_t *self) {
    return self->matches_a_union && self->needed;
}

/* Whether a row that has nothing but its boosts can reach the cutoff. */
static bool boosts_suffice(const pruner_t *self) {
    int without_a_match = 0;
    for (size_t i = 0; i < self->leaves.count; i++) {
        const pruner_leaf_t *leaf = &self->leaves.items[i];
        without_a_match += leaf->scorer->is_dense && !leaf->node->covers ? leaf->bound : 0;
    }
    return without_a_match >= self->needed;
}

static double cost_of_pass(const pruner_t *self) {
    return COST_OF_PASS_PER_ROW * self->extent.rows;
}

static double cost_to_add_first(const pruner_t *self, const pruner_leaf_t *leaves, size_t count) {
    double cost = 2 * cost_of_pass(self);
    for (size_t i = 0; i < count; i++) {
        cost += cost_to_add(leaves[i].scorer, self->extent);
    }
    return cost;
}

static void add(pruner_t *self, scorer_t *scorer) {
    self->cost += cost_to_add(scorer, self->extent);
    if (scorer->bitmap || scorer->is_dense) {
        scorer->kind->add_bounds(scorer, self->window, self->sums.items);
        return;
    }
    scorer->kind->list_bounds(scorer, self->window, 1, &self->found);
    bounded_rows_t found = self->found;
    uint8_t *sums = self->sums.items;
    uint32_t base = window_base(self->window);
#pragma GCC unroll 4
    for (size_t i = 0; i < found.count; i++) {
        uint8_t *sum = &sums[found.rows[i] - base];
        *sum = byte_sum(*sum, found.bounds[i]);
    }
}

/* Finds the admitted rows that can win, when the leaves up to `last` are added. Returns how many
 * they are. */
static size_t find_reaching(pruner_t *self, const pruner_leaf_t *last) {
    self->cost += cost_of_pass(self);
    int least = self->needed - last->rest;
    return self->kernels->reaching(self->sums.items, window_words(self->window), (uint8_t)least,
                                   self->admitted.items, self->reaching.items);
}

static void admit_matches(pruner_t *self) {
    self->cost +=
        matcher_run(&self->matcher, self->window, self->span, false, self->admitted.items);
}

/* Adds the essential leaves, and more while that pays. Returns how many it has added. */
static size_t add_leaves(pruner_t *self, const pruner_leaf_t *leaves, size_t essential,
                         size_t *reaching) {
    size_t added = 0;
    while (added < essential) {
        add(self, leaves[added++].scorer);
    }
    size_t counted = added;
    *reaching = find_reaching(self, &leaves[added - 1]);
    for (double counted_at = self->cost; added < self->leaves.count;) {
        scorer_t *scorer = leaves[added].scorer;
        double to_probe = cost_to_probe(scorer, self->extent, (double)*reaching) +
                          COST_OF_CANDIDATE * (double)*reaching;
        if (to_probe <
            cost_to_add(scorer, self->extent) + (added == counted) * cost_of_pass(self)) {
            break;
        }
        add(self, scorer);
        added++;
        if (self->cost - counted_at > 2 * cost_of_pass(self)) {
            *reaching = find_reaching(self, &leaves[added - 1]);
            counted = added;
            counted_at = self->cost;
        }
    }
    if (counted < added) {
        *reaching = find_reaching(self, &leaves[added - 1]);
    }
    return added;
}

/* If few rows are admitted and may match, no leaf is added, and those rows are the candidates. */
static void search_by_sums(pruner_t *self, const pruner_leaf_t *leaves, size_t essential) {
    size_t words = window_words(self->window);
    uint32_t base = window_base(self->window);
    list_reserve(&self->sums, 64 * words);
    list_reserve(&self->admitted, words);
    list_reserve(&self->reaching, words);
    memset(self->sums.items, 0, 64 * words);
    if (sums_come_first(self)) {
        window_admit(self->window, self->span->mask, self->admitted.items);
    } else {
        admit_matches(self);
    }
    const uint64_t *bits = self->admitted.items;
    size_t count = self->kernels->count_bits(bits, words);
    size_t added = 0;
    double to_probe = (COST_OF_CANDIDATE + COST_OF_PROBE_BITMAP) * (double)(count * essential);
    if (self->needed && cost_to_add_first(self, leaves, essential) < to_probe) {
        added = add_leaves(self, leaves, essential, &count);
        bits = self->reaching.items;
    }

    bounded_rows_t *candidates = &self->candidates;
    bounded_rows_reserve(candidates, count);
    candidates->count = self->kernels->list_bits(bits, words, base, candidates->rows);
    const uint8_t *sums = self->sums.items;
    for (size_t i = 0; i < count; i++) {
        candidates->bounds[i] = sums[candidates->rows[i] - base];
    }
    self->cost += COST_OF_CANDIDATE * (double)count + cost_of_pass(self);
    probe_rest(self, leaves, added);

    /* Rows that have nothing but their boosts may be too many to score in vain. */
    size_t all = self->leaves.count;
    if (sums_come_first(self) && boosts_suffice(self) &&
        COST_OF_SCORE * (double)(all * candidates->count) > cost_to_add_first(self, leaves, all)) {
        admit_matches(self);
        keep_admitted(candidates, self->admitted.items, base);
    }
}

/* Choosing. */

static double cost_by_sums(const pruner_t *self, const pruner_leaf_t *leaves, size_t essential) {
    const score_node_t *root = self->tree->nodes;
    if (sums_come_first(self)) {
        return cost_to_add_first(self, leaves, essential);
    }
    /* The matcher goes first, so a leaf without a bitmap is read twice. */
    double covered = (double)root->cover_matches * self->extent.share;
    double cost = 4 * cost_of_pass(self);
    for (size_t i = 0; i < self->leaves.count; i++) {
        const scorer_t *scorer = self->leaves.items[i].scorer;
        double once = MINIMUM(cost_to_add(scorer, self->extent),
                              cost_to_probe(scorer, self->extent, covered));
        cost += scorer->bitmap ? once : 2 * once;
    }
    return cost;
}

const bounded_rows_t *pruner_run(pruner_t *pruner, const window_t *window, const span_t *span,
                                 uint8_t needed, double *cost) {
    pruner_t *self = pruner;
    self->window = window;
    self->span = span;
    self->extent = extent_of(window, span);
    self->needed = needed;
    self->cost = 0;
    self->candidates.count = 0;
    for (size_t i = 0; i < self->leaves.count; i++) {
        self->leaves.items[i].bound = window_bound(window, self->leaves.items[i].scorer->most);
    }
    sum_rests(self->leaves.items, self->leaves.count);
    size_t essential = count_essential(self, self->leaves.items);
    if (needed && !essential) {
        return &self->candidates;
    }

    const score_node_t *root = self->tree->nodes;
    double by_essential = needed ? cost_by_lists(self, self->leaves.items, essential) : INFINITY;
    double by_cover = INFINITY;
    size_t cover_count = 0;
    if (root->covers && !(root->is_union && needed)) {
        cover_count = order_cover_first(self);
        by_cover = cost_by_lists(self, self->cover_first.items, cover_count);
    }
    const pruner_leaf_t *summed = order_dense_first(self);
    size_t summed_essential = count_essential(self, summed);
    if (cost_by_sums(self, summed, summed_essential) < MINIMUM(by_essential, by_cover)) {
        search_by_sums(self, summed, summed_essential);
    } else if (by_cover <= by_essential) {
        search_by_lists(self, self->cover_first.items, cover_count);
    } else {
        search_by_lists(self, self->leaves.items, essential);
    }
    *cost += self->cost;
    return &self->candidates;
}
