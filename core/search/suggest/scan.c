/* Each way to match names stretches of a list of rows, with the best fit that it can give them. The
 * lists' trees then bound every part of a stretch, and the part with the highest bound is opened
 * next, until none reaches the score cutoff. No candidate is ever dropped for another reason.
 *
 * The ways are tried from the best down, on all spans, so a title that has no place by one way has
 * none by a later one. Typos are not even looked up once there are enough direct matches. */
#include "core/search/suggest/scan.h"

#include "core/base/bits.h"
#include "core/base/heap.h"
#include "core/search/suggest/lookup.h"

enum { STEP_EFFORT = 128 }; /* runs of rows */

typedef enum {
    WAY_START,
    WAY_SYNONYM,
    WAY_ABBREVIATION,
    WAY_SYNONYM_START,
    WAY_INFIX,
    WAY_FUZZY,
    WAY_COUNT
} way_t;

/* No row does better by a way, unless it has done so by an earlier one. */
static const fit_t BEST_FITS[WAY_COUNT] = {
    {KIND_EXACT, BASE_EXACT, 0},
    {KIND_SYNONYM, BASE_SYNONYM, 0},
    {KIND_ABBREVIATION, BASE_ABBREVIATION, 0},
    {KIND_SYNONYM, BASE_SYNONYM_START, 0},
    {KIND_INFIX, BASE_INFIX + BONUS_WHOLE_WORD, 0},
    {KIND_FUZZY, BASE_EXACT, 1},
};

/* Positions of a list that all lie under one node of this level. */
typedef struct {
    float bound;
    unsigned level;
    fit_t fit;
    index_range_t positions;
} lead_t;

typedef LIST(lead_t) leads_t;
HEAP_DEFINE(leads, lead_t, a.bound > b.bound)

typedef struct {
    scan_t scan;
    arena_t arena;
    const suggest_plan_t *plan;
    collector_t *collector;
    span_t *spans;
    size_t span_count;
    title_lookup_t *lookups; /* for each span */
    suggest_reading_t *readings;
    size_t reading_count;

    way_t way;
    size_t span;
    const title_list_t *list; /* of this way and span; NULL until it is begun */
    leads_t leads;
    intern_t offered;
    title_words_t words;
    buffer_t text; /* an alias or a title */
} suggest_scan_t;

static float score_of(const suggest_scan_t *self, fit_t fit, title_signals_t signals) {
    return fit_score(fit, signals, self->plan->popularity_weight);
}

/* Cuts a stretch at the nodes of a level. */
static void add_leads(suggest_scan_t *self, index_range_t positions, unsigned level, fit_t fit) {
    unsigned bits = RUN_BITS * (level + 1);
    for (uint64_t first = positions.first, end; first < positions.end; first = end) {
        end = MINIMUM(((first >> bits) + 1) << bits, positions.end);
        float bound = score_of(self, fit, title_list_node(self->list, level, first >> bits));
        if (bound >= self->collector->score_cutoff) {
            leads_push(&self->leads, (lead_t){bound, level, fit, {first, end}});
        }
    }
}

static void follow(suggest_scan_t *self, index_range_t positions, uint32_t base, uint32_t edits) {
    unsigned top = title_list_root_level(positions.end - positions.first);
    add_leads(self, positions, top ? top - 1 : 0, (fit_t){BEST_FITS[self->way].kind, base, edits});
}

static void begin_starts(suggest_scan_t *self, const title_lookup_t *lookup) {
    started_titles_t started = lookup_started(lookup);
    self->list = &lookup->titles.sorted;
    follow(self, (index_range_t){started.first, started.exact_end}, BASE_EXACT, 0);
    follow(self, (index_range_t){started.exact_end, started.whole_end},
           BASE_PREFIX + (self->readings->count == 1 ? BONUS_WHOLE_WORD : 0), 0);
    follow(self, (index_range_t){started.whole_end, started.end}, BASE_PREFIX, 0);
}

static void begin_aliases(suggest_scan_t *self, const keyed_rows_t *aliases) {
    buffer_t *key = &self->text;
    key->size = 0;
    buffer_append_byte(key, self->way == WAY_ABBREVIATION ? ALIAS_ABBREVIATION : ALIAS_SYNONYM);
    for (size_t i = 0; i < self->readings->count; i++) {
        buffer_append_slice(key, self->readings->words[i]);
        buffer_append_byte(key, ' ');
    }
    key->size -= self->way == WAY_SYNONYM_START;
    bool whole;
    index_range_t ordinals = keyed_rows_find(aliases, buffer_slice(key), &whole);
    ordinals.end = self->way == WAY_SYNONYM_START ? ordinals.end : ordinals.first + whole;
    self->list = &aliases->list;
    follow(self, keyed_rows_of(aliases, ordinals), BEST_FITS[self->way].base, 0);
}

static void begin_infixes(suggest_scan_t *self, const title_lookup_t *lookup) {
    const keyed_rows_t *words = &lookup->titles.words;
    const word_matches_t *rarest = lookup_rarest(lookup, 0);
    uint64_t whole_end = rarest->started.first + (rarest->is_word && self->readings->count == 1);
    self->list = &words->list;
    follow(self, keyed_rows_of(words, (index_range_t){rarest->started.first, whole_end}),
           BASE_INFIX + BONUS_WHOLE_WORD, 0);
    follow(self, keyed_rows_of(words, (index_range_t){whole_end, rarest->started.end}), BASE_INFIX,
           0);
}

static void begin_fuzzy(suggest_scan_t *self, title_lookup_t *lookup) {
    const keyed_rows_t *words = &lookup->titles.words;
    lookup_allow_typos(lookup, self->reading_count, &self->arena);
    self->list = &words->list;
    for (size_t reading = 0; reading < self->reading_count; reading++) {
        const word_matches_t *rarest = lookup_rarest(lookup, reading);
        if (reading || self->readings->count > 1) {
            follow(self, keyed_rows_of(words, rarest->started), BASE_EXACT, 1);
        }
        const near_word_t *near = rarest->near.items;
        for (size_t first = 0, end = 1; first < rarest->near.count; first = end++) {
            closeness_t closeness = near[first].closeness;
            while (end < rarest->near.count && near[end].ordinal == near[end - 1].ordinal + 1 &&
                   near[end].closeness.edits == closeness.edits &&
                   near[end].closeness.whole == closeness.whole) {
                end++;
            }
            follow(self,
                   keyed_rows_of(words, (index_range_t){near[first].ordinal,
                                                        near[end - 1].ordinal + UINT64_C(1)}),
                   closeness.whole ? BASE_EXACT : BASE_PREFIX, closeness.edits);
        }
    }
}

static void begin(suggest_scan_t *self) {
    title_lookup_t *lookup = &self->lookups[self->span];
    const title_list_t *sorted = &lookup->titles.sorted;
    if (self->way == WAY_START) {
        const segment_t *segment = self->spans[self->span].view.segment;
        lookup_open(lookup, segment_file(segment), segment_rows(segment), self->readings,
                    &self->arena);
    }
    self->list = sorted;
    if (!sorted->rows.count || (self->way != WAY_START && !self->readings->count) ||
        score_of(self, BEST_FITS[self->way],
                 title_list_node(sorted, title_list_root_level(sorted->rows.count), 0)) <
            self->collector->score_cutoff) {
        return;
    }
    if (self->way == WAY_START) {
        begin_starts(self, lookup);
    } else if (self->way == WAY_INFIX) {
        begin_infixes(self, lookup);
    } else if (self->way == WAY_FUZZY) {
        begin_fuzzy(self, lookup);
    } else {
        begin_aliases(self, &lookup->titles.aliases);
    }
}

/* An alias counts only where the title does not start with what was typed. */
static fit_t fit_of(suggest_scan_t *self, uint32_t row) {
    const title_lookup_t *lookup = &self->lookups[self->span];
    fit_t fit = lookup_fit(lookup, row, &self->words);
    if (fit.kind != KIND_EXACT && fit.kind != KIND_PREFIX) {
        return self->way > WAY_START && self->way < WAY_INFIX ? BEST_FITS[self->way] : fit;
    }
    self->text.size = 0;
    titles_append_text(&lookup->titles, row, &self->text);
    fit.base = fit_respelled_base(fit.base, self->plan->typed, buffer_slice(&self->text));
    return fit;
}

static void visit(suggest_scan_t *self, uint32_t row, fit_t best) {
    span_t *span = &self->spans[self->span];
    if (row < span->first_row || row >= span->end_row ||
        (span->mask && !bitset_test(span->mask, row))) {
        return;
    }
    title_signals_t signals = titles_signals(&self->lookups[self->span].titles, row);
    if (score_of(self, best, signals) < self->collector->score_cutoff) {
        return;
    }
    fit_t fit = fit_of(self, row);
    float score = score_of(self, fit, signals);
    span->work.scored++;
    uint64_t place = (uint64_t)self->span << 32 | row;
    uint32_t offered = intern_count(&self->offered);
    if (fit.base && score >= self->collector->score_cutoff &&
        intern_add(&self->offered, (slice_t){(const char *)&place, sizeof place}) == offered) {
        self->collector->offer(self->collector, span, row, score, fit.kind);
    }
}

static void open_lead(suggest_scan_t *self, lead_t lead) {
    if (lead.level) {
        add_leads(self, lead.positions, lead.level - 1, lead.fit);
        return;
    }
    for (uint64_t at = lead.positions.first; at < lead.positions.end; at++) {
        visit(self, titles_row(&self->lookups[self->span].titles, self->list, at), lead.fit);
    }
}

static span_t *step(scan_t *scan) {
    suggest_scan_t *self = (suggest_scan_t *)scan;
    if (self->way == WAY_COUNT || self->span_count == 0) {
        return NULL;
    }
    span_t *span = &self->spans[self->span];
    if (!self->list) {
        begin(self);
    }
    for (size_t effort = 0;
         self->leads.count && self->leads.items->bound >= self->collector->score_cutoff; effort++) {
        if (effort == STEP_EFFORT) {
            return span;
        }
        open_lead(self, leads_pop(&self->leads));
    }
    self->leads.count = 0;
    self->list = NULL;
    self->span = (self->span + 1) % self->span_count;
    self->way += self->span == 0;
    return span;
}

static void destroy(scan_t *scan) {
    suggest_scan_t *self = (suggest_scan_t *)scan;
    for (size_t i = 0; i < self->span_count; i++) {
        lookup_close(&self->lookups[i]);
    }
    free(self->leads.items);
    free(self->words.items);
    intern_free(&self->offered);
    buffer_free(&self->text);
    arena_free(&self->arena);
    free(self);
}

status_t suggest_scan_new(scan_t **out, const suggest_plan_t *plan, span_t *spans,
                          size_t span_count, collector_t *collector, failure_t *err) {
    TRY(suggest_plan_check(plan, err));
    suggest_scan_t *self = zalloc(sizeof *self);
    *self = (suggest_scan_t){.scan = {step, destroy},
                             .plan = plan,
                             .collector = collector,
                             .spans = spans,
                             .span_count = span_count};
    self->lookups = arena_array(&self->arena, title_lookup_t, span_count);
    self->reading_count = suggest_readings(plan, &self->readings, &self->arena);
    *out = &self->scan;
    return STATUS_OK;
}

void span_require_titles(span_t *span, arena_t *arena) {
    titles_t titles =
        titles_open(segment_file(span->view.segment), segment_rows(span->view.segment));
    if (titles.sorted.rows.count == titles.rows) {
        return;
    }
    uint64_t *mask = arena_array(arena, uint64_t, bitset_words(titles.rows));
    for (uint32_t row = span->first_row; titles.sorted.rows.count && row < span->end_row; row++) {
        if ((!span->mask || bitset_test(span->mask, row)) && packed_get(&titles.lengths, row)) {
            bitset_set(mask, row);
        }
    }
    span->mask = mask;
}
