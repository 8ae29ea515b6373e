/* Most nominees lose to the final cutoff, and each costs as much to refine as ten sign codes do to
 * stream. So only the best few are refined along the way, for a cutoff that keeps the list short.
 */
#include "core/search/vector/sign_scan.h"

#include "core/base/bits.h"
#include "core/kernels/dispatch.h"

enum {
    /* The best nominees are refined each time that the stream has grown by this factor. */
    GROWTH = 8,
    REFINED_A_HIT = 2,
    LEAST_REFINED = 16,
};

sign_scan_t sign_scan_of(refiner_t *refiner, const uint32_t *spans, size_t count) {
    return (sign_scan_t){refiner, spans, count,
                         .nominees = {refiner->spans, .scratch = refiner->scratch}};
}

void sign_scan_free(sign_scan_t *self) {
    backlog_free(&self->nominees);
}

static span_t *stream_block(sign_scan_t *self) {
    refiner_t *refiner = self->refiner;
    vector_span_t *rows = &refiner->spans[*self->spans];
    uint32_t before = rows->unlisted.first % TILE_VECTORS;
    uint32_t first = rows->unlisted.first -= before;
    /* With no cutoff yet, every vector of the first block becomes a nominee. */
    uint32_t most = self->streamed ? BLOCK_VECTORS : BLOCK_VECTORS / GROWTH;
    vector_range_t range = {first, first + MINIMUM(rows->unlisted.end - first, most)};
    uint64_t admitted[BLOCK_TILES];
    sign_run_t run = {first, divide_up(range.end - first, TILE_VECTORS), .admitted = admitted};
    size_t count = vector_span_admit(rows, run.tiles, admitted);
    uint64_t outside = admitted[0] & (((uint64_t)1 << before) - 1);
    admitted[0] ^= outside;
    count -= (size_t)__builtin_popcountll(outside);

    vector_codes_request_signs(&rows->codes, range, rows->unlisted.end);
    run.bytes = vector_codes_read_signs(&rows->codes, range);
    if (run.bytes) {
        shortlist_t list = SHORTLIST_IN(refiner->scratch->streamed[0], 0);
        kernels_current()->sweep_signs(
            &rows->probe->signs, &run,
            vector_span_threshold(rows, refiner->collector->score_cutoff), &list);
        backlog_add(&self->nominees, *self->spans, list);
    }
    self->streamed += count;
    rows->span->work.compared += count;
    for (size_t tile = 0; tile < run.tiles; tile++) {
        rows->span->work.bytes_read +=
            admitted[tile] ? sign_tile_bytes(rows->probe->signs.lines) : 0;
    }
    rows->unlisted.first = range.end;
    if (range.end == rows->unlisted.end) {
        self->spans++;
        self->span_count--;
    }
    return rows->span;
}

static span_t *refine_nominees(sign_scan_t *self) {
    refiner_t *refiner = self->refiner;
    shortlist_t list = SHORTLIST_IN(refiner->scratch->streamed[0], 0);
    uint32_t span = backlog_take(&self->nominees, refiner->collector->score_cutoff,
                                 2 * refiner_step_vectors(refiner), &list);
    refiner_take_unread(refiner, span, &list);
    return refiner->spans[span].span;
}

/* How many of the nominees are due to be refined. */
static size_t count_due(const sign_scan_t *self) {
    size_t best = REFINED_A_HIT * self->refiner->collector->wanted + LEAST_REFINED;
    bool has_grown = self->streamed >= GROWTH * MAXIMUM(self->last_round, best);
    if (has_grown || (!self->span_count && self->streamed > self->last_round)) {
        return best;
    }
    return !self->span_count || backlog_is_full(&self->nominees) ? SIZE_MAX : 0;
}

span_t *sign_scan_step(sign_scan_t *self) {
    vector_backlog_t *nominees = &self->nominees;
    span_t *span = nominees->next ? NULL : refiner_raise_cutoff(self->refiner);
    if (span) {
        return span;
    }
    size_t due = nominees->next || !nominees->count ? 0 : count_due(self);
    if (due) {
        backlog_begin_round(nominees, due);
        self->last_round = self->streamed;
    }
    return nominees->next ? refine_nominees(self) : self->span_count ? stream_block(self) : NULL;
}
