/* Block-max MaxScore (Turtle and Flood; Ding and Suel), for any tree of clauses.
 *
 * In each window some leaves *drive*: all their postings are scored, and their rows become the
 * candidates. They are the cheaper of two sets, either of which every winner must touch:
 *  - the cover, which follows from the tree: a conjunction is covered by its rarest member;
 *  - the essential leaves, without which the bounds of the rest cannot reach the cutoff.
 * The other leaves are then asked about the candidates, one leaf at a time, and after each the
 * candidates that can no longer reach the cutoff are dropped.
 *
 * Those sums are in whatever order is quickest, so they only filter. Each leaf keeps what it
 * contributed, and a survivor is scored again from that by keyword_plan_score, unless the query is
 * a plain union and no order of its sum could round to another float32. */
#include "core/search/keyword/window.h"

#include <math.h>

/* A bound, a partial sum and a score each add at most 2^14 terms, none negative and each within six
 * roundings of its real value. So they are within 2^-38 of their own real values, relatively. */
#define MARGIN 0x1p-32

enum {
    TILE_ROWS = 64 * 64,    /* the rows for which several drivers' scores are summed at once */
    WIDENING_ROWS = 512,    /* widens a window of several drivers, whose blocks end anywhere */
    MOST_MATCHES = 1 << 22, /* of all leaves in a window */
};

/* In postings: what a leaf costs in each window, and a phrase in each row where it is sought. */
enum { LEAF_EFFORT = 8, PHRASE_EFFORT = 8 };

#define NO_COVER UINT64_MAX

typedef struct {
    double score;
    uint32_t row;
} scored_t;

typedef LIST(scored_t) scored_list_t;

/* A clause, and what it does in the search. Only a leaf has `leaf` and the members for a window. */
typedef struct {
    keyword_leaf_t *leaf;
    bool required;  /* by every match */
    bool excluding; /* is under a `must_not`, so it adds to no score */
    bool covers;
    bool drives;
    double bound; /* in the window */
    double rest;  /* the bounds of the leaves that are asked after it */
    size_t next;  /* its matches in the window are matches[next] to matches[end] */
    size_t end;
    size_t tiled; /* the first of those matches that is not yet in a tile */
} clause_state_t;

struct keyword_window {
    keyword_leaves_t *leaves;
    collector_t *collector;
    span_t *span;
    clause_state_t *states; /* by clause */
    clause_state_t **order; /* the leaves, as they are asked */
    size_t count;
    uint64_t *cover_costs; /* by clause: postings in its cover */
    uint32_t widest;
    bool is_union; /* no clause is required or excluded */

    size_t effort;
    uint32_t start;
    uint32_t end;
    double bound; /* of all leaves */
    float row_cutoff;
    double threshold; /* a row whose sum is below this scores below the cutoff */
    scored_list_t matches;
    scored_list_t candidates;
    uint64_t tile_rows[TILE_ROWS / 64]; /* the tile is all zeros between uses */
    double *tile_sums;
    LIST(uint32_t) places; /* slots of the tile, or positions among the candidates */
};

static void assign_states(keyword_window_t *self, size_t clause, bool required, bool excluding) {
    const keyword_plan_t *plan = self->leaves->plan;
    self->states[clause] = (clause_state_t){.required = required, .excluding = excluding};
    FOR_EACH_CHILD_CLAUSE (child, plan, clause) {
        uint32_t occur = plan->clauses[child].occur;
        self->is_union &= occur == OCCUR_SHOULD;
        assign_states(self, child, required && occur == OCCUR_MUST,
                      excluding || occur == OCCUR_MUST_NOT);
    }
}

keyword_window_t *keyword_window_new(keyword_leaves_t *leaves, collector_t *collector) {
    keyword_window_t *self = zalloc(sizeof *self);
    self->leaves = leaves;
    self->collector = collector;
    self->count = leaves->count;
    self->states = zalloc_array(leaves->plan->clauses_count, sizeof *self->states);
    self->cover_costs = zalloc_array(leaves->plan->clauses_count, sizeof *self->cover_costs);
    self->order = zalloc_array(self->count, sizeof *self->order);
    self->widest = (uint32_t)(MOST_MATCHES / MAXIMUM(self->count, 1));
    self->is_union = true;
    assign_states(self, 0, true, false);
    for (size_t i = 0; i < self->count; i++) {
        self->order[i] = &self->states[leaves->items[i].index];
        self->order[i]->leaf = &leaves->items[i];
    }
    return self;
}

void keyword_window_destroy(keyword_window_t **window) {
    keyword_window_t *self = *window;
    if (self) {
        free(self->states);
        free(self->order);
        free(self->cover_costs);
        free(self->matches.items);
        free(self->candidates.items);
        free(self->tile_sums);
        free(self->places.items);
        free(self);
        *window = NULL;
    }
}

/* Preparing a span. */

static uint32_t cost_of(const clause_state_t *state) {
    return state->leaf->lead->postings.documents;
}

/* The `must` child that is cheapest to cover, or 0 if the group has none. */
static size_t cheapest_must(const keyword_window_t *self, size_t group) {
    const keyword_plan_t *plan = self->leaves->plan;
    size_t cheapest = 0;
    FOR_EACH_CHILD_CLAUSE (child, plan, group) {
        if (plan->clauses[child].occur == OCCUR_MUST &&
            (!cheapest || self->cover_costs[child] < self->cover_costs[cheapest])) {
            cheapest = child;
        }
    }
    return cheapest;
}

static uint64_t group_cover_cost(const keyword_window_t *self, size_t group) {
    const keyword_plan_t *plan = self->leaves->plan;
    size_t must = cheapest_must(self, group);
    if (must) {
        return self->cover_costs[must];
    }
    uint64_t cost = plan->clauses[group].optional ? NO_COVER : 0;
    FOR_EACH_CHILD_CLAUSE (child, plan, group) {
        if (plan->clauses[child].occur == OCCUR_SHOULD) {
            cost += MINIMUM(self->cover_costs[child], NO_COVER - cost);
        }
    }
    return cost;
}

static void mark_cover(keyword_window_t *self, size_t clause, bool covers) {
    const keyword_plan_t *plan = self->leaves->plan;
    self->states[clause].covers = self->states[clause].drives = covers;
    size_t must = cheapest_must(self, clause);
    FOR_EACH_CHILD_CLAUSE (child, plan, clause) {
        bool needed = must ? child == must : plan->clauses[child].occur == OCCUR_SHOULD;
        mark_cover(self, child, covers && needed);
    }
}

/* Required words drop the most candidates, and positions cost the most to read. */
static int stage_of(const clause_state_t *state) {
    return state->excluding ? 3 : !state->required ? 2 : state->leaf->clause->words_count > 1;
}

/* Within a stage, the most weight for each posting comes first. */
static int compare_states(const void *a, const void *b) {
    const clause_state_t *first = *(clause_state_t *const *)a;
    const clause_state_t *second = *(clause_state_t *const *)b;
    int order = COMPARE(stage_of(first), stage_of(second));
    return order ? order
                 : COMPARE(second->leaf->clause->weight * cost_of(first),
                           first->leaf->clause->weight * cost_of(second));
}

void keyword_window_begin(keyword_window_t *window, span_t *span) {
    window->span = span;
    for (size_t clause = window->leaves->plan->clauses_count; clause--;) {
        const clause_state_t *state = &window->states[clause];
        window->cover_costs[clause] =
            state->leaf ? cost_of(state) : group_cover_cost(window, clause);
    }
    mark_cover(window, 0, window->cover_costs[0] != NO_COVER);
    sort_array(window->order, window->count, sizeof *window->order, compare_states);
}

/* Choosing a window and its drivers. */

/* Skips the rows that the mask, a required leaf or the whole cover is known to lack. */
static uint32_t first_possible_row(const keyword_window_t *self, uint32_t row) {
    uint32_t covered = self->cover_costs[0] == NO_COVER ? 0 : ROW_NONE;
    for (size_t i = 0; i < self->count; i++) {
        const clause_state_t *state = self->order[i];
        uint32_t next = keyword_leaf_row(state->leaf);
        row = state->required ? MAXIMUM(row, next) : row;
        covered = state->covers ? MINIMUM(covered, next) : covered;
    }
    const span_t *span = self->span;
    row = MINIMUM(MAXIMUM(row, covered), span->end_row);
    return span->mask ? (uint32_t)bitset_next(span->mask, row, span->end_row) : row;
}

/* Ends the window where a driver's block does, since that is where its bound changes. */
static void narrow_to_drivers(keyword_window_t *self) {
    uint32_t end = ROW_NONE;
    uint32_t drivers = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (self->order[i]->drives) {
            uint32_t block_end = keyword_leaf_block_end(self->order[i]->leaf, self->start);
            end = MINIMUM(end, block_end);
            drivers++;
        }
    }
    uint64_t others = drivers ? drivers - 1 : 0;
    uint64_t narrowest = MINIMUM(others * others * WIDENING_ROWS + 1, (uint64_t)TILE_ROWS);
    self->end = (uint32_t)MINIMUM(self->end, MAXIMUM(end, self->start + narrowest));
}

static void find_bounds(keyword_window_t *self) {
    double sum = 0;
    for (size_t i = 0; i < self->count; i++) {
        clause_state_t *state = self->order[i];
        state->bound =
            state->excluding ? 0 : keyword_leaf_bound(state->leaf, self->start, self->end);
        sum += state->bound;
    }
    self->bound = sum;
}

/* A score rounds to `row_cutoff` or above only if it reaches halfway from the float32 below. */
static void set_cutoff(keyword_window_t *self, float row_cutoff) {
    if (row_cutoff != self->row_cutoff) {
        self->row_cutoff = row_cutoff;
        self->threshold = row_cutoff > 0
                              ? ((double)row_cutoff + nextafterf(row_cutoff, 0)) / 2 * (1 - MARGIN)
                              : 0;
    }
}

/* Sets the leaves that drive. False if none can, so that every row is a candidate. */
static bool choose_drivers(keyword_window_t *self) {
    double spared = 0;
    uint64_t cost = 0;
    for (size_t i = self->count; i--;) {
        clause_state_t *state = self->order[i];
        state->drives = spared + state->bound >= self->threshold;
        spared += state->drives ? 0 : state->bound;
        cost += state->drives ? cost_of(state) : 0;
    }
    if (self->threshold > 0 && cost < self->cover_costs[0]) {
        return true;
    }
    for (size_t i = 0; i < self->count; i++) {
        self->order[i]->drives = self->order[i]->covers;
    }
    return self->cover_costs[0] != NO_COVER;
}

/* Sets each leaf's `rest`, and returns the bounds of all that do not drive. */
static double sum_rests(keyword_window_t *self) {
    double rest = 0;
    for (size_t i = self->count; i--;) {
        clause_state_t *state = self->order[i];
        state->rest = rest;
        rest += state->drives ? 0 : state->bound;
    }
    return rest;
}

/* Driving. */

static bool admits(const span_t *span, uint32_t row) {
    return !span->mask || bitset_test(span->mask, row);
}

static scored_t *room_for(scored_list_t *list, size_t count) {
    list_reserve(list, list->count + count);
    return list->items + list->count;
}

/* In separate loops: the first waits for many lengths at once, and the second is vectorised. */
static void score_postings(const clause_t *clause, const keyword_leaf_t *leaf, uint32_t first,
                           uint32_t end, double scores[POSTINGS_BLOCK]) {
    const postings_t *postings = &leaf->lead->postings;
    double lengths[POSTINGS_BLOCK];
    for (uint32_t at = first; at < end; at++) {
        lengths[at] = keyword_leaf_length(leaf, postings->rows[at]);
    }
    for (uint32_t at = first; at < end; at++) {
        scores[at] = postings_count_at(postings, at);
    }
    for (uint32_t at = first; at < end; at++) {
        scores[at] = keyword_contribution(clause, scores[at], lengths[at]);
    }
}

static void drive_word(keyword_window_t *self, const keyword_leaf_t *leaf) {
    const clause_t clause = *leaf->clause;
    postings_t *postings = &leaf->lead->postings;
    for (uint32_t row = postings_seek(postings, self->start); row < self->end;) {
        uint32_t end = postings_rank(postings, self->end);
        self->effort += end - postings->at;
        uint32_t first = postings->at;
        double scores[POSTINGS_BLOCK];
        score_postings(&clause, leaf, first, end, scores);
        scored_t *match = room_for(&self->matches, POSTINGS_BLOCK);
        for (uint32_t at = first; at < end; at++) {
            *match = (scored_t){scores[at], postings->rows[at]};
            match += admits(self->span, postings->rows[at]);
        }
        self->matches.count = (size_t)(match - self->matches.items);
        row = postings_skip(postings, end - postings->at);
    }
}

static bool may_win(const keyword_window_t *self, const keyword_leaf_t *leaf, uint32_t count,
                    double others) {
    uint32_t length = keyword_leaf_length(leaf, keyword_leaf_row(leaf));
    return keyword_contribution(leaf->clause, count, length) + others >= self->threshold;
}

/* Counts rule out most rows before a position is read. A row that is passed over here may still
 * become a candidate, but it is below the cutoff with the phrase, and so without it too. */
static void drive_phrase(keyword_window_t *self, keyword_leaf_t *leaf, double others) {
    postings_t *lead = &leaf->lead->postings;
    postings_seek(lead, self->start);
    for (uint32_t row; (row = lead->row) < self->end;) {
        if (admits(self->span, row) && may_win(self, leaf, postings_count(lead), others)) {
            self->effort += PHRASE_EFFORT;
            uint32_t most = keyword_phrase_align(leaf);
            if (!most) {
                continue;
            }
            uint32_t count = may_win(self, leaf, most, others) ? keyword_phrase_count(leaf) : 0;
            if (count) {
                uint32_t length = keyword_leaf_length(leaf, row);
                list_push(&self->matches,
                          (scored_t){keyword_contribution(leaf->clause, count, length), row});
            }
        }
        self->effort++;
        postings_next(lead);
    }
}

/* Returns how many drivers found a row. */
static size_t drive(keyword_window_t *self) {
    size_t productive = 0;
    self->matches.count = 0;
    for (size_t i = 0; i < self->count; i++) {
        clause_state_t *state = self->order[i];
        state->next = self->matches.count;
        if (state->drives && state->leaf->clause->words_count > 1) {
            /* The difference can lose more than a sum does, so it has a margin of its own. */
            drive_phrase(self, state->leaf, self->bound * (1 + MARGIN) - state->bound);
        } else if (state->drives) {
            drive_word(self, state->leaf);
        }
        state->end = self->matches.count;
        productive += state->end > state->next;
    }
    return productive;
}

/* Making candidates: rows, in order, whose sum could reach the threshold with `rest` more. */

static void take_every_row(keyword_window_t *self) {
    self->effort += self->end - self->start;
    for (uint32_t row = self->start; row < self->end; row++) {
        if (admits(self->span, row)) {
            list_push(&self->candidates, (scored_t){0, row});
        }
    }
}

static void take_matches(keyword_window_t *self, double rest) {
    scored_t *candidates = room_for(&self->candidates, self->matches.count);
    double threshold = self->threshold;
    size_t kept = 0;
    for (size_t i = 0; i < self->matches.count; i++) {
        candidates[kept] = self->matches.items[i];
        kept += candidates[kept].score + rest >= threshold;
    }
    self->candidates.count = kept;
}

/* Adds the matches from `first` on that fit in a tile. Returns a bit for each word of `tile_rows`
 * that it touched, and sets `first` to the next match's row. */
static uint64_t fill_tile(keyword_window_t *self, uint32_t *first) {
    const scored_t *matches = self->matches.items;
    uint32_t base = *first;
    uint64_t touched = 0;
    *first = ROW_NONE;
    for (size_t i = 0; i < self->count; i++) {
        clause_state_t *state = self->order[i];
        size_t at = state->tiled;
        for (size_t end = state->end; at < end && matches[at].row - base < TILE_ROWS; at++) {
            uint32_t slot = matches[at].row - base;
            self->tile_sums[slot] += matches[at].score;
            bitset_set(self->tile_rows, slot);
            touched |= (uint64_t)1 << slot / 64;
        }
        state->tiled = at;
        *first = at < state->end ? MINIMUM(*first, matches[at].row) : *first;
    }
    return touched;
}

/* Lists and clears the tile's rows, four at a time so that few branches depend on them. */
static size_t list_tile(keyword_window_t *self, uint64_t touched, uint32_t *slots) {
    size_t count = 0;
    for (; touched; touched &= touched - 1) {
        uint32_t word = (uint32_t)__builtin_ctzll(touched);
        uint64_t rows = self->tile_rows[word];
        self->tile_rows[word] = 0;
        do {
            for (size_t i = 0; i < 4; i++) {
                slots[count] = word * 64 + (uint32_t)__builtin_ctzll(rows | (uint64_t)1 << 63);
                count += rows != 0;
                rows &= rows - 1;
            }
        } while (rows);
    }
    return count;
}

static void take_sums(keyword_window_t *self, double rest) {
    if (!self->tile_sums) {
        self->tile_sums = zalloc_array(TILE_ROWS, sizeof *self->tile_sums);
    }
    for (size_t i = 0; i < self->count; i++) {
        self->order[i]->tiled = self->order[i]->next;
    }
    scored_t *candidates = room_for(&self->candidates, self->matches.count);
    list_reserve(&self->places, self->matches.count + 1);
    uint32_t *slots = self->places.items;
    double *sums = self->tile_sums;
    double threshold = self->threshold;
    size_t kept = 0;
    for (uint32_t first = self->start; first != ROW_NONE;) {
        uint32_t base = first;
        size_t count = list_tile(self, fill_tile(self, &first), slots);
        for (size_t i = 0; i < count; i++) {
            double sum = sums[slots[i]];
            sums[slots[i]] = 0;
            candidates[kept] = (scored_t){sum, base + slots[i]};
            kept += sum + rest >= threshold;
        }
    }
    self->candidates.count = kept;
}

/* Asking the other leaves, and scoring the survivors. */

/* The next two store the leaf's matches and their candidates' positions, and return the count. */

static size_t ask_phrase(keyword_window_t *self, keyword_leaf_t *leaf, scored_t *matches) {
    size_t found = 0;
    for (uint32_t i = 0; i < self->candidates.count; i++) {
        uint32_t row = self->candidates.items[i].row;
        matches[found] = (scored_t){keyword_leaf_score(leaf, row), row};
        self->places.items[found] = i;
        found += matches[found].score >= 0;
    }
    return found;
}

/* Within a block the searches neither branch nor wait for each other. */
static size_t ask_word(keyword_window_t *self, const keyword_leaf_t *leaf, scored_t *matches) {
    const clause_t clause = *leaf->clause;
    const scored_t *candidates = self->candidates.items;
    uint32_t count = (uint32_t)self->candidates.count;
    uint32_t *places = self->places.items;
    postings_t *postings = &leaf->lead->postings;
    size_t found = 0;
    for (uint32_t i = 0; i < count && postings->row <= candidates[count - 1].row &&
                         postings_seek_block(postings, candidates[i].row);) {
        size_t first = found;
        for (uint32_t last = postings->rows[postings->size - 1];
             i < count && candidates[i].row <= last; i++) {
            uint32_t at = postings_rank(postings, candidates[i].row);
            matches[found].row = at; /* a position in the block, until the loop below */
            places[found] = i;
            found += postings->rows[at] == candidates[i].row;
        }
        for (scored_t *match = matches + first; match < matches + found; match++) {
            uint32_t row = postings->rows[match->row];
            *match =
                (scored_t){keyword_contribution(&clause, postings_count_at(postings, match->row),
                                                keyword_leaf_length(leaf, row)),
                           row};
        }
    }
    postings_seek(postings, candidates[count - 1].row);
    return found;
}

static void ask(keyword_window_t *self, clause_state_t *state) {
    scored_t *candidates = self->candidates.items;
    size_t count = self->candidates.count;
    bool is_phrase = state->leaf->clause->words_count > 1;
    self->effort += count * (is_phrase ? PHRASE_EFFORT : 2);
    scored_t *matches = room_for(&self->matches, count);
    list_reserve(&self->places, count);
    size_t found =
        is_phrase ? ask_phrase(self, state->leaf, matches) : ask_word(self, state->leaf, matches);
    state->next = self->matches.count;
    state->end = self->matches.count += found;

    const uint32_t *places = self->places.items;
    for (size_t i = 0; i < found && !state->excluding; i++) {
        candidates[places[i]].score += matches[i].score;
    }
    double rest = state->rest;
    double threshold = self->threshold;
    bool required = state->required;
    size_t kept = 0;
    for (size_t i = 0; i < (required ? found : count); i++) {
        scored_t candidate = candidates[required ? places[i] : i];
        candidates[kept] = candidate;
        kept += candidate.score + rest >= threshold;
    }
    self->candidates.count = kept;
}

static double exact_score(keyword_window_t *self, scored_t candidate) {
    if (self->is_union &&
        (float)(candidate.score * (1 - MARGIN)) == (float)(candidate.score * (1 + MARGIN))) {
        return candidate.score;
    }
    uint32_t row = candidate.row;
    const scored_t *matches = self->matches.items;
    for (size_t i = 0; i < self->count; i++) {
        clause_state_t *state = self->order[i];
        size_t at = state->next;
        while (at < state->end && matches[at].row < row) {
            at++;
        }
        state->next = at;
        self->leaves->contributions[state->leaf->index] =
            at < state->end && matches[at].row == row ? matches[at].score : KEYWORD_NO_MATCH;
    }
    return keyword_plan_score(self->leaves->plan, 0, self->leaves->contributions);
}

static void offer_survivors(keyword_window_t *self) {
    collector_t *collector = self->collector;
    for (size_t i = 0; i < self->candidates.count; i++) {
        scored_t candidate = self->candidates.items[i];
        if (candidate.score < self->threshold) {
            continue;
        }
        double score = exact_score(self, candidate);
        self->effort += self->count + 1;
        self->span->work.scored += score >= 0;
        if (score >= 0 && (float)score >= self->row_cutoff) {
            collector->offer(collector, self->span, candidate.row, (float)score, 0);
            set_cutoff(self, MAXIMUM(self->row_cutoff, collector->score_cutoff));
        }
    }
}

static void search(keyword_window_t *self) {
    bool driven = choose_drivers(self);
    narrow_to_drivers(self);
    double rest = sum_rests(self);
    size_t productive = drive(self);
    self->candidates.count = 0;
    if (!driven) {
        self->end = self->start + MINIMUM(self->end - self->start, TILE_ROWS);
        take_every_row(self);
    } else if (productive > 1) {
        take_sums(self, rest);
    } else {
        take_matches(self, rest);
    }
    for (size_t i = 0; i < self->count && self->candidates.count; i++) {
        if (!self->order[i]->drives) {
            ask(self, self->order[i]);
        }
    }
    offer_survivors(self);
}

/* Searches the window if anything in it may win. */
static void consider(keyword_window_t *self) {
    collector_t *collector = self->collector;
    narrow_to_drivers(self); /* the previous window's drivers are a good guess */
    find_bounds(self);
    set_cutoff(self, collector->score_cutoff);
    /* row_cutoff reads an id, which is worth it only when the window can at best tie. */
    if (self->bound >= self->threshold && (float)self->bound <= collector->score_cutoff) {
        set_cutoff(self, collector->row_cutoff(collector, self->span, self->start));
    }
    if (self->bound >= self->threshold) {
        search(self);
    }
}

uint32_t keyword_window_scan(keyword_window_t *window, uint32_t start, size_t *effort) {
    const span_t *span = window->span;
    window->start = first_possible_row(window, start);
    window->end = window->start + MINIMUM(span->end_row - window->start, window->widest);
    window->effort = LEAF_EFFORT * (window->count + 1);
    if (window->start < window->end) {
        consider(window);
    }
    *effort += window->effort;
    return window->end;
}
