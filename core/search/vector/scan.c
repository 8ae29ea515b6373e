/* Codes only ever prove that a row cannot win. Each row that is offered has its exact score.
 *
 * The score cutoff is low at first, so work that a higher cutoff may spare is deferred. The scan
 * makes these passes over its spans:
 *
 * 1. Stream the first part of every admitted vector. Read the other parts of those that look like
 *    winners, and score those that still do, since that is what raises the score cutoff.
 * 2. Score the vectors that have no codes.
 * 3. Read the other parts of the deferred vectors that still reach the score cutoff.
 * 4. Read the remainders of the survivors, which nearly all prove to lose, and score the rest.
 *
 * Estimates decide the order of the work, and never whether it is done. In the modes where the
 * estimate is itself the score, the bounds are on the estimate, and a vector is offered as soon as
 * its parts are read. */
#include "core/search/vector/scan.h"

#include <math.h>

#include "core/kernels/dispatch.h"

enum {
    /* The first sifts are small, since without a score cutoff every vector survives them. */
    FIRST_SIFT = 32,
    STEP_BYTES = 1 << 20,
    /* The most vectors deferred to any one pass. Past that, the work is done at once. */
    MOST_DEFERRED = 1 << 17,
};

/* An estimate's error is typically under a tenth of the way to its bound. */
static const float LIKELY_SHARE = 0.1F;

/* A deferred vector, with its numbers from the shortlist. */
typedef struct {
    uint32_t vector;
    float estimate;
    float slack;
    float bound;
} deferred_vector_t;

/* Each pass from PASS_UNREAD on works through its own list of deferred vectors. The lists must
 * ascend, so the survivors of PASS_STREAM and those of PASS_UNREAD cannot share one. */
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
    LIST(deferred_vector_t) deferred[PASS_COUNT];
} scan_input_t;

typedef struct {
    scan_t scan;
    scan_member_t member;
    rescorer_t rescorer;
    const vector_span_t *spans;
    bool by_estimates;
    bool prune;
    shared_scan_t *shared_scan;
    arena_t arena;
    similarity_t similarity;
    collector_t *collector;
    scan_input_t *inputs;
    size_t input_count;

    pass_t pass;
    size_t input;    /* the one that the pass has reached */
    size_t position; /* in the list that the pass works through */

    size_t sift_vectors;
    size_t deferred_counts[PASS_COUNT]; /* summed over all inputs */
    shortlist_t list;                   /* on the shared scan's scratch space */
} vector_scan_t;

static float threshold_of(const vector_scan_t *self, const scan_input_t *input) {
    return self->prune ? probe_threshold(input->rows.probe, self->collector->score_cutoff)
                       : -INFINITY;
}

static deferred_vector_t list_get(const shortlist_t *list, size_t i) {
    return (deferred_vector_t){list->vectors[i], list->estimates[i], list->slacks[i],
                               list->bounds[i]};
}

static void list_set(shortlist_t *list, size_t i, deferred_vector_t deferred) {
    list->vectors[i] = deferred.vector;
    list->estimates[i] = deferred.estimate;
    list->slacks[i] = deferred.slack;
    list->bounds[i] = deferred.bound;
}

static void sift_stages(vector_scan_t *self, const scan_input_t *input, size_t first, size_t end) {
    for (size_t stage = first; stage < end && self->list.count; stage++) {
        vector_span_sift(&input->rows, stage, threshold_of(self, input), &self->list,
                         self->shared_scan->scratch->sums);
    }
}

/* Keeps on the shortlist the vectors that reach the threshold `share` of the way from estimate to
 * bound, and defers the others to `pass`. False, with nothing done, if that pass is full. */
static bool defer(vector_scan_t *self, scan_input_t *input, pass_t pass, float share) {
    shortlist_t list = self->list;
    if (self->deferred_counts[pass] + list.count > MOST_DEFERRED) {
        return false;
    }
    float threshold = threshold_of(self, input);
    /* Reserves the typical size at once, since growing the list copies it. */
    size_t typical =
        pass == PASS_UNREAD ? MINIMUM(input->rows.vectors.count / 8, (size_t)MOST_DEFERRED) : 0;
    list_reserve(&input->deferred[pass],
                 MAXIMUM(input->deferred[pass].count + list.count, typical));
    deferred_vector_t *next = input->deferred[pass].items + input->deferred[pass].count;
    size_t kept = 0;
    for (size_t i = 0; i < list.count; i++) {
        deferred_vector_t deferred = list_get(&list, i);
        if (deferred.estimate + share * (deferred.bound - deferred.estimate) >= threshold) {
            list_set(&list, kept++, deferred);
        } else {
            *next++ = deferred;
        }
    }
    input->deferred[pass].count += list.count - kept;
    self->deferred_counts[pass] += list.count - kept;
    self->list.count = kept;
    return true;
}

/* Scores the vectors on the shortlist that can still win when their turn comes. */
static void score_list(vector_scan_t *self, scan_input_t *input) {
    const shortlist_t *list = &self->list;
    for (size_t i = 0; i < list->count; i++) {
        vector_span_prefetch(&input->rows, list->vectors, list->count, i);
        if (list->bounds[i] >= threshold_of(self, input)) {
            vector_span_offer(&input->rows, list->vectors[i], &self->similarity, self->collector);
        }
    }
}

static void read_remainders(vector_scan_t *self, scan_input_t *input) {
    sift_stages(self, input, input->rows.probe->part_count,
                codec_stage_count(input->rows.codes.codec));
    score_list(self, input);
}

static void read_other_parts(vector_scan_t *self, scan_input_t *input) {
    sift_stages(self, input, 1, input->rows.probe->part_count);
    if (self->by_estimates) {
        for (size_t i = 0; i < self->list.count; i++) {
            vector_span_offer_estimate(&input->rows, self->list.vectors[i], self->list.estimates[i],
                                       self->collector);
        }
    } else if (defer(self, input,
                     self->pass == PASS_STREAM ? PASS_STREAMED_SURVIVORS : PASS_LATE_SURVIVORS,
                     0)) {
        score_list(self, input);
    } else {
        read_remainders(self, input);
    }
}

/* Points the member at the next input that has codes to stream, or ends the pass. */
static void stream_next(vector_scan_t *self) {
    for (; self->input < self->input_count; self->input++) {
        scan_input_t *input = &self->inputs[self->input];
        if (input->rows.probe && input->rows.unlisted.first < input->rows.unlisted.end) {
            self->member.rows = &input->rows;
            return;
        }
    }
    self->member.rows = NULL;
    self->pass = PASS_UNCODED;
    self->input = 0;
}

static void take_block(scan_member_t *member, const part_codes_t *part, summed_t block) {
    vector_scan_t *self = (vector_scan_t *)((char *)member - offsetof(vector_scan_t, member));
    scan_input_t *input = &self->inputs[self->input];
    vector_span_count_bytes(&input->rows, 0, block.count);
    input->rows.span->work.compared += block.count;
    for (size_t first = 0, count; first < block.count; first += count) {
        count = MINIMUM(self->sift_vectors, block.count - first);
        self->sift_vectors += count / 2;
        kernels_current()->sift(input->rows.probe->parts, part,
                                (summed_t){count, block.vectors + first, block.sums + first},
                                threshold_of(self, input), &self->list);
        /* Where most survive, the next part is best read now, as a stream. */
        if (input->rows.probe->part_count > 1 && self->list.count <= count / 2) {
            defer(self, input, PASS_UNREAD, LIKELY_SHARE);
        }
        read_other_parts(self, input);
    }
    stream_next(self);
}

static size_t originals_in_a_step(const vector_scan_t *self) {
    return MINIMUM(STEP_BYTES / (self->similarity.dimensions * sizeof(float)),
                   (size_t)BLOCK_VECTORS);
}

/* Each of these does a step of a pass's work on an input, or returns false if none is left. */

static bool score_uncoded(vector_scan_t *self, scan_input_t *input) {
    vector_span_t *rows = &input->rows;
    uint32_t *vectors = self->list.vectors;
    size_t count = vector_span_list(rows, rows->unlisted.end, vectors, originals_in_a_step(self));
    for (size_t i = 0; i < count; i++) {
        vector_span_prefetch(rows, vectors, count, i);
        vector_span_offer(rows, vectors[i], &self->similarity, self->collector);
    }
    rows->span->work.compared += count;
    return count > 0;
}

static bool resume_deferred(vector_scan_t *self, scan_input_t *input) {
    const deferred_vector_t *deferred = input->deferred[self->pass].items;
    size_t end = input->deferred[self->pass].count;
    if (self->position == end) {
        return false;
    }
    float threshold = threshold_of(self, input);
    size_t most = MINIMUM(4 * originals_in_a_step(self), (size_t)BLOCK_VECTORS);
    shortlist_t list = self->list;
    size_t position = self->position;
    for (list.count = 0; position < end && list.count < most; position++) {
        list_set(&list, list.count, deferred[position]);
        list.count += deferred[position].bound >= threshold;
    }
    self->position = position;
    self->list.count = list.count;
    (self->pass == PASS_UNREAD ? read_other_parts : read_remainders)(self, input);
    return true;
}

static span_t *step(scan_t *scan) {
    vector_scan_t *self = (vector_scan_t *)scan;
    if (self->member.rows) {
        span_t *span = self->member.rows->span;
        shared_scan_advance(self->shared_scan, &self->member);
        return span;
    }
    for (; self->pass < PASS_COUNT; self->pass++, self->input = 0) {
        for (; self->input < self->input_count; self->input++, self->position = 0) {
            scan_input_t *input = &self->inputs[self->input];
            if ((self->pass == PASS_UNCODED ? score_uncoded : resume_deferred)(self, input)) {
                return input->rows.span;
            }
        }
    }
    return NULL;
}

static void destroy(scan_t *scan) {
    vector_scan_t *self = (vector_scan_t *)scan;
    for (size_t i = 0; i < self->input_count; i++) {
        for (size_t pass = 0; pass < PASS_COUNT; pass++) {
            free(self->inputs[i].deferred[pass].items);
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
                    uint64_t *match_detail) {
    vector_scan_t *self;
    const vector_span_t *rows = span_to_rescore(rescorer, span, &self);
    uint32_t best = 0;
    vector_span_score(rows, row, &self->similarity, score, &best);
    *match_detail = best;
}

/* A scan that begins while another is streaming the same rows starts at the other's position, and
 * wraps round to the earlier vectors at the end. */
static void join_running_scan(vector_scan_t *self) {
    size_t count = self->input_count;
    for (size_t joined = 0; joined < count; joined++) {
        const vector_span_t *peer =
            shared_scan_find_peer(self->shared_scan, &self->inputs[joined].rows);
        if (peer) {
            scan_input_t *inputs = arena_array(&self->arena, scan_input_t, count + 1);
            for (size_t i = 0; i <= count; i++) {
                inputs[i] = self->inputs[(joined + i) % count];
            }
            inputs[0].rows.unlisted.first = inputs[count].rows.unlisted.end =
                MINIMUM(peer->unlisted.first, inputs[0].rows.unlisted.end);
            self->inputs = inputs;
            self->input_count++;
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
                            .similarity =
                                similarity_of(search->query, field->dimensions, field->metric),
                            .collector = search->collector,
                            .input_count = count,
                            .sift_vectors = FIRST_SIFT};
    self->collector->rescorer = search->rescores ? &self->rescorer : NULL;
    shared_scan_join(self->shared_scan, &self->member);
    scan_scratch_t *scratch = self->shared_scan->scratch;
    self->list =
        (shortlist_t){0, scratch->vectors, scratch->estimates, scratch->slacks, scratch->bounds};
    self->inputs = arena_array(&self->arena, scan_input_t, count);
    for (size_t i = 0; i < count; i++) {
        self->inputs[i].rows = spans[i];
    }
    join_running_scan(self);
    stream_next(self);
    return &self->scan;
}
