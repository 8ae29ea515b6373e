/* Codes only ever prove that a row cannot win. Each row that is offered has its exact score.
 *
 * The score cutoff is low at first, so work that it may yet spare is put off. The scan makes these
 * passes over its spans:
 *
 * 1. Stream the first part of every admitted vector. Read the other parts of those that look like
 *    winners, and score those that still do, since that is what raises the score cutoff.
 * 2. Score the vectors that have no codes.
 * 3. Read the other parts of the vectors that were put off and still reach the score cutoff.
 * 4. Read the remainders of the survivors, which nearly all prove to lose, and score the rest.
 *
 * Estimates decide the order of the work, and never whether it is done.
 *
 * Where the estimate is itself the score, the bounds are on that, and a vector is offered as soon
 * as its parts are read. */
#include "core/search/vector/scan.h"

#include <math.h>

#include "core/kernels/dispatch.h"

enum {
    /* Sifts start small, so that few vectors survive for want of a score cutoff. */
    FIRST_SIFT = 32,
    STEP_BYTES = 1 << 20,
    /* The most vectors put off, on each kind of list. Past that, the work is done at once. */
    MOST_PUT_OFF = 1 << 17,
};

/* An estimate's error is typically under a tenth of the way to its bound. */
static const float LIKELY_SHARE = 0.1F;

/* A vector that was put off, with its numbers from the shortlist. */
typedef struct {
    uint32_t vector;
    float estimate;
    float slack;
    float bound;
} waiting_t;

/* A pass after the second works through the list that has its number. The lists must ascend, so the
 * survivors of the first pass and those of the third each have their own. */
typedef enum {
    PASS_STREAM,
    PASS_UNCODED,
    PASS_UNREAD,
    PASS_STREAMED_SURVIVORS,
    PASS_LATE_SURVIVORS,
    PASS_COUNT
} pass_t;

typedef struct {
    vector_span_t rows;
    LIST(waiting_t) waiting[PASS_COUNT];
} source_t;

typedef struct {
    scan_t scan;
    scan_member_t member;
    rescorer_t rescorer;
    const vector_span_t *spans;
    bool by_estimates;
    bool prune;
    shared_scan_t *shared_scan;
    arena_t arena;
    scorer_t scorer;
    collector_t *collector;
    source_t *sources;
    size_t source_count;

    pass_t pass;
    size_t source;   /* that the pass has reached */
    size_t position; /* in the list that the pass works through */

    size_t sift_vectors;
    size_t waiting_counts[PASS_COUNT]; /* of all sources */
    shortlist_t list;                  /* on the shared scan's scratch space */
} vector_scan_t;

static float threshold_of(const vector_scan_t *self, const source_t *source) {
    return self->prune ? probe_threshold(source->rows.probe, self->collector->score_cutoff)
                       : -INFINITY;
}

static waiting_t list_get(const shortlist_t *list, size_t i) {
    return (waiting_t){list->vectors[i], list->estimates[i], list->slacks[i], list->bounds[i]};
}

static void list_set(shortlist_t *list, size_t i, waiting_t waiting) {
    list->vectors[i] = waiting.vector;
    list->estimates[i] = waiting.estimate;
    list->slacks[i] = waiting.slack;
    list->bounds[i] = waiting.bound;
}

static void count_bytes(const source_t *source, size_t stage, size_t count) {
    size_t bytes_each = codec_stage_bytes(source->rows.codes.codec, stage) + sizeof(part_shape_t) +
                        (stage ? 0 : sizeof(float));
    source->rows.span->work.bytes_read += count * bytes_each;
}

static void sift_stages(vector_scan_t *self, const source_t *source, size_t first, size_t end) {
    shortlist_t *list = &self->list;
    int32_t *sums = self->shared_scan->scratch->sums;
    for (size_t stage = first; stage < end && list->count; stage++) {
        const part_query_t *query =
            &source->rows.probe->parts[stage % source->rows.probe->part_count];
        part_codes_t codes;
        if (!vector_codes_read_listed(&source->rows.codes, stage, list->vectors, list->count,
                                      &codes)) {
            list->count = 0;
            return;
        }
        count_bytes(source, stage, list->count);
        codec_correlate(source->rows.codes.codec, &query, 1, &codes, list->vectors, list->count,
                        &sums);
        kernels_current()->sift(query, &codes, (summed_t){list->count, list->vectors, sums},
                                threshold_of(self, source), list);
    }
}

/* Leaves on the shortlist only those that reach the score cutoff `share` of the way from estimate
 * to bound, and has the others wait for a pass; false if too many are waiting already. */
static bool put_off(vector_scan_t *self, source_t *source, pass_t pass, float share) {
    shortlist_t list = self->list;
    if (self->waiting_counts[pass] + list.count > MOST_PUT_OFF) {
        return false;
    }
    float threshold = threshold_of(self, source);
    /* Room for the usual share at once, since growing copies. */
    size_t usual =
        pass == PASS_UNREAD ? MINIMUM(source->rows.vectors.count / 8, (size_t)MOST_PUT_OFF) : 0;
    list_reserve(&source->waiting[pass], MAXIMUM(source->waiting[pass].count + list.count, usual));
    waiting_t *next = source->waiting[pass].items + source->waiting[pass].count;
    size_t kept = 0;
    for (size_t i = 0; i < list.count; i++) {
        waiting_t waiting = list_get(&list, i);
        if (waiting.estimate + share * (waiting.bound - waiting.estimate) >= threshold) {
            list_set(&list, kept++, waiting);
        } else {
            *next++ = waiting;
        }
    }
    source->waiting[pass].count += list.count - kept;
    self->waiting_counts[pass] += list.count - kept;
    self->list.count = kept;
    return true;
}

/* Scores those on the shortlist that can still win when their turn comes. */
static void score_list(vector_scan_t *self, source_t *source) {
    const shortlist_t *list = &self->list;
    for (size_t i = 0; i < list->count; i++) {
        vector_span_prefetch(&source->rows, list->vectors, list->count, i);
        if (list->bounds[i] >= threshold_of(self, source)) {
            vector_span_offer(&source->rows, list->vectors[i], &self->scorer, self->collector);
        }
    }
}

static void read_remainders(vector_scan_t *self, source_t *source) {
    sift_stages(self, source, source->rows.probe->part_count,
                codec_stage_count(source->rows.codes.codec));
    score_list(self, source);
}

static void read_other_parts(vector_scan_t *self, source_t *source) {
    sift_stages(self, source, 1, source->rows.probe->part_count);
    if (self->by_estimates) {
        for (size_t i = 0; i < self->list.count; i++) {
            vector_span_offer_estimate(&source->rows, self->list.vectors[i],
                                       self->list.estimates[i], self->collector);
        }
    } else if (put_off(self, source,
                       self->pass == PASS_STREAM ? PASS_STREAMED_SURVIVORS : PASS_LATE_SURVIVORS,
                       0)) {
        score_list(self, source);
    } else {
        read_remainders(self, source);
    }
}

/* Points the member at the next source that has codes to stream, or ends the pass. */
static void ride_on(vector_scan_t *self) {
    for (; self->source < self->source_count; self->source++) {
        source_t *source = &self->sources[self->source];
        if (source->rows.probe && source->rows.unlisted.first < source->rows.unlisted.end) {
            self->member.rows = &source->rows;
            return;
        }
    }
    self->member.rows = NULL;
    self->pass = PASS_UNCODED;
    self->source = 0;
}

static void take_block(scan_member_t *member, const part_codes_t *part, summed_t block) {
    vector_scan_t *self = (vector_scan_t *)((char *)member - offsetof(vector_scan_t, member));
    source_t *source = &self->sources[self->source];
    count_bytes(source, 0, block.count);
    source->rows.span->work.compared += block.count;
    for (size_t first = 0, count; first < block.count; first += count) {
        count = MINIMUM(self->sift_vectors, block.count - first);
        self->sift_vectors += count / 2;
        kernels_current()->sift(source->rows.probe->parts, part,
                                (summed_t){count, block.vectors + first, block.sums + first},
                                threshold_of(self, source), &self->list);
        /* Where most survive, the next part is best read now, as a stream. */
        if (source->rows.probe->part_count > 1 && self->list.count <= count / 2) {
            put_off(self, source, PASS_UNREAD, LIKELY_SHARE);
        }
        read_other_parts(self, source);
    }
    ride_on(self);
}

static size_t originals_in_a_step(const vector_scan_t *self) {
    return MINIMUM(STEP_BYTES / (self->scorer.dimensions * sizeof(float)), (size_t)BLOCK_VECTORS);
}

/* Each of these does a step of a pass's work on a source, or returns false if none is left. */

static bool score_uncoded(vector_scan_t *self, source_t *source) {
    vector_span_t *rows = &source->rows;
    uint32_t *vectors = self->list.vectors;
    size_t count = vector_span_list(rows, rows->unlisted.end, vectors, originals_in_a_step(self));
    for (size_t i = 0; i < count; i++) {
        vector_span_prefetch(rows, vectors, count, i);
        vector_span_offer(rows, vectors[i], &self->scorer, self->collector);
    }
    rows->span->work.compared += count;
    return count > 0;
}

static bool resume_waiting(vector_scan_t *self, source_t *source) {
    const waiting_t *waiting = source->waiting[self->pass].items;
    size_t end = source->waiting[self->pass].count;
    if (self->position == end) {
        return false;
    }
    float threshold = threshold_of(self, source);
    size_t most = MINIMUM(4 * originals_in_a_step(self), (size_t)BLOCK_VECTORS);
    shortlist_t list = self->list;
    size_t position = self->position;
    for (list.count = 0; position < end && list.count < most; position++) {
        list_set(&list, list.count, waiting[position]);
        list.count += waiting[position].bound >= threshold;
    }
    self->position = position;
    self->list.count = list.count;
    (self->pass == PASS_UNREAD ? read_other_parts : read_remainders)(self, source);
    return true;
}

static span_t *step(scan_t *scan) {
    vector_scan_t *self = (vector_scan_t *)scan;
    if (self->member.rows) {
        span_t *span = self->member.rows->span;
        shared_scan_advance(self->shared_scan, &self->member);
        return span;
    }
    for (; self->pass < PASS_COUNT; self->pass++, self->source = 0) {
        for (; self->source < self->source_count; self->source++, self->position = 0) {
            source_t *source = &self->sources[self->source];
            if ((self->pass == PASS_UNCODED ? score_uncoded : resume_waiting)(self, source)) {
                return source->rows.span;
            }
        }
    }
    return NULL;
}

static void destroy(scan_t *scan) {
    vector_scan_t *self = (vector_scan_t *)scan;
    for (size_t i = 0; i < self->source_count; i++) {
        for (size_t pass = 0; pass < PASS_COUNT; pass++) {
            free(self->sources[i].waiting[pass].items);
        }
    }
    shared_scan_leave(self->shared_scan, &self->member);
    arena_free(&self->arena);
    free(self);
}

static const vector_span_t *span_to_rescore(rescorer_t *rescorer, const span_t *span,
                                            vector_scan_t **self) {
    *self = (vector_scan_t *)((char *)rescorer - offsetof(vector_scan_t, rescorer));
    return &(*self)->spans[span - (*self)->spans->span];
}

static void prefetch_row(rescorer_t *rescorer, const span_t *span, uint32_t row) {
    vector_scan_t *self;
    const vector_span_t *rows = span_to_rescore(rescorer, span, &self);
    uint32_t first = vectors_of_rows(&rows->vectors, row, row + 1).first;
    vector_span_prefetch(rows, &first, 1, 0);
}

static void rescore(rescorer_t *rescorer, const span_t *span, uint32_t row, float *score,
                    uint32_t *vector) {
    vector_scan_t *self;
    const vector_span_t *rows = span_to_rescore(rescorer, span, &self);
    vector_span_score(rows, row, &self->scorer, score, vector);
}

/* A scan that begins while another is streaming the same rows starts where that one is, and comes
 * round to the vectors before. */
static void catch_up(vector_scan_t *self) {
    size_t count = self->source_count;
    for (size_t joined = 0; joined < count; joined++) {
        const vector_span_t *place =
            shared_scan_find_peer(self->shared_scan, &self->sources[joined].rows);
        if (place) {
            source_t *sources = arena_array(&self->arena, source_t, count + 1);
            for (size_t i = 0; i <= count; i++) {
                sources[i] = self->sources[(joined + i) % count];
            }
            sources[0].rows.unlisted.first = sources[count].rows.unlisted.end =
                MINIMUM(place->unlisted.first, sources[0].rows.unlisted.end);
            self->sources = sources;
            self->source_count++;
            return;
        }
    }
}

scan_t *flat_scan_new(const vector_search_t *search, const vector_span_t *spans, size_t count,
                      arena_t arena) {
    vector_scan_t *self = zalloc(sizeof *self);
    const field_t *field = search->field;
    *self = (vector_scan_t){.scan = {step, destroy},
                            .member.take = take_block,
                            .rescorer = {prefetch_row, rescore},
                            .spans = spans,
                            .by_estimates = mode_ranks_by_estimates(search->mode),
                            .prune = search->prune,
                            .shared_scan = search->shared_scan,
                            .arena = arena,
                            .scorer = scorer_of(search->query, field->dimensions, field->metric),
                            .collector = search->collector,
                            .source_count = count,
                            .sift_vectors = FIRST_SIFT};
    self->collector->rescorer = search->rescores ? &self->rescorer : NULL;
    shared_scan_join(self->shared_scan, &self->member);
    scan_scratch_t *bench = self->shared_scan->scratch;
    self->list = (shortlist_t){0, bench->vectors, bench->estimates, bench->slacks, bench->bounds};
    self->sources = arena_array(&self->arena, source_t, count);
    for (size_t i = 0; i < count; i++) {
        self->sources[i].rows = spans[i];
    }
    catch_up(self);
    ride_on(self);
    return &self->scan;
}
