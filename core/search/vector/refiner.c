/* The score cutoff is low at first, so work that a higher one may spare is put off:
 *
 * - After the first part, the other parts are read at once only for vectors that look like winners.
 * - Those that still do are gathered until they are several times as many as the collector wants.
 *   Then the best of them are scored, which is what raises the cutoff. Scoring each at once
 *   would score k ln(n / k) rows for the best k of n, nearly all of which lose again.
 * - At the end, the vectors that still reach the cutoff get their other parts and their remainders,
 *   by which nearly all prove to lose.
 *
 * Estimates decide the order of the work, and never whether it is done. */
#include "core/search/vector/refiner.h"

#include "core/kernels/dispatch.h"

enum {
    /* The first slices are small, since without a score cutoff every vector looks like a winner. */
    FIRST_SLICE = 32,
    STEP_BYTES = 1 << 20,
};

/* An estimate's error is typically under a tenth of the way to its bound. */
static const float LIKELY_SHARE = 0.1F;

refiner_t refiner_of(const vector_search_t *search, vector_span_t *spans, scan_scratch_t *scratch) {
    const field_t *field = search->field;
    vector_backlog_t empty = {spans, .scratch = scratch};
    return (refiner_t){spans,
                       search->collector,
                       similarity_of(search->query, field->dimensions, field->metric),
                       search->mode == MODE_QUANTIZED,
                       scratch,
                       empty,
                       empty,
                       empty,
                       .slice = FIRST_SLICE};
}

void refiner_free(refiner_t *self) {
    backlog_free(&self->unread);
    backlog_free(&self->likely);
    backlog_free(&self->unlikely);
}

size_t refiner_step_vectors(const refiner_t *self) {
    return MINIMUM(STEP_BYTES / (self->similarity.dimensions * sizeof(float)),
                   (size_t)BLOCK_VECTORS);
}

static float threshold_of(const refiner_t *self, uint32_t span) {
    return vector_span_threshold(&self->spans[span], self->collector->score_cutoff);
}

static size_t wanted_of(const refiner_t *self) {
    return MAXIMUM(self->collector->wanted, (size_t)1);
}

/* How many likely winners are gathered before the best are scored. A cutoff for a few hits is cheap
 * to raise, so it is raised more often. */
static size_t likely_enough(const refiner_t *self) {
    enum { MANY_HITS = 256 };
    return (wanted_of(self) < MANY_HITS ? 4 : 8) * wanted_of(self);
}

/* Sets `kept`, which may be `list`, to the vectors that reach the threshold `share` of the way from
 * their estimate to their bound. The others go to `backlog` if they can still win; or if that is
 * NULL or full, to `kept` as well. */
static void defer(const refiner_t *self, uint32_t span, shortlist_t list, float share,
                  vector_backlog_t *backlog, shortlist_t *kept) {
    float threshold = threshold_of(self, span);
    if (backlog && !backlog_is_full(backlog)) {
        backlog_add_low(backlog, span, list, (split_t){threshold, threshold, share}, kept);
    } else {
        kept->count = 0;
        kernels_current()->split(list, (split_t){threshold, -INFINITY, 0}, kept, &(shortlist_t){0});
    }
}

static void sift_stages(refiner_t *self, uint32_t span, shortlist_t *list, size_t first,
                        size_t end) {
    for (size_t stage = first; stage < end && list->count; stage++) {
        vector_span_sift(&self->spans[span], stage, threshold_of(self, span), list,
                         self->scratch->sums);
    }
}

/* Scores the listed vectors that can still win when their turn comes. */
static void score_list(refiner_t *self, uint32_t span, const shortlist_t *list) {
    for (size_t i = 0; i < list->count; i++) {
        vector_span_prefetch(&self->spans[span], list->vectors, list->count, i);
        if (list->bounds[i] >= threshold_of(self, span)) {
            vector_span_offer(&self->spans[span], list->vectors[i], &self->similarity,
                              self->collector);
        }
    }
}

static void read_remainders(refiner_t *self, uint32_t span, shortlist_t *list) {
    const codec_t *codec = self->spans[span].codes.codec;
    sift_stages(self, span, list, codec_part_count(codec), codec_stage_count(codec));
    score_list(self, span, list);
}

static void read_other_parts(refiner_t *self, uint32_t span, shortlist_t *list, size_t parts_read) {
    sift_stages(self, span, list, parts_read, self->spans[span].probe->part_count);
    if (self->offers_estimates) {
        for (size_t i = 0; i < list->count; i++) {
            vector_span_offer_estimate(&self->spans[span], list->vectors[i], list->estimates[i],
                                       &self->similarity, self->collector);
        }
    } else if (backlog_is_full(&self->likely) || backlog_is_full(&self->unlikely)) {
        read_remainders(self, span, list);
    } else {
        defer(self, span, *list, 0, &self->unlikely, list);
        backlog_add(&self->likely, span, *list);
    }
}

/* The first round is for all the hits, and a few more since it is cut by a sample. Later ones
 * double, in case the collector has no use for many rows, until no vector that is left looks like a
 * winner. */
static void begin_round(refiner_t *self) {
    vector_backlog_t *likely = &self->likely;
    size_t wanted = wanted_of(self);
    backlog_begin_round(likely, self->next_round ? self->next_round : wanted + wanted / 16);
    self->next_round =
        self->next_round ? MINIMUM(2 * self->next_round, likely->count) : wanted / 4 + 1;
    if (likely->least < threshold_of(self, backlog_next_span(likely))) {
        likely->least = -INFINITY;
    }
}

span_t *refiner_raise_cutoff(refiner_t *self) {
    vector_backlog_t *likely = &self->likely;
    if (likely->count == 0) {
        return NULL;
    }
    if (!likely->next) {
        begin_round(self);
    }
    shortlist_t list = SHORTLIST_IN(self->scratch->refined, 0);
    uint32_t span =
        backlog_take(likely, self->collector->score_cutoff, refiner_step_vectors(self), &list);
    defer(self, span, list, 0, &self->unlikely, &list);
    score_list(self, span, &list);
    self->next_round = likely->count ? self->next_round : 0;
    return self->spans[span].span;
}

void refiner_take(refiner_t *self, uint32_t span, const shortlist_t *list, size_t parts_read,
                  bool is_shared) {
    bool defers = !is_shared && parts_read == 1 && self->spans[span].probe->part_count > 1;
    for (size_t first = 0, count; first < list->count; first += count) {
        count = MINIMUM(self->slice, list->count - first);
        self->slice += count / 2;
        shortlist_t slice = shortlist_slice(list, first, count);
        shortlist_t kept = SHORTLIST_IN(self->scratch->refined, 0);
        defer(self, span, slice, LIKELY_SHARE, defers ? &self->unread : NULL, &kept);
        read_other_parts(self, span, &kept, parts_read);
        if (self->next_round || self->likely.count >= likely_enough(self) ||
            backlog_is_full(&self->likely)) {
            refiner_raise_cutoff(self);
        }
    }
}

void refiner_take_unread(refiner_t *self, uint32_t span, shortlist_t *list) {
    sift_stages(self, span, list, 0, 1);
    refiner_take(self, span, list, 1, false);
}

bool refiner_take_unlisted(refiner_t *self, uint32_t span, uint32_t end) {
    vector_span_t *rows = &self->spans[span];
    shortlist_t list = SHORTLIST_IN(self->scratch->streamed[0], 0);
    size_t most = STEP_BYTES / (rows->probe->parts->units * UNIT_BYTES);
    size_t count = list.count =
        vector_span_list(rows, end, list.vectors, MINIMUM(most, (size_t)BLOCK_VECTORS));
    rows->span->work.compared += count;
    refiner_take_unread(self, span, &list);
    return count > 0;
}

span_t *refiner_finish(refiner_t *self) {
    vector_backlog_t *backlog = self->unread.count ? &self->unread : &self->unlikely;
    if (self->likely.count || backlog->count == 0) {
        return refiner_raise_cutoff(self);
    }
    if (!backlog->next) {
        backlog_begin_round(backlog, SIZE_MAX);
    }
    shortlist_t list = SHORTLIST_IN(self->scratch->refined, 0);
    uint32_t span =
        backlog_take(backlog, self->collector->score_cutoff, 4 * refiner_step_vectors(self), &list);
    if (backlog == &self->unread) {
        read_other_parts(self, span, &list, 1);
    } else {
        read_remainders(self, span, &list);
    }
    return self->spans[span].span;
}
